from browser import click_a_point, opened
from planted_logs import COLLAPSE, STEADY, logs, signal

from winnow import diagnose

HOSTILE = (
    '</script><img src=x onerror=alert(1)><a href="https://example.invalid">=HYPERLINK("x")</a>'
    "{{ 7 * 7 }}<!--"
)


def test_the_report_opens_with_the_verdict_and_lets_one_explore(tmp_path):
    result = diagnose(logs(COLLAPSE), signals=signal("entropy", *[1] * 7), out=tmp_path)
    with opened(tmp_path / "report.html") as page:
        assert page.locator("main > :first-child h1").text_content() == "collapse"
        readings = page.locator("figcaption .chip").all_text_contents()
        assert readings == [found.reading for found in result.generations[-1].signals.values()]
        drawn = page.evaluate("document.querySelector('[data-signal=clusters]').data[2].y")
        assert drawn == [generation.clusters for generation in result.generations]
        assert "No validation score" in page.locator("[data-signal=held_out]").inner_text()

        assert page.locator(".map .point").count() == 2 * 2  # attempts, and successes
        page.locator(".slider input").fill("0")
        assert page.locator(".slider output").inner_text() == "1"
        assert page.locator(".map .point").count() == 2 * 8
        episode = click_a_point(page)
        assert page.locator("aside .summary").inner_text().split("; ")[1].split()[0] in episode

        flow = page.evaluate("document.querySelector('.flow').data.map(t => [t.name, t.y])")
        shares = dict(flow[: len(flow) // 2])
        assert shares["compress (gzip)"][4] > 0.2 > shares["compress (gzip)"][5] == 0
        page.locator("tr", has_text="compress (gzip)").get_by_role("button").first.click()
        assert "gzip /srv/" in page.locator("aside pre").inner_text()


def test_html_and_formulas_in_a_log_stay_text(tmp_path):
    fields = {"task": HOSTILE, "task_type": HOSTILE, "text": HOSTILE, "summary": HOSTILE[9:]}
    diagnose([row | fields for row in logs(STEADY[:1])], out=tmp_path)  # one generation has a map
    with opened(tmp_path / "report.html") as page:
        assert page.locator("h1").text_content() == "inconclusive"
        assert HOSTILE in click_a_point(page)
        assert "<img src=x" in page.locator(".map .legendtext").first.text_content()
        assert page.locator("main img, main a").count() == 0
