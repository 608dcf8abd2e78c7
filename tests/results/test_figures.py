import shutil

import pandas as pd
import pytest
from matplotlib.image import imread
from released import TABLES
from typer.testing import CliRunner

from winnow.cli import app
from winnow.config.load import ROOT, validate_study
from winnow.errors import WinnowError
from winnow.records import read_record, write_record
from winnow.results.figures.draw import Look, draw_all, drawn_on_canvas
from winnow.results.figures.registry import figures_of
from winnow.results.tables.io import StudyInfo
from winnow.results.tables.selection import Selection

REFERENCE = ROOT / "results" / "reference"


@pytest.fixture
def tables(tmp_path):
    return shutil.copytree(TABLES, tmp_path / "copy")


def canvas_of(name, tables, *lineages, width=7.2):
    return drawn_on_canvas(name, Selection([tables], lineages), Look(width))


def draw(name, tables, out, lineages=(), width=7.2, published=False):
    (drawn,) = draw_all([name], Selection([tables], lineages), out, Look(width, published))
    return drawn.files


def test_the_figures_of_objectives_draw_the_numbers_in_their_tables():
    folder = REFERENCE / "elite_replay"
    measures = pd.read_csv(folder / "measures.csv").query("benchmark == 'unseen' and step == 40")
    for figure, wanted in (
        ("pass_at_k", "measure == 'pass_at_k'"),
        ("unique_at_k", "measure == 'unique_at_k' and definition == 'coarse'"),
        ("strategy_retention", "measure == 'strategy_retention' and definition == 'coarse'"),
    ):
        drawn = [list(line.get_ydata()) for line in canvas_of(figure, folder).figure.axes[0].lines]
        means = measures.query(wanted).groupby(["lineage", "k"]).value.mean().groupby("lineage")
        assert [pytest.approx(list(values)) in drawn for _, values in means] == [True] * 6


def test_a_panel_gives_the_range_of_questions_where_its_seeds_differ():
    folder = REFERENCE / "elite_replay"
    wanted = "benchmark == 'unseen' and step == 40 and measure == 'strategy_retention'"
    counts = pd.read_csv(folder / "measures.csv").query(f"{wanted} and definition == 'coarse'")
    title = canvas_of("strategy_retention", folder).figure.axes[0].get_title()
    assert f"({counts.questions.min()} to {counts.questions.max()})" in title


def test_the_curve_draws_the_numbers_in_the_table():
    table = pd.read_csv(TABLES / "generations.csv")
    columns = ["pass_at_1", "robust_variance", "clusters", "pass_at_k"]
    for axes, column in zip(
        canvas_of("diversity_curve", TABLES).figure.axes, columns, strict=False
    ):
        drawn = [list(line.get_ydata()) for line in axes.lines[:3]]
        assert drawn == [list(rows[column]) for _, rows in table.groupby("lineage", sort=False)]


def test_the_five_signals_draw_the_numbers_and_the_verdicts_in_the_table():
    table = pd.read_csv(TABLES / "generations.csv")
    *panels, verdicts = canvas_of("five_signals", TABLES).figure.axes
    columns = ["robust_variance", "clusters", "pass_at_k", "held_out", "entropy"]
    for axes, column in zip(panels, columns, strict=True):
        assert [y for line in axes.lines[:3] for y in line.get_ydata()] == list(table[column])
    assert [text.get_text() for text in verdicts.texts] == [v[0].upper() for v in table.verdict]


def test_the_basins_hold_every_success_and_the_flow_marks_their_motions(tables):
    basins, table = (pd.read_csv(tables / f"{name}.csv") for name in ("basins", "generations"))
    totals = basins.groupby(["lineage", "generation"], sort=False).successes.sum()
    assert list(totals) == list(table.unseen_successes)
    basins.assign(motion=["dissipation"] + ["none"] * (len(basins) - 1)).to_csv(
        tables / "basins.csv"
    )
    figure = canvas_of("basin_flow", tables).figure
    assert [line.get_marker() for axes in figure.axes for line in axes.lines] == ["v"]
    assert {"delete (rm)", "dissipation"} <= {t.get_text() for t in figure.legends[0].get_texts()}


def test_the_buffer_draws_the_numbers_in_the_table_and_they_add_up_by_source():
    table = pd.read_csv(TABLES / "generations.csv").query("generation > 1")
    columns = ["training_rows", "buffer_age", "still_works", "reach"]
    for axes, column in zip(canvas_of("buffer", TABLES).figure.axes, columns, strict=False):
        assert [y for line in axes.lines[:3] for y in line.get_ydata()] == list(table[column])
    sources = pd.read_csv(TABLES / "buffer.csv").query("lineage == 'miri' and generation == 6")
    assert list(sources.rows) == [0, 0, *table.query("lineage == 'miri'").successes[1:4]]


def test_the_niches_draw_the_stock_and_stack_the_successes():
    table = pd.read_csv(TABLES / "niches.csv").query("lineage == 'terese'")
    figure = canvas_of("niches", TABLES).figure
    held, taken = figure.axes[0], figure.axes[3]
    assert list(held.lines[0].get_ydata()) == list(table[table.niche == "cache"].stock)
    tops = [bar.get_y() + bar.get_height() for bar in taken.containers[-1]]
    assert tops == list(table.groupby("generation").successes.sum())


def test_many_seeds_get_an_interval_over_seeds(tables):
    table = pd.read_csv(tables / "generations.csv").assign(pass_at_1=0.4)
    planted = pd.concat([table.assign(seed=seed, pass_at_1=0.2 + seed / 10) for seed in range(5)])
    planted.to_csv(tables / "generations.csv", index=False)
    band = (
        canvas_of("diversity_curve", tables)
        .figure.axes[0]
        .collections[0]
        .get_paths()[0]
        .vertices[:, 1]
    )
    assert (band.min(), band.max()) == pytest.approx((0.4 - 0.19632, 0.4 + 0.19632), abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
@pytest.mark.parametrize("study", sorted(path.name for path in REFERENCE.glob("*/")))
def test_every_figure_of_every_reference_study_draws_without_a_warning(study, tmp_path):
    tables = Selection([REFERENCE / study])
    drawn = draw_all([], tables, tmp_path, Look(published=True))
    files = [path for figure in drawn for path in figure.files]
    assert all(path.stat().st_size for path in files)
    # The workflow, which goes by the settings, expects just these.
    assert {path.stem for path in files} == set(figures_of(validate_study(tables.settings, "")))


def test_chosen_lineages_are_drawn_at_a_column_width_with_their_numbers(tmp_path):
    pdf, png, numbers = draw("space_freed", TABLES, tmp_path, ["katalin", "miri"], 3.5, True)
    assert imread(png).shape[1] == 3.5 * 300
    assert b"/FontFile2" in pdf.read_bytes() and b"/Type3" not in pdf.read_bytes()
    ours, theirs = (rows for _, rows in pd.read_csv(numbers).groupby("source"))
    assert list(ours.series.unique()) == ["katalin", "miri"]
    stored = pd.read_csv(TABLES / "generations.csv").query("lineage == 'miri'")
    drawn = ours.query("series == 'miri' and panel == 'kB freed, unseen hosts'")
    assert list(1000 * drawn.y) == pytest.approx(list(stored.unseen_freed_bytes))
    assert list(1000 * drawn.low) == pytest.approx(list(stored.unseen_freed_bytes_low))
    assert 20942 in list(theirs.y) and theirs.panel.str.startswith("Published").all()
    assert not ours.panel.str.contains("Published").any()


def test_a_wrong_lineage_width_or_folder_is_refused(tables, tmp_path):
    with pytest.raises(
        WinnowError, match=r"no lineage `mira`\. Choose from: terese, miri, katalin"
    ):
        draw("buffer", tables, tmp_path, ["mira"])
    with pytest.raises(WinnowError, match="in inches"):
        draw("buffer", tables, tmp_path, width=89)
    with pytest.raises(WinnowError, match="would be lost"):
        draw("buffer", tables, tables)


def test_a_name_that_looks_like_mathematics_stays_text(tables, tmp_path):
    file = tables / "strategies.csv"
    file.write_text(file.read_text().replace("delete (rm)", r"$\broken{$"))
    pdf, png, _ = draw("cluster_maps", tables, tmp_path)
    assert (pdf.read_bytes()[:4], png.read_bytes()[1:4]) == (b"%PDF", b"PNG")


def test_a_wrong_folder_or_figure_is_explained(tmp_path):
    with pytest.raises(WinnowError, match=r"holds no generations\.csv"):
        draw("cluster_maps", tmp_path, tmp_path)
    with pytest.raises(WinnowError, match=r"Choose from: .*cluster_maps"):
        draw("maps", TABLES, tmp_path)


@pytest.mark.parametrize("start", [{"warm_start": {"steps": 110}}, {"rl": {"warm_start": 110}}])
def test_a_warm_start_is_declared_in_each_figure_and_comparison(tables, start):
    info = read_record(tables / "study.json", StudyInfo)
    info.settings |= start
    write_record(tables / "study.json", info)
    assert "warm start of 110 steps" in canvas_of("held_out", tables).figure.get_suptitle()
    assert "warm start" not in canvas_of("held_out", TABLES).figure.get_suptitle()
    assert "warm start of 110 steps" in CliRunner().invoke(app, ["compare", str(tables)]).output
