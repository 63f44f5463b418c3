"""Reports in headless Firefox. Playwright drives only its own build, so this uses Selenium."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FIREFOX, reason="Firefox is absent")]


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    options.enable_bidi = True
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    service = webdriver.FirefoxService(shutil.which("geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        yield driver


def find(firefox, selector):
    return firefox.find_elements(By.CSS_SELECTOR, selector)


@pytest.mark.parametrize("kind", ["contrast", "lexicon", "phonemes"])
def test_a_report_shows_sorts_and_fits_a_phone(firefox, reports, kind):
    firefox.get((reports[kind] / "report.html").as_uri())
    window = firefox.current_window_handle
    firefox.browsing_context.set_viewport(window, {"width": 390, "height": 700})
    assert firefox.execute_script("return document.documentElement.scrollWidth") <= 390
    find(firefox, "#summary th button")[0].click()
    assert find(firefox, "#summary th")[0].get_attribute("aria-sort") == "ascending"

    widths = firefox.execute_script(
        "return Promise.all([...document.images].map((image) => {"
        "image.loading = 'eager'; return image.decode().then(() => image.naturalWidth); }))"
    )
    assert len(widths) >= (2 if kind == "lexicon" else 6)
    assert min(widths) > 200

    firefox.execute_script("document.getElementById('settings').scrollIntoView()")
    back = find(firefox, "a.back")[0]
    WebDriverWait(firefox, 10).until(lambda _: back.is_displayed())
    back.click()
    top = "return document.getElementById('summary').getBoundingClientRect().top"
    WebDriverWait(firefox, 10).until(lambda _: -1 <= firefox.execute_script(top) < 700)


def test_a_figure_and_its_table_are_saved_and_a_clip_is_read(firefox, contrast, downloads):
    firefox.get((contrast.folder / "report.html").as_uri())
    links = find(firefox, "figcaption")[0].find_elements(By.TAG_NAME, "a")
    assert len(links) == 2
    for link in links:
        link.click()
        name = link.get_attribute("download")
        content, saved = (contrast.folder / "figures" / name).read_bytes(), downloads / name
        WebDriverWait(firefox, 10).until(
            lambda _, saved=saved, content=content: saved.exists() and saved.read_bytes() == content
        )

    seconds = firefox.execute_script(
        "const audio = document.querySelectorAll('audio')[1]; audio.preload = 'auto'; audio.load();"
        "return new Promise((done) => { audio.onloadedmetadata = () => done(audio.duration); })"
    )
    token = contrast.tokens.iloc[contrast.typical_tokens["row"][0]]
    assert seconds == pytest.approx(token["duration"], abs=1e-3)
