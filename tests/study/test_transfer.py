"""The benchmarks of a generation, with a model of random weights."""

from contextlib import nullcontext
from types import SimpleNamespace

from small_world import Openings, small_model

from winnow.config.settings import Benchmark, ModelSettings, SamplingSettings, WorldSettings
from winnow.model.sampling.local import LocalPolicy
from winnow.records import Episode, read_records
from winnow.study.stages import transfer


def test_one_policy_serves_every_benchmark_each_with_its_own_length(tmp_path, monkeypatch):
    model, opened = ModelSettings(name=str(small_model(tmp_path)), dtype="float32"), []

    def open_policy(job):
        opened.append(LocalPolicy.load(model, job.settings.sampling))
        return nullcontext(opened[-1])

    monkeypatch.setattr(transfer, "open_policy", open_policy)
    monkeypatch.setattr(transfer, "benchmark_world", lambda *_: Openings(WorldSettings(), None))
    monkeypatch.setattr(transfer, "journal_file", lambda _: tmp_path / "journal")
    benchmarks = {
        "bird": Benchmark(max_new_tokens=1),
        "spider": Benchmark(questions=3, attempts=4, max_new_tokens=3),
    }
    settings = SimpleNamespace(benchmarks=benchmarks, sampling=SamplingSettings(), sandbox=None)
    transfer.run(SimpleNamespace(seed=0, generation=1, settings=settings, output=tmp_path.joinpath))
    longest = dict.fromkeys(benchmarks, 0)
    for episode in read_records(tmp_path / "transfer_episodes", Episode):
        name, words = episode.id.partition("-")[0], episode.messages[-1].content.split()
        longest[name] = max(longest[name], len(words))
    assert len(opened) == 1 and longest == {"bird": 1, "spider": 3}
