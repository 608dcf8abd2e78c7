"""A report, open in Chromium with no network."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def opened(report):
    """Fails if the page raises an error, opens a dialog or asks for any other address."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, trouble = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.on("request", lambda asked: asked.url == report.as_uri() or trouble.append(asked.url))
        page.goto(report.as_uri())
        page.wait_for_selector(".steps .main-svg", state="attached")
        yield page
        browser.close()
    assert not trouble


def click_a_point(page):
    point = page.locator("main:visible .map .point").last
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_selector("main:visible .map .hovertext")
    page.mouse.down()
    page.mouse.up()
    return page.wait_for_selector("main:visible aside pre:not(:empty)").inner_text()
