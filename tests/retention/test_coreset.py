from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted_history import histories, history, kept, won
from tiny import tiny_model

from winnow.config.settings import TrainingSettings
from winnow.model.training.gradients import CountSketch, gradient, warm_adapter
from winnow.model.training.packing import TokenizedRow
from winnow.retention.coreset import matching_pursuit


def test_matching_pursuit_gives_the_worked_example():
    gradients = np.array([[2.0, 0], [1, 0], [0, 1]])
    assert matching_pursuit(gradients, 2) == pytest.approx({0: 1.5, 2: 1})


def test_copies_of_a_row_become_one_weight_and_no_gradient_gives_no_row():
    assert matching_pursuit(np.array([[1.0, 2]] * 5), 3) == pytest.approx({0: 5})
    assert matching_pursuit(np.zeros((4, 2)), 3) == {}


@given(histories(turns=1), st.integers(1, 20))
def test_a_coreset_keeps_its_size_and_its_weights_average_one(past, size):
    rows = kept(past, coreset=size)
    assert len(rows) <= size
    assert bool(rows) == any(export.rows for export in past.exports)
    assert sum(row.weight for row in rows) == pytest.approx(len(rows))


def test_each_niche_gets_its_share_of_the_places_and_a_small_one_gets_one():
    past = history([won()] * 60 + [won(niche="log")] * 20 + [won(niche="rare")])
    niches = [row.task_type for row in kept(past, coreset=5)]
    assert niches == ["cache"] * 3 + ["log", "rare"]


def test_a_coreset_of_sketches_matches_the_whole_gradient_better_than_chance():
    rng = Random(0)
    rows = [
        TokenizedRow(tuple(rng.choices(range(12), k=3)), tuple(rng.choices(range(4), k=3)))
        for _ in range(40)
    ]
    model = warm_adapter(tiny_model(), rows, TrainingSettings(), seed=0)
    sketch, exact = CountSketch(model, 0), torch.stack([gradient(model, [row]) for row in rows])
    small = torch.stack([sketch(vector) for vector in exact])

    def error(weights):
        return (sum(w * exact[index] for index, w in weights.items()) - exact.sum(0)).norm()

    chance = [error(dict.fromkeys(rng.sample(range(40), 8), 40 / 8)) for _ in range(20)]
    assert error(matching_pursuit(small.numpy(), 8)) < min(chance)
