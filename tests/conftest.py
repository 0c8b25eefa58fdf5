"""Fixtures and rules for every test."""

import os
from collections.abc import Generator

import pytest
import structlog

from tests.support.processes import deployment
from tests.support.stack import cluster, stack
from tests.support.system import embedded, environment, system

__all__ = ["cluster", "deployment", "embedded", "environment", "stack", "system"]


@pytest.fixture(autouse=True)
def _usual_log_level() -> None:
    """A command that ran in this process, such as `rebuild`, may have left it raised."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(0))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if "stack" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.cluster)


def _fail_if_skipped(report: pytest.TestReport | pytest.CollectReport) -> None:
    """CI installs everything but a Docker engine, so any other skip there hides a test."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome, report.longrepr = "failed", f"No test may be skipped in CI. {reason}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if not item.get_closest_marker("docker"):
        _fail_if_skipped(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _fail_if_skipped(report)
    return report
