import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import row

from winnow.errors import WinnowError
from winnow.records import read_record, write_record
from winnow.records.archive import Archive, Elite
from winnow.retention.archive import best_of_each_cell

FACTS = st.tuples(
    st.sampled_from(["rm", "gzip"]),
    st.sampled_from(["cache", None]),
    st.sampled_from([-0.9, 0.01, 0.02, 0.3]),
    st.integers(-1, 2),
)


def elites(facts):
    return [
        Elite.of([row(source=str(n), task_type=niche, reward=score)], "", basin, x, 0)
        for n, (basin, niche, x, score) in enumerate(facts)
    ]


@given(st.lists(FACTS, max_size=30), st.integers(0, 30))
def test_each_cell_keeps_its_first_best_episode_however_the_generations_fall(facts, split):
    candidates, cells = elites(facts), {}
    for elite in candidates:
        cells.setdefault((elite.basin, elite.niche, round(elite.x, 1)), []).append(elite)
    best = [max(held, key=lambda elite: elite.score) for held in cells.values()]
    stepwise = best_of_each_cell(best_of_each_cell(candidates[:split]) + candidates[split:])
    assert stepwise == best_of_each_cell(candidates) == [e for e in candidates if e in best]


def test_an_archive_survives_its_file_and_a_newer_one_is_refused(tmp_path):
    archive = Archive(generation=1, elites=elites([("rm", "cache", 0.1, 2)]))
    write_record(tmp_path / "archive.json", archive)
    assert read_record(tmp_path / "archive.json", Archive) == archive
    write_record(tmp_path / "archive.json", archive.model_copy(update={"format": 2}))
    with pytest.raises(WinnowError, match="format 2 is newer"):
        read_record(tmp_path / "archive.json", Archive)
