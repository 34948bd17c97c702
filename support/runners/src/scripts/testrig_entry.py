"""Loads testrig's plug-in into a pytest that can take it. An older one still writes a report."""

import pytest

if int(pytest.__version__.split(".")[0]) >= 7:
    from testrig_pytest import pytest_configure, pytest_load_initial_conftests  # noqa: F401
