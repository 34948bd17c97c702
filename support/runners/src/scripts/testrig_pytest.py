"""A pytest plug-in that selects tests for testrig, and reports each one as it ends.

`Selector` narrows the collection to what the task asks for. `Reporter` writes a record for each
test that is queued, starts and ends. Under xdist the workers select, and the main process reports.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import pytest
import testrig_records as records
from testrig_records import TASK, write

BUILT_IN_MARKS = {"filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail"}

# A session that a test starts, here or in another process, is that test's business.
_is_taken = records.MARK in os.environ and "PYTEST_XDIST_WORKER" not in os.environ
_collector: Any = None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Start measuring before any of the project's code is imported."""
    global _collector
    options = early_config.known_args_namespace
    has_own_collector = getattr(options, "cov_source", None) and not getattr(options, "no_cov", 0)
    if TASK["coverage"] and not _is_taken and not has_own_collector:
        _collector = records.start_coverage()
    if records.IS_NARROWED and not _is_taken and hasattr(options, "cov_fail_under"):
        options.cov_fail_under = 0


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    """Take on the outermost session."""
    global _is_taken
    # testrig asks for a report too, in case this plug-in cannot be loaded.
    report = getattr(config.option, "xmlpath", None)
    if report and os.path.dirname(os.path.abspath(report)) == records.FOLDER:
        config.option.xmlpath = None
    is_worker = hasattr(config, "workerinput")
    if _is_taken or (records.MARK in os.environ and not is_worker):
        return
    _is_taken = True
    os.environ[records.MARK] = "pytest"
    if TASK["list"]:
        config.option.collectonly = True
    config.pluginmanager.register(Selector(config), "testrig-selector")
    if not is_worker:
        config.pluginmanager.register(Reporter(config), "testrig-reporter")


def place_of(config: pytest.Config, node_id: str) -> dict[str, Any]:
    """The fields of a record that name a test."""
    path, _, rest = node_id.partition("::")
    names, bracket, case = rest.partition("[")
    *suite, name = names.split("::")
    file = os.path.join(str(config.rootpath), path)
    return {"file": file, "suite": suite, "name": name, "case": bracket + case or None}


class Selector:
    """Leaves out the files and tests that are not wanted. It also runs in xdist's workers."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.files = None if TASK["files"] is None else set(TASK["files"])
        self.unaffected = set(TASK["unaffected"])
        self.left_out: set[str] = set()

    @pytest.hookimpl(tryfirst=True, hookwrapper=True)
    def pytest_collect_file(self, file_path: Path) -> Any:
        """Keep a file from being imported. Ignoring would not work for one that was named."""
        outcome = yield
        nodes = outcome.get_result()
        if nodes and (self.files is not None or self.unaffected):
            own = records.from_project(os.fspath(file_path))
            if own in self.unaffected or (self.files is not None and own not in self.files):
                self.left_out.add(own)
                outcome.force_result([Empty.from_parent(nodes[0].parent, path=file_path)])

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Deselect by id, and by a literal text, which -k cannot take."""
        text = TASK["text"]
        if records.IDS is None and text is None:
            return
        # pytest escapes what is not ASCII in the ids of data rows.
        forms = [text, text.encode("unicode_escape").decode("ascii")] if text else [""]
        files: dict[str, str] = {}
        kept: list[pytest.Item] = []
        dropped: list[pytest.Item] = []
        for item in items:
            place = place_of(self.config, item.nodeid)
            if place["file"] not in files:
                files[place["file"]] = records.from_project(place["file"])
            parts = [files[place["file"]], *place["suite"], place["name"]]
            has_text = any(form in item.nodeid for form in forms)
            is_wanted = has_text and records.is_wanted(parts, place["case"] or "")
            if is_wanted:
                kept.append(item)
            else:
                dropped.append(item)
        self.config.hook.pytest_deselected(items=dropped)
        items[:] = kept

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Write the coverage, and let a command go on to its next runner after no test."""
        is_worker = hasattr(self.config, "workerinput")
        # Each of xdist's workers leaves out the same files, so only the first says how many.
        worker_input = getattr(self.config, "workerinput", {"workerid": "gw0"})
        if self.unaffected and worker_input["workerid"] == "gw0":
            write({"kind": "left_out", "count": len(self.left_out & self.unaffected)})
        if records.IS_NARROWED and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
        if _collector is not None:
            records.stop_coverage(_collector)
            if not is_worker:
                _collector.combine()
                records.report_coverage(_collector)
        elif TASK["coverage"] and not is_worker:
            of_pytest_cov = self.config.pluginmanager.getplugin("_cov")
            if of_pytest_cov and of_pytest_cov.cov_controller:
                records.report_coverage(of_pytest_cov.cov_controller.cov)


class Empty(pytest.File):
    """Stands in for a file that is left out, so that naming it is no error."""

    def collect(self) -> list[pytest.Item]:
        """Find nothing."""
        return []


class Reporter:
    """Joins the reports of a test's phases, subtests and tries into one record."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.cwd = os.getcwd()
        self.open: dict[str, dict[str, Any]] = {}
        self.attempts: dict[str, list[dict[str, str]]] = {}
        self.has_queued = False
        write({"kind": "begin"})

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """Report a file that could not be imported, or that skips itself as a whole."""
        place = place_of(self.config, report.nodeid)
        if report.failed:
            write({"kind": "import_error", "file": place["file"], "stack": report.longreprtext})
        elif report.skipped and not TASK["list"]:
            place["name"] = place["name"] or os.path.splitext(report.nodeid)[0].replace("/", ".")
            write({"kind": "skipped", **place, "message": skip_reason(report)})

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Say which tests are to run, or list them."""
        if not TASK["list"]:
            return self.queue([item.nodeid for item in session.items])
        listed = []
        for item in session.items:
            marks = {mark.name for mark in item.iter_markers()} - BUILT_IN_MARKS
            place = {**place_of(self.config, item.nodeid), **self.declaration(item.location)}
            listed.append({"kind": "listed", **place, "categories": sorted(marks)})
        write(*listed)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        """Under xdist only the workers collect, and each of them collects everything."""
        if not self.has_queued:
            self.has_queued = True
            self.queue(ids)

    def queue(self, node_ids: list[str]) -> None:
        """Say which tests are to run."""
        write(*({"kind": "queued", **place_of(self.config, own)} for own in node_ids))

    def declaration(self, location: tuple[str, int | None, str]) -> dict[str, Any]:
        """Where a test is declared. An inherited one is in another file than its id says."""
        file = os.path.normpath(os.path.join(str(self.config.rootpath), location[0]))
        # pytest counts lines from 0, and some plug-ins give -1 for none.
        has_line = location[1] is not None and location[1] >= 0
        return {"declared_in": file, "line": (location[1] or 0) + 1 if has_line else None}

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        """Say that a test is under way."""
        write({"kind": "started", **place_of(self.config, nodeid)})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Add one phase or subtest to its test's record."""
        # pytest-rerunfailures reports a failed try so. The rest of that try is passed over.
        if str(report.outcome) == "rerun":
            self.attempts.setdefault(report.nodeid, []).append(failure_of(report))
            self.open[report.nodeid] = {"is_retried": True}
            return
        if report.when == "setup":
            self.open.pop(report.nodeid, None)
        record = self.open.setdefault(report.nodeid, {})
        if record.get("is_retried"):
            return
        is_subtest = hasattr(report, "context")
        if not is_subtest:
            record["ms"] = record.get("ms", 0) + report.duration * 1000
        if report.failed:
            add_failure(record, report)
        elif record.get("kind") == "failed" or is_subtest:
            # A failure stays, and a subtest that passes or skips leaves its test's outcome alone.
            pass
        elif report.skipped:
            is_expected = hasattr(report, "wasxfail")
            record["kind"] = "skipped"
            record["reason"] = "expected_failure" if is_expected else None
            record["message"] = report.wasxfail if is_expected else skip_reason(report)
        elif report.when == "call":
            record["kind"] = "passed"
        # The last phase is the teardown, or one without a name if a worker died.
        if report.when not in ("setup", "call"):
            self.finish(report)

    def finish(self, report: pytest.TestReport) -> None:
        """Write a test's record. A test whose body never ran, as in a dry run, has none."""
        record = self.open.pop(report.nodeid)
        if "kind" not in record:
            return
        if record["kind"] == "failed" or TASK["keep_output"]:
            record["output"] = report.capstdout + report.capstderr
        place = {**place_of(self.config, report.nodeid), **self.declaration(report.location)}
        write(
            {**record, **place, "cwd": self.cwd, "attempts": self.attempts.pop(report.nodeid, None)}
        )

    def pytest_internalerror(self, excrepr: object) -> None:
        """Report a fault of pytest or of a plug-in."""
        write(
            {
                "kind": "hook",
                "name": "pytest itself",
                "message": "it had an internal error",
                "stack": str(excrepr),
            }
        )

    def pytest_unconfigure(self) -> None:
        """End the session, so that a script may start another."""
        global _is_taken
        # pytest.exit can end a session between a test's body and its clean-up.
        for node_id, record in self.open.items():
            if record.get("kind") == "failed":
                write({**record, **place_of(self.config, node_id), "cwd": self.cwd})
        write({"kind": "end"})
        _is_taken = False
        os.environ.pop(records.MARK, None)


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    """Why a test was skipped."""
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    return reason.replace("Skipped: ", "", 1)


def failure_of(report: pytest.TestReport) -> dict[str, str]:
    """The message and the traceback of a failed phase."""
    crash = getattr(report.longrepr, "reprcrash", None)
    message = crash.message if crash else report.longreprtext
    if report.when in ("setup", "teardown"):
        message = f'failed on {report.when} with "{message}"'
    elif hasattr(report, "context"):
        message = f"{str(report.head_line).partition(' ')[2]} {message}"
    return {"message": message, "stack": report.longreprtext}


def add_failure(record: dict[str, Any], report: pytest.TestReport) -> None:
    """Add a failure to a test's record. The first gives the traceback."""
    failure = failure_of(report)
    if record.get("kind") == "failed":
        record["message"] += "\n" + failure["message"]
    else:
        record.update(failure, kind="failed", reason=None if report.when == "call" else "error")
