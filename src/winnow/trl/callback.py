"""Diversity and the verdict, in the logs of a GRPOTrainer."""

import math
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from winnow.config.settings import EmbedderSettings
from winnow.errors import WinnowError
from winnow.logs.diagnose import diagnose
from winnow.records import Episode, Message
from winnow.records.diagnosis import Diagnosis, Verdict
from winnow.util.files import replacing
from winnow.util.seeds import digest

_LEVELS: dict[Verdict, int] = {
    "inconclusive": -1,
    "steady": 0,
    "pruning": 1,
    "warning": 2,
    "collapse": 3,
}


class DiversityCallback(TrainerCallback):  # type: ignore[misc]
    """Diagnoses a GRPOTrainer's replies, and logs their diversity and the verdict.

    Every `every` steps make one generation. A reply succeeds if its reward reaches `success`. The
    replies and a report go to winnow/ in the trainer's `output_dir`.
    """

    def __init__(
        self,
        trainer: Any,
        every: int = 10,
        success: float = 1.0,
        embedder: str = EmbedderSettings().name,
    ) -> None:
        if every < 1:
            raise WinnowError(f"`every` is {every}. Give a number of steps, 1 or more.")
        self._trainer, self._every, self._success = trainer, every, success
        self._embedder, self._folder = embedder, Path(trainer.args.output_dir, "winnow")
        self._file = self._folder / "episodes.jsonl"
        self._batches = 0
        self.diagnosis: Diagnosis | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """Drop the stored replies that came after the checkpoint from which this run resumes."""
        if state.is_world_process_zero:
            earlier = self._file.read_text("utf-8").split("\n")[:-1] if self._file.exists() else []
            episodes = map(Episode.model_validate_json, earlier)
            kept = [
                episode.model_copy(update={"generation": self._generation_of(step)})
                for episode in episodes
                if (step := int(episode.id.partition("-")[0])) <= state.global_step
            ]
            with replacing(self._file) as draft:
                draft.write_text("".join(f"{e.model_dump_json()}\n" for e in kept), "utf-8")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not state.is_world_process_zero:
            return
        with self._file.open("a", encoding="utf-8") as file:
            file.writelines(f"{e.model_dump_json()}\n" for e in self._episodes(state.global_step))
        if state.global_step % self._every == 0:
            self.diagnosis = diagnose(
                self._file, out=self._folder, loop="rl", embedder=self._embedder
            )
            logs = _as_logs(self.diagnosis)
            # Not by trainer.log, which would take the step's own metrics with it.
            state.log_history.append({**logs, "step": state.global_step})
            wanted = control.should_log
            self._trainer.callback_handler.on_log(args, state, control, logs)
            control.should_log = wanted

    def _generation_of(self, step: int) -> int:
        """Name a generation after its last step, so that a checkpoint is a true training step."""
        return math.ceil(step / self._every) * self._every

    def _episodes(self, step: int) -> list[Episode]:
        """Return the trainer's last batch as episodes, once, though it may serve several steps."""
        logs, trainer = self._trainer._logs, self._trainer
        batch = tuple(logs["completion"])
        period = trainer.args.steps_per_generation * trainer.num_iterations
        if self._batches == (made := math.ceil(trainer._step / period)):
            return []
        self._batches = made
        weights = dict(zip(trainer.reward_func_names, trainer.reward_weights.tolist(), strict=True))
        entropies = trainer._metrics["train"].get("entropy")
        episodes = []
        for place, (prompt, reply) in enumerate(zip(logs["prompt"], batch, strict=True)):
            parts = [weight * logs["rewards"][name][place] for name, weight in weights.items()]
            # A reward function gives NaN for a reply that it skips.
            reward = sum(part for part in parts if not math.isnan(part))
            episode = Episode(
                id=f"{step}-{place}",
                generation=self._generation_of(step),
                group_id=str(step),
                task_id=digest(prompt),
                messages=[*_messages(prompt, "user"), *_messages(reply, "assistant")],
                success=reward >= self._success,
                reward=reward,
                metrics={"entropy": entropies[-1]} if entropies else {},
            )
            episodes.append(episode)
        return episodes


def _messages(said: Any, role: str) -> list[Message]:
    if isinstance(said, str):
        return [Message(role=role, content=said)]
    return [Message(**{**m, "content": _text(m.get("content"))}) for m in said]


def _text(content: Any) -> str | None:
    if isinstance(content, list):
        return " ".join(part.get("text") or "" for part in content)
    return None if content is None else str(content)


def _as_logs(diagnosis: Diagnosis) -> dict[str, Any]:
    """Return the values to log. Some trackers take numbers alone, so the verdict is a level too."""
    last = diagnosis.generations[-1]
    values = {
        "variance": last.robust_variance.value,
        "within_prompt_variance": last.within_prompt_variance.value,
        "clusters": last.clusters,
        "pass_at_k": last.signals["pass_at_k"].value,
        "verdict_level": _LEVELS[diagnosis.verdict],
        "verdict": diagnosis.verdict,
    }
    return {f"winnow/{name}": value for name, value in values.items() if value is not None}
