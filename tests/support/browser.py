"""A report, open in Chromium with no network."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = (
    '</script><img src=x onerror=alert(1)><a href="https://example.invalid">=HYPERLINK("x")</a>'
    "{{ 7 * 7 }}<!--%{x}"
)


@contextmanager
def opened(report, view="", **context):
    """Fails if the page raises an error, opens a dialog or asks for any other address."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, trouble = browser.new_context(offline=True, **context).new_page(), []
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.on(
            "request",
            lambda asked: asked.url.startswith(report.as_uri()) or trouble.append(asked.url),
        )
        page.set_default_timeout(120_000)
        page.goto(f"{report.as_uri()}#{view}")
        yield drawn(page)
        browser.close()
    assert not trouble


def drawn(page):
    page.wait_for_selector("main:visible[aria-busy=false]")
    return page


def lines_of(page, key):
    """The values that the first chart of a measure has drawn, a list for each unbroken line."""
    plot = page.locator(f"main:visible [data-chart='{key}']").first
    return plot.evaluate("plot => plot.data.filter(trace => trace.name).map(trace => trace.y)")


def click_a_point(page):
    """Click the least used strategy of the map, and return the episode that is then open."""
    point = page.locator("main:visible .map .trace").first.locator(".point").last
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_selector("main:visible .map .hovertext")
    page.mouse.down()
    page.mouse.up()
    return page.locator("main:visible aside pre").inner_text()
