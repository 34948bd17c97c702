"""What testrig's plug-in for pytest and its runner for unittest share.

That is the task that testrig has set, and the records that it reads while the tests run. Both are
files beside this one. `tools/records.rs` describes the records.
"""

from __future__ import annotations

import json
import os
import re
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
# The variable that tells a runner's descendants that they are a test's business, and not ours.
MARK = "TESTRIG_INSIDE_" + re.sub(r"\W", "_", os.path.basename(FOLDER))
# What is kept of each text, half from each end. testrig shortens them further.
MAX_TEXT = 32000
TEST_FILES = ["*/test_*.py", "*/*_test.py", "*/tests/*", "*/test/*", "*/conftest.py", "setup.py"]

with open(os.path.join(FOLDER, "task.json"), encoding="utf-8") as task_file:
    TASK: dict[str, Any] = json.load(task_file)
IDS = None if TASK["ids"] is None else set(TASK["ids"])
# Only some tests run, so that the project's own coverage thresholds cannot hold.
IS_NARROWED = bool(TASK["list"] or IDS is not None or TASK["files"] or TASK["unaffected"])

# Tests may replace these while they run, as pyfakefs does.
_dumps = json.dumps
_write = os.write
_flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_descriptor = os.open(os.path.join(FOLDER, "records.ndjson"), _flags, 0o600)


def _bounded(value: Any) -> Any:
    if isinstance(value, str) and len(value) > MAX_TEXT:
        return value[: MAX_TEXT // 2] + " […] " + value[-MAX_TEXT // 2 :]
    return value


def write(*records: dict[str, Any]) -> None:
    """Append records. One write keeps the lines of several processes apart."""
    lines = []
    for record in records:
        known = {key: _bounded(value) for key, value in record.items() if value is not None}
        lines.append(_dumps(known, ensure_ascii=False) + "\n")
    # A lone surrogate is not valid in JSON.
    _write(_descriptor, "".join(lines).encode("utf-8", "replace"))


def from_project(path: str) -> str:
    """The path as it stands in ids and in the task."""
    return os.path.relpath(os.path.realpath(path), str(TASK["project"])).replace(os.sep, "/")


def is_wanted(parts: list[str], case: str = "") -> bool:
    """Whether the test with these parts of an id is to run: by itself, as a row, or in a group."""
    if IDS is None or "::".join(parts) + case in IDS:
        return True
    return any("::".join(parts[: length + 1]) in IDS for length in range(len(parts)))


def start_coverage() -> Any:
    """Start coverage.py with the project's settings, or say that it is missing."""
    try:
        import coverage
    except ImportError:
        write({"kind": "missing", "name": "coverage.py", "message": "pip install coverage"})
        raise SystemExit(3) from None
    data_file = os.path.join(TASK["coverage"], "data")
    collector = coverage.Coverage(data_file=data_file, data_suffix=True)
    if not any(
        collector.get_option(f"run:{name}") for name in ("source", "source_pkgs", "include")
    ):
        collector.set_option("run:source", [os.getcwd()])
        if not collector.get_option("run:omit"):
            collector.set_option("run:omit", TEST_FILES)
        collector.set_option("run:branch", True)
    collector.start()
    return collector


def stop_coverage(collector: Any) -> None:
    """Stop collecting, and save this process's part."""
    collector.stop()
    collector.save()


def report_coverage(collector: Any) -> None:
    """Write what has been collected as LCOV, with whole paths."""
    import coverage

    report = os.path.join(TASK["coverage"], f"{os.getpid()}.info")
    try:
        collector.lcov_report(outfile=report, ignore_errors=True)
    except coverage.CoverageException:
        # There is no data, and testrig says so when it finds no report.
        return
    start = coverage.files.relative_directory()
    with open(report, encoding="utf-8") as file:
        text = file.read()
    text = re.sub(r"(?m)^SF:(.*)$", lambda line: "SF:" + os.path.join(start, line[1]), text)
    with open(report, "w", encoding="utf-8") as file:
        file.write(text)
