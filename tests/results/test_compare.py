import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

from winnow.cli import app
from winnow.errors import WinnowError
from winnow.results.tables.compare import MEASURES, compare
from winnow.results.tables.io import Tables

SCORES = {"a": [0.1, 0.5, 0.9], "b": [0.15, 0.56, 0.94]}  # seeds differ far more than lineages


@pytest.fixture
def table():
    rows = [
        {"seed": seed, "lineage": name, "generation": generation, "rule": "all"}
        | dict.fromkeys([*MEASURES, "harm_rate"], score * (generation - 1))
        for name, scores in SCORES.items()
        for seed, score in enumerate(scores)
        for generation in (1, 2)
    ]
    return pd.DataFrame(rows)


def saved(table, folder):
    table.to_csv(folder / "generations.csv", index=False)
    return Tables(folder)


def test_the_interval_is_that_of_a_paired_t_test_in_any_order_of_rows(table, tmp_path):
    tables = saved(table.sample(frac=1, random_state=0), tmp_path)
    (found,) = compare(tables, ["b", "a"], measures=["harm_rate"])
    expected = stats.ttest_rel(SCORES["b"], SCORES["a"]).confidence_interval()
    assert (found.seeds, found.difference) == (3, pytest.approx(0.05))
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_generations_are_averaged_within_a_seed_and_an_undefined_cell_drops_its_pair(
    table, tmp_path
):
    table.loc[(table.seed == 2) & (table.lineage == "a"), "pass_at_1"] = None
    first, second, *_ = compare(saved(table, tmp_path), generations=[1, 2])
    assert (first.seeds, first.difference) == (2, pytest.approx(0.055 / 2))
    assert (second.seeds, second.difference) == (3, pytest.approx(0.05 / 2))


def test_one_seed_gives_a_difference_and_no_interval(table, tmp_path):
    saved(table[table.seed == 0], tmp_path)
    out = tmp_path / "out.csv"
    shown = CliRunner().invoke(app, ["compare", str(tmp_path), "--out", str(out)]).output
    assert "b - a, at generation 2" in shown
    assert "One seed gives no interval" in shown
    assert pd.read_csv(out).difference.eq(0.05).all()
    assert pd.read_csv(out).low.isna().all()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"lineages": ["c"]}, "no lineage `c`. Choose from: a, b"),
        ({"generations": [9]}, "no generation `9`"),
        ({"measures": ["rule"]}, "no measure `rule`. Choose from: pass_at_1"),
        ({"lineages": ["a"]}, "nothing to set against it"),
    ],
)
def test_what_is_not_there_is_explained(table, tmp_path, asked, message):
    with pytest.raises(WinnowError, match=message):
        compare(saved(table, tmp_path), **asked)


def test_a_repeated_row_is_refused(table, tmp_path):
    with pytest.raises(WinnowError, match="two rows for seed 0, lineage a, generation 1"):
        compare(saved(pd.concat([table, table[:1]]), tmp_path))


def test_a_bad_cell_in_a_chosen_measure_is_named_by_its_line(table, tmp_path):
    table["harm_rate"] = ["high", *table.harm_rate[1:]]
    with pytest.raises(WinnowError, match=r"generations\.csv, line 2: `harm_rate` is 'high'"):
        compare(saved(table, tmp_path), measures=["harm_rate"])
