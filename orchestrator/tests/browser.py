"""Opens a report in headless Chromium."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import needs

DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 360, "height": 844}
_DRAW_TIMEOUT_MS = 120_000
_MARKS = ".plot svg .role-mark > *"


@dataclass
class Visit:
    page: Page
    errors: list[str] = field(default_factory=list)  # warnings too: that is how Vega rejects a chart's data
    requests: list[str] = field(default_factory=list)


@contextmanager
def chromium():
    program = needs.program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visit(browser, path, *, viewport=DESKTOP, **options):
    """`options` are those of playwright's new_context, such as color_scheme."""
    address = Path(path).resolve().as_uri()
    with browser.new_context(viewport=viewport, offline=True, **options) as context:
        seen = Visit(context.new_page())

        def on_message(message):
            if message.type in ("error", "warning"):
                seen.errors.append(message.text)

        def on_request(request):
            if request.url != address and not request.url.startswith(("data:", "blob:")):
                seen.requests.append(request.url)

        seen.page.on("console", on_message)
        seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
        seen.page.on("request", on_request)
        seen.page.set_default_timeout(_DRAW_TIMEOUT_MS)
        seen.page.goto(address)
        yield seen


def draw(figure):
    """Brings a figure into view as a reader would, and waits for it."""
    figure.evaluate(
        """(figure) => new Promise((resolve, reject) => {
            figure.closest("details")?.setAttribute("open", "");
            const deadline = Date.now() + 30000;
            (function look() {
                figure.scrollIntoView();
                if (figure.dataset.state) resolve();
                else if (Date.now() > deadline) reject(new Error(`${figure.dataset.kind} was never drawn`));
                else setTimeout(look, 20);
            })();
        })"""
    )


def words_in_view(seen):
    return seen.page.evaluate(
        """() => {
            const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
            const range = document.createRange();
            let count = 0;
            while (texts.nextNode()) {
                range.selectNode(texts.currentNode);
                const isShown = texts.currentNode.parentElement.checkVisibility();
                if (isShown && range.getBoundingClientRect().top < innerHeight) {
                    count += texts.currentNode.data.match(/\\S+/g)?.length ?? 0;
                }
            }
            return count;
        }"""
    )


def check_visit(seen):
    """No console error, no request, and marks in every chart. Returns the charts' kinds."""
    kinds = []
    for figure in seen.page.locator("figure").all():
        draw(figure)
        kinds.append(figure.get_attribute("data-kind"))
        name = f"the chart {kinds[-1]} of {figure.get_attribute('data-subject')}"
        assert figure.get_attribute("data-state") == "drawn", f"{name} is not drawn: {seen.errors}"
        assert figure.locator(_MARKS).count(), f"{name} has no marks"
        assert not figure.locator("[d*=NaN], [transform*=NaN]").count(), f"{name} has marks with no place"
    assert not seen.errors, f"the console shows {seen.errors}"
    assert not seen.requests, f"the page asked for {seen.requests}"
    return kinds


def check_report(path):
    with chromium() as browser, visit(browser, path) as seen:
        return check_visit(seen)
