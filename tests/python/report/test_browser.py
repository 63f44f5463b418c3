"""Reports in headless Chromium."""

import re
import shutil

import pytest
from browser import chromium, find_chromium
from playwright.sync_api import expect

import semaphone as sp

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_chromium(), reason="Chromium is absent"),
]
every_kind = pytest.mark.parametrize("kind", ["contrast", "lexicon", "phonemes"])
A4_TEXT_WIDTH_PX = 680


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def opened(browser):
    """Open a report. An error, a dialog or a request for anything else fails the test."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def open_report(folder, *, beside=False):
        address = (folder / "report.html").as_uri()
        allowed = ("data:", folder.as_uri() if beside else address, (folder / "clips").as_uri())
        page.on("request", lambda asked: asked.url.startswith(allowed) or faults.append(asked.url))
        page.goto(address)
        return page

    yield open_report
    page.close()
    assert faults == []


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


@every_kind
def test_figures_load_and_users_words_stay_text(opened, reports, awkward, kind):
    page = opened(reports[kind])
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) >= (2 if kind == "lexicon" else 6)
    assert min(widths) > 200
    assert page.locator("script:not([src])").count() == 1
    cells = " ".join(page.locator("td, th").all_text_contents())
    assert all(word.replace("_", " ") in cells.replace("_", " ") for word in awkward)


@every_kind
def test_the_main_table_sorts_by_mouse_and_keyboard(opened, reports, kind):
    table = opened(reports[kind]).locator("#summary table")
    name = {"contrast": "Effect (dB)", "lexicon": "Strict", "phonemes": "from (ms)"}[kind]
    place = table.locator("th").all_text_contents().index(name)

    def column():
        cells = table.locator(f"td:nth-child({place + 1})")
        values = cells.evaluate_all("(cells) => cells.map((cell) => cell.dataset.value)")
        return [value and float(value) for value in values]

    known = sorted(value for value in column() if value is not None)
    missing = [None] * (len(column()) - len(known))
    assert known[0] < known[-1]
    button = table.get_by_role("button", name=name, exact=True)
    button.click()
    assert column() == known + missing
    table.page.keyboard.press("Enter")
    assert column() == known[::-1] + missing
    expect(table.locator("th").nth(place)).to_have_attribute("aria-sort", "descending")


@every_kind
def test_a_narrow_screen_and_paper_cut_nothing_off(opened, reports, kind):
    page = opened(reports[kind])
    page.set_viewport_size({"width": 360, "height": 700})
    assert overflow(page) <= 0
    image = page.locator("img").first
    assert image.bounding_box()["width"] <= 360
    image.click()
    assert image.bounding_box()["width"] > 600
    assert overflow(page) <= 0

    page.set_viewport_size({"width": A4_TEXT_WIDTH_PX, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("main details").count() == page.locator("details[open]").count() > 0
    assert overflow(page) <= 0
    expect(page.locator("nav")).to_be_hidden()
    # A heading with a box of its own would be missing from a long table's later pages.
    expect(page.locator("th button").first).to_have_css("display", "contents")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 0
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) > 2


def test_a_narrow_screen_keeps_a_rows_name_and_a_way_back_in_sight(opened, contrast):
    page = opened(contrast.folder)
    page.set_viewport_size({"width": 390, "height": 700})
    cells = page.locator("#summary tbody tr").first.locator("td")
    cells.last.scroll_into_view_if_needed()
    for cell in (cells.first, cells.last):
        expect(cell).to_be_in_viewport(ratio=0.9)
    expect(page.locator("a.back")).to_be_hidden()
    page.locator("#settings").scroll_into_view_if_needed()
    page.locator("a.back").click()
    expect(page.locator("#summary")).to_be_in_viewport()


def test_only_the_owner_sees_speech_and_names(browser, opened, contrast, reports, tmp_path):
    page = opened(contrast.folder)
    token = contrast.tokens.iloc[contrast.typical_tokens["row"][0]]
    expect(page.locator(".recordings li").first).to_contain_text(token["speaker"])
    expect(page.locator("#codes")).to_contain_text("anon1speaker01")
    shutil.copy(contrast.folder / "report.html", tmp_path)
    shutil.copytree(reports["phonemes"] / "clips", tmp_path / "clips")  # Another report's.
    mailed = browser.new_page()
    mailed.goto((tmp_path / "report.html").as_uri())
    expect(mailed.locator("#speech-1")).to_contain_text("Speech is not part of this file")
    assert not re.search("confidential|speaker01|<audio", mailed.content())
    mailed.close()


def test_one_clip_plays_at_a_time(opened, contrast):
    page = opened(contrast.folder)
    assert page.locator("li mark").count() == 12
    expect(page.locator(".recordings li").first).to_contain_text("confidential <b>words wait")
    buttons, clips = page.locator("button.play"), page.locator("audio")
    buttons.nth(0).click()
    page.wait_for_function("document.querySelector('audio').currentTime > 0")
    buttons.nth(1).click()
    assert clips.nth(0).evaluate("(audio) => audio.paused")
    page.wait_for_function("document.querySelectorAll('audio')[1].ended")
    token = contrast.tokens.iloc[contrast.typical_tokens["row"][0]]
    seconds = clips.nth(1).evaluate("(audio) => audio.duration")
    assert seconds == pytest.approx(token["duration"], abs=1e-3)
    expect(buttons.nth(1)).to_have_attribute("aria-pressed", "false")


@pytest.mark.parametrize("button", ["left", "middle"])
def test_a_figure_and_its_table_can_be_saved_from_the_page(opened, contrast, button):
    page = opened(contrast.folder)
    for link in page.locator("figcaption").first.locator("a").all():
        with page.expect_download() as started:
            link.click(button=button)
        original = contrast.folder / "figures" / started.value.suggested_filename
        assert started.value.path().read_bytes() == original.read_bytes()


def test_what_does_not_fit_in_the_page_works_from_beside_it(
    opened, contrast, tmp_path, monkeypatch
):
    monkeypatch.setattr("semaphone.report.markup.MOST_BYTES", 100_000)
    assert sp.write_report(contrast, tmp_path, embed_audio=True, jobs=1).stat().st_size <= 100_000
    page = opened(tmp_path, beside=True)
    expect(page.locator("#linked")).to_contain_text("Keep them beside it")
    assert page.locator("img").first.get_attribute("src").startswith("data:")
    linked = page.locator("img[src^=figures]").first
    linked.scroll_into_view_if_needed()
    expect(linked).not_to_have_js_property("naturalWidth", 0)
    page.locator("button.play:has(+ audio[src^=clips])").first.click()
    page.wait_for_function("document.querySelector('audio[src^=clips]').currentTime > 0")
