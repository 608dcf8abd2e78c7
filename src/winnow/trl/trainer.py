"""GRPO with elite replay, on TRL's trainer."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from trl import GRPOTrainer

from winnow.errors import WinnowError
from winnow.model.chat import prompt_text, token_ids
from winnow.records import TrainingRow, read_record
from winnow.records.archive import Archive, Elite
from winnow.rl.elite_sampling import capped_elites, cycle_by_question


class EliteReplayTrainer(GRPOTrainer):  # type: ignore[misc]
    """A GRPOTrainer whose loss is (1 - mu) times GRPO's, plus mu times the SFT loss on elites.

    Each forward pass of each process draws `rows` elites. The other arguments are GRPOTrainer's.
    """

    def __init__(
        self,
        *arguments: Any,
        archive: str | os.PathLike[str],
        mu: float = 0.05,
        rows: int = 8,
        elites_per_question: int = 8,
        **options: Any,
    ) -> None:
        if not 0 <= mu <= 1 or min(rows, elites_per_question) < 1:
            raise WinnowError(
                "Give a `mu` from 0 to 1, and `rows` and `elites_per_question` above 0."
            )
        if not Path(archive).is_file():
            raise WinnowError(f"{archive} is no file. Name one that `winnow archive build` wrote.")
        if not (elites := read_record(Path(archive), Archive).elites):
            raise WinnowError(f"{archive} holds no elite. Search more tasks, or with more seeds.")
        super().__init__(*arguments, **options)
        self._elites = capped_elites(elites, None, elites_per_question, self.args.seed)
        self._mu, self._rows = mu, rows

    def _compute_loss(self, model: Any, inputs: Any) -> Tensor:
        loss: Tensor = super()._compute_loss(model, inputs)
        if not (self._mu and self.model.training):
            return loss
        replay = self._replay_loss(model, [row for elite in self._drawn() for row in elite.rows])
        self._metrics["train"]["replay_loss"].append(replay.item())
        passes: int = self.current_gradient_accumulation_steps  # GRPO's is already divided by it
        return (1 - self._mu) * loss + self._mu * replay / passes

    def _drawn(self) -> list[Elite]:
        """Draw this pass's elites by the step's number, so that a resumed run draws the same."""
        passes, processes = self.args.gradient_accumulation_steps, self.accelerator.num_processes
        done = self.state.global_step * passes + self._step % passes
        start = (done * processes + self.accelerator.process_index) * self._rows
        return list(
            islice(cycle_by_question(self._elites, self.args.seed), start, start + self._rows)
        )

    def _replay_loss(self, model: Any, rows: list[TrainingRow]) -> Tensor:
        pairs, device = list(map(self._encoded, rows)), self.accelerator.device
        before, after = (max(map(len, side)) for side in zip(*pairs, strict=True))
        ids = torch.zeros(len(pairs), before + after, dtype=torch.long, device=device)
        mask = torch.zeros_like(ids)
        for place, (prompt, reply) in enumerate(pairs):
            span = slice(before - len(prompt), before + len(reply))
            ids[place, span], mask[place, span] = torch.tensor(prompt + reply), 1
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        inputs = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        logits = model(**inputs, logits_to_keep=after + 1, use_cache=False).logits[
            :, -after - 1 : -1
        ]
        logprobs = logits.float().log_softmax(2).gather(2, ids[:, before:, None])[..., 0]
        replies = mask[:, before:]
        return (-(logprobs * replies).sum(1) / replies.sum(1)).mean()  # type: ignore[no-any-return]

    def _encoded(self, row: TrainingRow) -> tuple[list[int], list[int]]:
        """Tokenize a row's text, since the trainer may have another tokenizer and no prefill."""
        tokenizer: Any = getattr(self.processing_class, "tokenizer", self.processing_class)
        if not tokenizer.chat_template:
            raise WinnowError("Elites are chat messages. Give the tokenizer a chat template.")
        arguments = self.args.chat_template_kwargs or {}
        prompt = token_ids(tokenizer, prompt_text(tokenizer, row.messages[:-1], **arguments))
        reply = token_ids(tokenizer, row.messages[-1].content or "")
        return prompt, [*reply, tokenizer.eos_token_id]
