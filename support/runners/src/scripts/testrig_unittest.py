"""`python -m unittest`, with a runner that selects tests for testrig and reports each one.

unittest loads the tests as usual. `Runner` then keeps those that the task asks for, and `Result`
writes a record as each starts and ends.
"""

from __future__ import annotations

import inspect
import os
import sys
import time
import unittest
from collections.abc import Iterator
from typing import Any

import testrig_records as records
from testrig_records import TASK, write

STREAMS = ("stdout", "stderr")


def tests_in(suite: Any) -> Iterator[unittest.TestCase]:
    """The tests of a suite and of the suites in it."""
    if isinstance(suite, unittest.TestCase):
        yield suite
    else:
        for inner in suite:
            yield from tests_in(inner)


def is_failed_import(test: unittest.TestCase) -> bool:
    """The loader dresses a module that cannot be imported as a test."""
    return type(test).__name__ == "_FailedTest"


def file_of(module: str) -> str | None:
    """The source of a module that has been imported."""
    return getattr(sys.modules.get(module), "__file__", None)


def place_of(test: unittest.TestCase) -> dict[str, Any]:
    """The fields of a record that name a test: by its module, class and method."""
    kind = type(test)
    dotted, _, name = test.id().rpartition(".")
    if test.id().startswith(f"{kind.__module__}.{kind.__qualname__}."):
        suite = [kind.__module__, kind.__qualname__]
        name = test.id()[len(".".join(suite)) + 1 :]
    else:
        suite = [dotted] if dotted else []
    return {"suite": suite, "name": name, "declared_in": file_of(suite[0]) if suite else None}


def line_of(test: unittest.TestCase, file: str | None) -> int | None:
    """The line of the test's method, if that is in its module's own file."""
    method = inspect.unwrap(getattr(test, test._testMethodName))
    code = getattr(method, "__code__", None)
    return code.co_firstlineno if code and code.co_filename == file else None


class Tap:
    """A stream that keeps a copy of what is written to it."""

    def __init__(self, stream: Any, copy: list[str]) -> None:
        self.stream = stream
        self.copy = copy

    def write(self, text: str) -> Any:
        """Write to both."""
        self.copy.append(text)
        return self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class Result(unittest.TextTestResult):
    """Prints as usual, and writes one record for each test with all of its subtests."""

    record: dict[str, Any] | None = None
    # The tests that are to run, each with its dotted name.
    queued: list[tuple[str, dict[str, Any]]] = []

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.record = place_of(test)
        self.start = time.perf_counter()
        self.printed: list[str] = []
        if not is_failed_import(test):
            write({"kind": "started", **self.record})
        # Tests may look at the streams, so they are left alone unless their output is wanted.
        if TASK["keep_output"]:
            for name in STREAMS:
                setattr(sys, name, Tap(getattr(sys, name), self.printed))

    def stopTest(self, test: unittest.TestCase) -> None:
        for name in STREAMS:
            if isinstance(getattr(sys, name), Tap):
                setattr(sys, name, getattr(sys, name).stream)
        record = self.record
        self.record = None
        if record and "kind" in record:
            record["ms"] = (time.perf_counter() - self.start) * 1000
            record["line"] = line_of(test, record["declared_in"])
            write({**record, "output": "".join(self.printed)})
        super().stopTest(test)

    def note(self, test: unittest.TestCase, kind: str, **fields: Any) -> None:
        """Set the outcome of the test under way. A failure stays."""
        if self.record is None:
            # Python 3.12.1 skips a test without starting it, and a fixture is no test at all.
            if isinstance(test, unittest.TestCase):
                write({**place_of(test), "kind": kind, **fields})
        elif self.record.get("kind") != "failed":
            self.record.update(fields, kind=kind)
        elif kind == "failed":
            self.record["message"] += "\n" + fields["message"]

    def fail(self, test: Any, error: Any, is_error: bool, row: str = "") -> None:
        """Note a failure of a test, of a subtest, of a fixture or of an import."""
        trace = self._exc_info_to_string(error, test)  # type: ignore[attr-defined]
        # The exception stands after the last frame, whose lines are indented.
        lines = trace[max(trace.rfind('  File "'), 0) :].splitlines(keepends=True)
        indented = next((at for at, line in enumerate(lines) if line[0] != " "), len(lines))
        message = "".join(lines[indented:])
        failure = {"message": (row + message).strip(), "stack": trace[: len(trace) - len(message)]}
        if not isinstance(test, unittest.TestCase):
            write({"kind": "hook", "name": test.id(), **failure})
        elif is_failed_import(test):
            file = test._testMethodName.replace(".", "/") + ".py"
            write({"kind": "import_error", "file": file, "name": test._testMethodName, **failure})
        else:
            self.note(test, "failed", reason="error" if is_error else None, **failure)

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        self.note(test, "passed")

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addFailure(test, err)
        self.fail(test, err, False)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        super().addError(test, err)
        self.fail(test, err, True)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        if err is not None:
            row = subtest.id()[len(test.id()) :].strip() + " "
            self.fail(test, err, not issubclass(err[0], test.failureException), row)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        super().addSkip(test, reason)
        if type(test).__name__ == "_SubTest":
            # unittest then gives the test itself no outcome, unless something in it fails.
            self.note(test, "passed")
        elif isinstance(test, unittest.TestCase):
            self.note(test, "skipped", message=reason)
        else:
            # A fixture has skipped all of a class or a module, as in `setUpClass (calc.Sums)`.
            group = test.id().partition("(")[2].rstrip(")") + "."
            skipped = [place for own, place in self.queued if own.startswith(group)]
            write(*({**place, "kind": "skipped", "message": reason} for place in skipped))

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self.note(test, "skipped", reason="expected_failure")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        super().addUnexpectedSuccess(test)
        self.note(test, "failed", message="it passed, but is marked as an expected failure")


def choose(tests: list[unittest.TestCase]) -> list[unittest.TestCase]:
    """The tests that the task asks for, with every failed import, which may hide one of them."""
    unaffected = set(TASK["unaffected"])
    left_out = set()
    chosen = []
    for test in tests:
        place = place_of(test)
        file = None
        if unaffected and place["declared_in"]:
            file = records.from_project(place["declared_in"])
        if file in unaffected:
            left_out.add(file)
        elif is_failed_import(test) or records.is_wanted([*place["suite"], place["name"]]):
            chosen.append(test)
    if unaffected:
        write({"kind": "left_out", "count": len(left_out)})
    return chosen


def listed_record(test: unittest.TestCase) -> dict[str, Any]:
    """A test's record in a listing."""
    place = place_of(test)
    return {"kind": "listed", **place, "line": line_of(test, place["declared_in"])}


class Runner(unittest.TextTestRunner):
    """Runs or lists the tests that are wanted."""

    resultclass = Result  # type: ignore[assignment]

    def run(self, test: Any) -> Any:
        all_tests = list(tests_in(test))
        chosen = choose(all_tests)
        real = [own for own in chosen if not is_failed_import(own)]
        if TASK["list"]:
            write(*(listed_record(own) for own in real))
            # A failed import still runs, since only that shows its error.
            chosen = [own for own in chosen if is_failed_import(own)]
        else:
            Result.queued = [(own.id(), place_of(own)) for own in real]
            write(*({"kind": "queued", **place} for _, place in Result.queued))
        # A project's own kind of suite stays, where nothing is to be left out of it.
        return super().run(test if len(chosen) == len(all_tests) else unittest.TestSuite(chosen))


def main() -> None:
    """Do as `python -m unittest` does."""
    if sys.path and os.path.abspath(sys.path[0]) == records.FOLDER:
        sys.path[0] = os.getcwd()
    sys.argv[0] = "python -m unittest"
    os.environ[records.MARK] = "unittest"
    collector = records.start_coverage() if TASK["coverage"] else None
    write({"kind": "begin"})
    try:
        result = unittest.main(module=None, testRunner=Runner, exit=False).result
    except SystemExit as error:
        # It has refused its arguments, or a module has ended the process as it was imported.
        if error.code == 2:
            write({"kind": "refused"})
        raise
    if collector is not None:
        records.stop_coverage(collector)
        records.report_coverage(collector)
    write({"kind": "end"})
    sys.exit(0 if result.wasSuccessful() else 1)


if __name__ == "__main__":
    main()
