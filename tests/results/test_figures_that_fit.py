"""The maps, the figure of several worlds, and how figures adapt to the study that they show."""

from itertools import combinations

import pandas as pd
import pytest
from planted_tables import plant
from released import unpack
from typer.testing import CliRunner

from winnow.cli import app
from winnow.config.load import ROOT
from winnow.config.settings import Study
from winnow.errors import WinnowError
from winnow.results.figures.canvas import Canvas, NoData, print_style
from winnow.results.figures.curves import curve, lineage_legend
from winnow.results.figures.draw import Look, drawn_on_canvas
from winnow.results.figures.registry import FIGURES, figures_of
from winnow.results.tables.selection import Selection
from winnow.util.intervals import Scale

PILOT = ROOT / "results/reference/pilot_abrupt"


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worlds")
    seeds = {"retention": range(6), "retention_gradual": (1, 2), "retention_reset": (9,)}
    return [plant(folder / study, own) for study, own in seeds.items()]


def canvas_of(name, *folders, **chosen):
    with print_style():
        return drawn_on_canvas(name, Selection(folders, **chosen), Look())


def winnow(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output


def test_the_pilots_maps_draw_shared_generations_once_and_name_basins_without_overlap():
    maps = canvas_of("cluster_maps", PILOT).figure.axes
    shown = [axes.get_label() for axes in maps]
    assert shown[:2] == ["all 1", "all 2"] and "miri 8" in shown  # where the window turns
    assert not {"miri 2", "katalin 2"} & set(shown)
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in maps}) == 1
    basins = pd.read_csv(PILOT / "tables/basins.csv")
    at_the_start = basins.query("generation == 1 and successes > 0").basin
    assert {" ".join(text.get_text().split()) for text in maps[0].texts} == set(at_the_start)
    for axes in maps:
        boxes = [text.get_window_extent() for text in axes.texts]
        assert boxes and not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(axes.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_the_maps_find_a_planted_turn_and_mark_what_only_some_lineages_share(worlds):
    figure = canvas_of("cluster_maps", worlds[0], lineages=["last-3", "top-3", "balanced"]).figure
    titles = {axes.get_label(): axes.get_title() for axes in figure.axes}
    assert list(titles)[:4] == ["all 1", "last-3 2", "last-3 8", "last-3 13"]
    assert [name for name in titles if "shared with last-3" in titles[name]] == ["top-3 2"]


def test_the_maps_take_a_chosen_seed_and_generations(worlds):
    chosen = {"lineages": ["top-3"], "seeds": [4], "generations": [6, 7]}
    figure = canvas_of("cluster_maps", worlds[0], **chosen).figure
    assert [axes.get_label() for axes in figure.axes] == ["top-3 6", "top-3 7"]
    assert "(seed 4)" in figure.get_suptitle()


def test_each_world_is_drawn_with_its_own_seeds(worlds):
    canvas = canvas_of("when_rules_fail", *worlds)
    six, two, one = canvas.figure.axes[:3]
    assert [axes.get_title().split("\n")[0] for axes in (six, two, one)] == [
        "retention, 6 seeds",
        "retention_gradual, 2 seeds",
        "retention_reset, 1 seed",
    ]
    assert [len(axes.lines) for axes in (six, two, one)] == [4, 4 * 3, 4]
    assert (len(six.collections), len(two.collections)) == (4, 0)
    assert [len(axes.texts) for axes in (six, two, one)] == [1, 1, 0]  # "cache has run out"
    assert "warm start of 110 steps" in canvas.figure.get_suptitle()
    drawn = pd.DataFrame(canvas._rows()).query("panel == 'retention: pass@8 on unseen hosts'")
    means = pd.read_csv(worlds[0] / "generations.csv").groupby(
        ["lineage", "generation"], sort=False
    )
    assert list(drawn.y) == pytest.approx(list(means.pass_at_k.mean()))


@pytest.mark.parametrize(("lineages", "lines"), [([], [4.5]), (["narrowed"], [])])
def test_a_fork_is_marked_if_it_is_among_the_lineages_drawn(lineages, lines):
    study = ROOT / "results/reference/interventions"
    for axes in canvas_of("when_rules_fail", study, lineages=lineages).figure.axes:
        upright = [set(line.get_xdata()) for line in axes.lines if len(set(line.get_xdata())) == 1]
        assert upright == [{x} for x in lines]


def test_a_world_without_tables_is_left_out_and_named(worlds, tmp_path, monkeypatch):
    titles = []
    monkeypatch.setattr(
        "winnow.results.figures.canvas.Canvas.save",
        lambda canvas, stem: titles.append(canvas.figure.get_suptitle()) or [],
    )
    said = winnow("figures", tmp_path / "later", worlds[2], "top-3", "--only", "when_rules_fail")
    assert "left out" in said and "for lack of tables: later." in " ".join(titles[0].split())
    with pytest.raises(WinnowError, match=r"holds no generations\.csv"):
        winnow("figures", tmp_path / "later", tmp_path / "never")


def test_a_study_of_sums_gets_only_figures_with_data_and_in_its_own_words(tmp_path):
    folder = unpack("finished", tmp_path) / "results/study"
    drawn = {}
    for name in FIGURES:
        try:
            drawn[name] = canvas_of(name, folder)
        except NoData:
            continue
    assert list(drawn) == figures_of(Study(**Selection([folder]).settings))
    assert not {"niches", "space_freed", "composite"} & set(drawn)
    for canvas in drawn.values():
        rows = canvas._rows()
        assert {row["source"] for row in rows} == {"measured"}
        assert len({row["panel"] for row in rows}) == len(canvas.figure.axes)
        words = canvas.figure.get_suptitle() + str([row["panel"] for row in rows])
        assert "host" not in words and "world" not in words


def test_a_figure_without_data_that_is_asked_for_by_name_says_so_in_its_files(tmp_path):
    said = winnow("figures", PILOT, "--only", "offline_evaluation", "--out", tmp_path)
    assert "the study has no `offline.runs`" in said
    assert pd.read_csv(tmp_path / "offline_evaluation.csv").empty
    assert len(list(tmp_path.iterdir())) == 3


def test_the_long_names_of_a_sweep_do_not_run_into_each_other(tmp_path):
    names = [f"recent-learning_rate-0_0001-rank-{rank}" for rank in (4, 8, 16, 32)]
    figure = canvas_of("basin_flow", plant(tmp_path / "retention", (1,), names)).figure
    figure.draw_without_rendering()
    titles = [axes.title.get_window_extent() for axes in figure.axes]
    assert not any(one.overlaps(other) for one, other in combinations(titles, 2))


def test_the_interval_around_a_rate_of_zero_is_drawn_whole():
    row = {"seed": 0, "lineage": "a", "pass_at_1": 0.0, "pass_at_1_low": 0.0, "pass_at_1_high": 0.4}
    table = pd.DataFrame(row | {"generation": generation} for generation in (1, 2))
    (axes,) = (canvas := Canvas(3)).panels(1, 1)
    curve(canvas, axes, table, "pass_at_1", Scale(), "Success")
    assert axes.get_ylim()[1] > 0.4


@pytest.mark.parametrize("count", [7, 11, 40])
def test_any_number_of_lineages_differ_in_colour_and_in_black_and_white(count):
    looks = lineage_legend(map(str, range(count)))
    assert len({look.get_color() for look in looks}) == count
    assert len({(look.get_marker(), look.get_linestyle()) for look in looks}) == count


def test_lineages_of_several_studies_are_compared_over_the_seeds_that_they_share(worlds):
    options = ["--generation", "9-13", "--measure", "success_rate"]
    said = winnow("compare", *worlds[:2], "retention/last-3", "retention_gradual/top-3", *options)
    heading, _, row = said.splitlines()[:3]
    assert heading.startswith("retention/last-3 - retention_gradual/top-3, over generations 9 10")
    assert (float(row.split()[3]), row.split()[-1]) == (pytest.approx(0.45, abs=0.02), "2")
    assert "retention_gradual/top-3 - retention/top-3" in winnow("compare", *worlds[:2], "top-3")
    with pytest.raises(WinnowError, match="no seed in common"):
        winnow("compare", *worlds[1:], "top-3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seed", 7], "no seed `7`. Choose from: 102"),
        (["--generation", "9-11"], "no generation `11`"),
        (["--generation", "5-2"], "a range such as 9-13"),
    ],
)
def test_a_wrong_seed_or_generation_is_explained(options, message):
    with pytest.raises(WinnowError, match=message):
        winnow("figures", PILOT, *options)


def test_a_panel_of_zeros_is_left_out_and_named():
    canvas = Canvas(7)
    assert canvas.worth_drawing({"a": pd.Series([0, 0]), "b": pd.Series([0, 1])}) == ["b"]
    canvas.finish("", lineage_legend(["one"]))
    assert canvas.figure.legends[0].get_title().get_text().endswith("every value is 0: a.")


def test_humaneval_is_left_out_where_hardly_a_problem_is_solved():
    figure = canvas_of("held_out", ROOT / "results/reference/retention", seeds=[11, 13]).figure
    assert len(figure.axes) == 2 and "HumanEval, pass@1" not in [a.get_title() for a in figure.axes]
    assert "on average: HumanEval, pass@1." in figure.legends[0].get_title().get_text()


def test_a_figure_of_nothing_but_zeros_keeps_its_panels():
    values = {"zeros": pd.Series([0, None]), "unmeasured": pd.Series([None, None])}
    assert Canvas(7).worth_drawing(values) == ["zeros"]


@pytest.mark.parametrize("name", ["pass_at_k", "transfer"])
def test_a_benchmark_that_no_model_solves_is_left_out_and_named(name):
    figure = canvas_of(name, ROOT / "results/reference/elite_replay_pilot").figure
    titles = " ".join(axes.get_title() for axes in figure.axes)
    assert "Spider" in titles and "AmbiQT" not in titles and "BIRD" not in titles
    assert "AmbiQT; BIRD; MATH-500." in figure.legends[0].get_title().get_text()
