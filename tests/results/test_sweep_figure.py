"""The figure of a sweep, on planted tables."""

import pandas as pd
import pytest

from winnow.config.load import validate_study
from winnow.records import write_record
from winnow.results.figures.draw import Look, drawn_on_canvas
from winnow.results.figures.registry import figures_of
from winnow.results.tables.io import StudyInfo
from winnow.results.tables.selection import Selection


def first_panel(folder, sweep, seeds):
    """Success is a tenth of a lineage's place, and a hundredth more for each seed."""
    study = validate_study(
        {"name": "s", "lineages": {"a": {"retention": "all"}}, "sweep": sweep}, ""
    )
    assert "sweep" in figures_of(study)
    rows = [
        {"seed": seed, "lineage": name, "generation": generation, "k": 4, "truncated": 0.1}
        | {"pass_at_1": (generation - 1) * (place / 10 + seed / 100)}
        for seed in seeds
        for place, name in enumerate(study.lineages, 1)
        for generation in (1, 2)
    ]
    measures = ("pass_at_1", "pass_at_k", "robust_variance")
    blank = {f"{name}{end}": None for name in measures for end in ("", "_low", "_high")}
    pd.DataFrame(blank | row for row in rows).to_csv(folder / "generations.csv", index=False)
    about = {"model_revision": "", "embedder_revision": "", "packages": {}}
    write_record(folder / "study.json", StudyInfo(settings=study.model_dump(), **about))
    panels = drawn_on_canvas("sweep", Selection([folder]), Look()).figure.axes
    assert [axes.get_title() for axes in panels] == ["Success", "Attempts cut off"]
    return panels[0]


def test_numbers_lie_at_their_size_with_the_mean_over_seeds(tmp_path):
    axes = first_panel(tmp_path, {"training.learning_rate": [1e-3, 1e-6, 1e-4]}, seeds=(0, 2))
    assert axes.get_xscale() == "log"
    assert list(axes.lines[0].get_xdata()) == [1e-6, 1e-4, 1e-3]
    assert list(axes.lines[0].get_ydata()) == pytest.approx([0.21, 0.31, 0.11])


def test_small_values_beside_zero_do_not_fall_on_one_tick(tmp_path):
    axes = first_panel(tmp_path, {"rehearsal.share": [0.001, 0, 0.5, 0.01]}, seeds=(0,))
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "0.001", "0.01", "0.5"]
    assert list(axes.lines[0].get_xdata()) == [0, 1, 2, 3]
    assert list(axes.lines[0].get_ydata()) == pytest.approx([0.2, 0.1, 0.4, 0.3])


def test_words_keep_their_order_and_a_second_setting_gives_a_line_for_each_value(tmp_path):
    sweep = {"training.rank": [4, 8], "training.loss": ["sft", "dft", "asft"]}
    axes = first_panel(tmp_path, sweep, seeds=(0,))
    assert [label.get_text() for label in axes.get_xticklabels()] == ["sft", "dft", "asft"]
    lines = {line.get_label(): list(line.get_ydata()) for line in axes.lines}
    assert lines["a, training.rank 8"] == pytest.approx([0.4, 0.5, 0.6])
