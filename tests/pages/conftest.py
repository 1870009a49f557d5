import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("needs chromium on PATH")
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """`visit(result)` saves a result's page, or takes a file, and opens it in a browser tab.

    The test fails if a page reports an error or asks for anything but itself.
    """
    context = browser.new_context()
    context.set_default_timeout(180_000)
    faults = []

    def open_page(result, width=1280, height=800, link=""):
        path = result
        if hasattr(result, "save"):
            path = tmp_path / f"page-{len(context.pages)}.html"
            result.save(path)

        def on_request(route):
            if route.request.url == path.as_uri():
                route.continue_()
            else:
                faults.append(f"request for {route.request.url}")
                route.abort()

        tab = context.new_page()
        tab.set_viewport_size({"width": width, "height": height})
        tab.route("**/*", on_request)
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
        tab.goto(path.as_uri() + link)
        return tab

    yield open_page
    context.close()
    assert not faults
