"""The trainer and the callback, for a few real steps of a model with random weights."""

import pytest
import torch
from datasets import Dataset
from small_world import small_model
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from winnow.errors import WinnowError
from winnow.model.training.losses import row_logprobs
from winnow.model.training.packing import TokenizedRow
from winnow.records import Episode, Message, TrainingRow, read_records, write_record
from winnow.records.archive import Archive, Elite
from winnow.trl import DiversityCallback, EliteReplayTrainer

SOLVED = {"a b": "c e e", "d d d": "b"}
ENCODED = [TokenizedRow((2, 3, 7), (4, 6, 6, 0)), TokenizedRow((5, 5, 5, 7), (3, 0))]


@pytest.fixture
def archive(tmp_path):
    elites = []
    for asked, reply in SOLVED.items():
        messages = [Message(role="user", content=asked), Message(role="assistant", content=reply)]
        elites.append(
            Elite.of([TrainingRow(messages=messages, source="", group=asked)], "", "", 0, 0)
        )
    write_record(tmp_path / "archive.json", Archive(generation=1, elites=elites))
    return tmp_path / "archive.json"


def opens_well(completions, **_):
    return [float(reply[0]["content"].strip()[:1] in ("a", "b", "c")) for reply in completions]


def trainer_of(folder, kind=EliteReplayTrainer, passes=2, steps=4, **options):
    config = GRPOConfig(
        folder / "out",
        use_cpu=True,
        bf16=False,
        max_steps=steps,
        num_generations=4,
        per_device_train_batch_size=16 // passes,
        gradient_accumulation_steps=passes,
        max_completion_length=5,
        learning_rate=0.01,
        logging_steps=1,
        save_steps=2,
        disable_tqdm=True,
    )
    prompts = [{"prompt": [{"role": "user", "content": f"{a} {b}"}]} for a in "abcd" for b in "ab"]
    model, data = str(small_model(folder / "model")), Dataset.from_list(prompts)
    return kind(model, opens_well, config, train_dataset=data, **options)


def replay_loss(trainer):
    return -torch.stack([own.mean() for own in row_logprobs(trainer.model, ENCODED, [1, 1])]).mean()


def test_at_mu_0_it_is_trls_trainer_and_otherwise_its_elites_grow_likelier(tmp_path, archive):
    def trained(**options):
        (trainer := trainer_of(tmp_path, **options)).train()
        return trainer

    plain, at_0 = trained(kind=GRPOTrainer), trained(archive=archive, mu=0)
    assert all(map(torch.equal, plain.model.parameters(), at_0.model.parameters()))
    assert replay_loss(trained(archive=archive, mu=0.5)) < replay_loss(plain) - 0.3


@pytest.mark.parametrize("passes", [1, 2])
def test_a_steps_loss_is_the_papers_however_it_is_accumulated(tmp_path, archive, passes):
    plain = trainer_of(tmp_path, GRPOTrainer, passes, steps=1).train().training_loss
    trainer = trainer_of(tmp_path, passes=passes, steps=1, archive=archive, rows=2)
    wanted = 0.95 * plain + 0.05 * replay_loss(trainer).item()
    assert trainer.train().training_loss == pytest.approx(wanted, abs=1e-5)


def test_the_callback_reports_diversity_and_the_verdict_also_after_a_restart(tmp_path, archive):
    class Tracker(TrainerCallback):
        def on_log(self, args, state, control, logs, **_):
            reported.setdefault(state.global_step, {}).update(logs)

    for checkpoint in (None, str(tmp_path / "out/checkpoint-2")):
        trainer, reported = trainer_of(tmp_path, archive=archive, callbacks=[Tracker]), {}
        trainer.add_callback(callback := DiversityCallback(trainer, every=2))
        trainer.train(checkpoint)
        episodes = read_records(tmp_path / "out/winnow/episodes.jsonl", Episode)
        assert [episode.generation for episode in episodes] == [2] * 32 + [4] * 32
        assert reported[4]["winnow/verdict"] == callback.diagnosis.verdict
        assert {"winnow/variance", "winnow/clusters", "replay_loss", "loss"} <= reported[4].keys()
        assert sum(e.success for e in episodes[-16:]) == 16 * reported[4]["reward"]
        assert "winnow/verdict" not in reported[3]
    assert (tmp_path / "out/winnow/report.html").exists()


def test_elites_are_encoded_with_the_trainers_template_arguments(tmp_path, archive):
    trainer = trainer_of(tmp_path, archive=archive)
    trainer.processing_class.chat_template += "{% if enable_thinking is false %}e {% endif %}"
    trainer.args.chat_template_kwargs = {"enable_thinking": False}
    assert trainer._encoded(trainer._elites[0].rows[0])[0] == [*ENCODED[0].prompt, 6]


def test_a_missing_archive_is_explained(tmp_path):
    with pytest.raises(WinnowError, match="winnow archive build"):
        trainer_of(tmp_path, archive=tmp_path / "none.json")
