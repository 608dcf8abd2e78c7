"""The report of `winnow diagnose`, in a browser."""

import pytest
from browser import click_a_point, drawn, lines_of, opened
from planted_logs import COLLAPSE, logs, signal

from winnow import diagnose

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 720}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A run that gives up in its last two generations, and whose entropy skips the third."""
    rows, out = logs(COLLAPSE), tmp_path_factory.mktemp("report")
    for row in rows:
        if row["generation"] > 5 and not row["success"]:
            row["text"] += " <answer>no solution</answer>"
    entropy = [row for row in signal("entropy", *[1] * 7) if row["step"] != 3]
    result = diagnose(rows, signals=entropy, out=out)
    with opened(out / "report.html", has_touch=True) as page:
        yield result, page


@pytest.fixture
def page(report):
    return report[1]


@pytest.fixture
def result(report):
    return report[0]


def assert_on_the_first_screen(page):
    page.evaluate("scrollTo(0, 0)")
    for part in ("h1", ".verdict", ".lead .plot", ".cause blockquote", ".keep"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= page.viewport_size["height"], part


def test_the_first_screen_has_the_verdict_its_cause_and_the_checkpoint(page, result):
    assert_on_the_first_screen(page)
    assert page.locator(".verdict").text_content() == "collapse"
    assert page.locator(".cause mark").inner_text() == "no solution"
    assert f"Checkpoint {result.checkpoint.step}." in page.locator(".keep").inner_text()
    assert "validation score" in page.locator(".not-measured").inner_text()
    assert page.locator("[data-chart=validation]").count() == 0


def test_the_charts_hold_what_the_sentences_quote(page, result):
    best = result.ability[0]
    assert lines_of(page, best.source) == [[point.value for point in best.points]]
    assert lines_of(page, "clusters")[0] == [g.clusters for g in result.generations]
    (shares,) = lines_of(page, "same_answer")
    assert page.locator(".cause p").inner_text().startswith(f"{shares[-1]:.0%} of the replies")
    readings = [s.reading for s in result.generations[-1].signals.values() if s.value is not None]
    assert page.locator("figcaption .chip").all_text_contents() == readings

    flow = page.locator(".flow[data-count=successes]")
    shares = dict(flow.evaluate("flow => flow.data.map(trace => [trace.name, trace.y])"))
    assert shares["compress (gzip)"][4] > 0.2 > shares["compress (gzip)"][5] == 0


def test_no_line_crosses_a_generation_that_has_no_value(page):
    assert lines_of(page, "entropy") == [[1] * 2, [1] * 4]


def test_every_point_opens_by_keyboard_and_is_of_the_sliders_generation(page):
    page.locator(".slider input").press("Home")
    assert page.locator(".slider output").inner_text() == "1"
    assert "from generation 1." in page.locator("aside .about").inner_text()
    page.keyboard.press("Tab")
    strategies = set()
    for _ in range(8):
        page.keyboard.press("ArrowRight")
        strategies.add(strategy := page.locator("aside .strategy").inner_text())
        assert strategy.split("; ")[1].split()[0] in page.locator("aside pre").inner_text()
    assert len(strategies) == page.locator(".map .trace").first.locator(".point").count() == 8

    before = page.locator("aside pre").inner_text()
    assert click_a_point(page) != before
    page.locator(".slider input").press("End")
    assert "from generation 7." in page.locator("aside .about").inner_text()


def test_a_basins_example_opens_and_closes_by_keyboard(page):
    button = page.locator(".basins tr", has_text="compress (gzip)").get_by_role("button").first
    button.press("Enter")
    assert "gzip /srv/" in page.locator("dialog:visible pre").inner_text()
    page.keyboard.press("Escape")
    assert button.evaluate("button => button === document.activeElement")


def test_on_a_phone_in_dark_mode_it_can_be_read_and_scrolled(page):
    def brightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"it => getComputedStyle(it).{style}")
        return sum(map(int, colour.strip("rgb()").split(","))) / 3

    assert brightness("body", "backgroundColor") > 200 > 110 > brightness(".xtick text", "fill")
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.wait_for_function("() => document.querySelector('.plot').layout.font.color > '#a'")
    drawn(page).wait_for_function("() => document.documentElement.scrollWidth === 390")
    assert brightness("body", "backgroundColor") < 50 < 150 < brightness(".xtick text", "fill")
    assert_on_the_first_screen(page)
    sizes = page.locator("svg text, td").evaluate_all(
        "all => all.map(it => parseFloat(getComputedStyle(it).fontSize))"
    )
    assert min(sizes) >= 12

    box, touch = page.locator(".lead .plot").bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, up in (("touchStart", 0), ("touchMove", 40), ("touchMove", 90), ("touchEnd", 90)):
        points = [] if kind == "touchEnd" else [{"x": x, "y": y - up}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function("() => scrollY > 0")
    page.set_viewport_size(DESKTOP)
