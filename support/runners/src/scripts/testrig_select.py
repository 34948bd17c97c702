"""A pytest plug-in that selects the tests whose id contains a literal text, which -k cannot."""

from __future__ import annotations

import os

import pytest


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Deselect every test whose id lacks the text."""
    text = os.environ["TESTRIG_PATTERN"]
    # pytest escapes what is not ASCII in the ids of data rows.
    forms = (text, text.encode("unicode_escape").decode("ascii"))
    matches = [any(form in item.nodeid for form in forms) for item in items]
    config.hook.pytest_deselected(items=[item for i, item in enumerate(items) if not matches[i]])
    items[:] = [item for i, item in enumerate(items) if matches[i]]
