import os
import shutil

import pytest

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="session")
def tab():
    """One for all the tests, as a new one takes seconds."""
    chromium = shutil.which("chromium")
    if not (chromium and shutil.which("pdftotext")) and "CI" not in os.environ:
        pytest.skip("The browser tests need chromium and pdftotext on PATH.")
    assert chromium, "CI must install chromium."
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page()


@pytest.fixture
def page(tab):
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.emulate_media(media="null")
    tab.goto("about:blank")
    return tab
