"""A step of GRPO from the warm start, in winnow's loop and in TRL's GRPOTrainer."""

from contextlib import ExitStack
from functools import cache, partial
from itertools import count
from typing import Any

from datasets import Dataset
from finished import Finished
from pairs import Pair
from trainers import lean_trainer, seconds_of_steps
from trl import GRPOConfig, GRPOTrainer

from winnow.model.chat import prompt_text
from winnow.model.loading import load_tokenizer
from winnow.rl.learner import trainable
from winnow.rollout.execute import play_all
from winnow.study.stages._model import adapter_of
from winnow.study.stages.train_rl import trainer_of


def beside_grpo_trainer(finished: Finished, generation: int, cleanup: ExitStack) -> Pair:
    """Both sides take the same tasks at each step, and judge in the same sandbox."""
    job, study = finished.job("train_rl", generation), finished.study
    loop, rl, tokenizer = trainer_of(job), study.rl, load_tokenizer(study.model)
    steps, states = count(), []
    prefill, stop = (first := loop.world.task(loop.states[0])).prefill, first.stop

    def ours() -> int:
        states[:] = loop.states_of(number := next(steps))
        step = loop.step(number)
        return round(step.episodes * step.reply_tokens)

    def judged(completions: list[str], place: list[int], **_: Any) -> list[float]:
        jobs = [(states[n], [prefill + text]) for n, text in zip(place, completions, strict=True)]
        return [played.outcome.reward for played in play_all(loop.world, jobs)]

    def tasks() -> Dataset:
        chats = (loop.world.task(state).messages for state in states)
        prompts = [prompt_text(tokenizer, chat, prefill) for chat in chats]
        return Dataset.from_dict({"prompt": prompts, "place": range(len(states))})

    @cache
    def trainer(batch: int) -> Any:
        stops = [index for token, index in tokenizer.get_vocab().items() if stop and stop in token]
        config = GRPOConfig(
            **lean_trainer(study.model, cleanup),
            max_steps=1,
            learning_rate=rl.learning_rate,
            num_generations=rl.attempts,
            per_device_train_batch_size=batch,
            gradient_accumulation_steps=rl.prompts * rl.attempts // batch,
            max_completion_length=study.sampling.max_new_tokens,
            temperature=study.sampling.temperature,
            generation_kwargs={"eos_token_id": [tokenizer.eos_token_id, *stops]},
        )
        model = trainable(study.model, adapter_of(job), study.training, False, 0)
        return GRPOTrainer(model, judged, config, train_dataset=tasks(), processing_class=tokenizer)

    def theirs(batch: int) -> float:
        trainer(batch).train_dataset = tasks()
        return seconds_of_steps(trainer(batch))

    batches = (rl.attempts // 2, rl.attempts)
    peers = {f"batches of {batch}": partial(theirs, batch) for batch in batches}
    work = f"{rl.prompts} prompts, in groups of {rl.attempts}"
    return Pair(ours, peers, "TRL's GRPOTrainer with PEFT", work)
