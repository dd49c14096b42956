"""The report's page in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from support import EXAMPLE
from support.reporting import ODD_NAME, chain, rule_options

# The labels that stick out of their boxes, and the boxes that overlap.
FAULTS_IN_PICTURES = """() => [...document.querySelectorAll("svg.graph")].flatMap(picture => {
    const bounds = element => element.getBoundingClientRect();
    const inside = (a, b) =>
        a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
    const meet = (a, b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const boxes = [...picture.querySelectorAll("rect")];
    return boxes.filter(box =>
        !inside(bounds(box), bounds(picture)) ||
        boxes.some(other => other != box && meet(bounds(box), bounds(other))) ||
        [...box.parentNode.querySelectorAll("text")].some(t => !inside(bounds(t), bounds(box)))
    ).map(box => box.parentNode.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, regraft):
    """Opens the page for a model. It may fetch nothing, and say nothing to the console."""
    path, events = regraft.folder / "report.html", []
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def open_page(model, *options):
        regraft("optimize", regraft.file(model), "out.onnx", "--report", path, *options)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert events == [path.as_uri()]


def test_the_chart_and_the_pictures(show):
    page = show(EXAMPLE, "--target", "onnxruntime")
    rows = page.locator("#operators tr:has(td)").all()
    widths = [row.locator("i").first.bounding_box()["width"] for row in rows[:3]]
    counts = [int(row.locator("td").nth(1).inner_text()) for row in rows[:3]]
    assert counts[0] == 87
    assert widths == pytest.approx([widths[0] * count / counts[0] for count in counts], abs=1)

    card = page.locator("article", has=page.get_by_role("heading", name="gelu", exact=True))
    before, after = (side.locator(".operator text") for side in card.locator("figure").all())
    assert "Erf" in before.all_text_contents()
    assert "Gelu" in after.first.text_content()
    assert not card.locator("td").first.is_visible()
    card.locator("summary").click()
    assert card.locator("td.verified:visible").count() == 2
    assert page.evaluate(FAULTS_IN_PICTURES) == []


@pytest.mark.parametrize("width", [400, 1400])
def test_names_stay_text_and_within_the_window(show, regraft, width):
    model = chain(["Relu", "Neg", "Neg", "Sin"], ODD_NAME * 5)
    page = show(model, *rule_options(regraft.folder))
    page.set_viewport_size({"width": width, "height": 900})
    for summary in page.locator("summary").all():
        summary.click()
    assert page.locator("script, img").count() == 0
    assert ODD_NAME.replace("\x1b", "\\x1b") in page.locator("details").first.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(FAULTS_IN_PICTURES) == []


def test_a_large_model_makes_a_small_page(show, regraft):
    page = show(chain(["Neg", "Neg", "Sin"] * 2400), *rule_options(regraft.folder))
    assert "7200 → 2400" in page.locator("#totals").inner_text()
    assert page.locator("*").count() < 1000
