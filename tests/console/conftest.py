import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.support import sign_in_link

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """For a module at a time, because Playwright's event loop would be in the way of other tests' own."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Signs a browser in. The test fails on a script's error, a policy violation, or a request that goes elsewhere."""
    contexts, faults = [], []

    def open_console(system, client=None, **options):
        contexts.append(browser.new_context(base_url=system.url, **{"timezone_id": "UTC"} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(system.url) or faults.append(request.url))
        page.goto(sign_in_link(client or system.client))
        return page

    yield open_console
    for context in contexts:
        context.close()
    assert faults == []
