"""Give the model a supervised start, on the replies that its world demonstrates.

Under `warm_start`, the adapter is merged into the base model of every generation. Under
`rl.warm_start`, it is generation 1, and each objective goes on training it.
"""

import logging
import sys

from winnow.config.settings import TrainingSettings, WarmStartSettings
from winnow.errors import WinnowError
from winnow.model.chat import prompt_text, token_ids
from winnow.model.loading import load_tokenizer
from winnow.model.training.packing import TokenizedRow, epoch, sorted_epoch
from winnow.rl.rewrites import rewrite_examples
from winnow.study.job import Job
from winnow.study.stages._model import model_of
from winnow.study.stages._world import as_task_world, world_of
from winnow.study.stages.train_lora import train_adapter

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    if (settings := job.settings.warm_start).steps:
        own = settings.model_dump(include=set(TrainingSettings.model_fields))
        training, name, section = TrainingSettings(**own), "warm_start.steps", "warm_start"
    else:
        settings = WarmStartSettings(prompts=job.settings.rl.questions or sys.maxsize)
        training = job.settings.training.model_copy(update={"steps": job.settings.rl.warm_start})
        name, section = "rl.warm_start", "training"
    rows = _rows(job, settings)
    usable = [row for row in rows if len(row.inputs) <= training.pack_tokens]
    if not usable:
        cure = f"Raise {section}.pack_tokens" if rows else "Give the tasks a list of `solutions`"
        raise WinnowError(f"{name} has no reply to train on. {cure}, or set it to 0.")
    if dropped := len(rows) - len(usable):
        log.warning("%d of %d replies are longer than %s.pack_tokens", dropped, len(rows), section)
    packer = sorted_epoch if settings.packing == "sorted" else epoch
    train_adapter(job, usable, dropped, training, packer)


def _rows(job: Job, settings: WarmStartSettings) -> list[TokenizedRow]:
    world, tokenizer, rows = world_of(job), load_tokenizer(model_of(job)), []
    shown = list(world.demonstrations(job.seed, settings))
    lessons = [(world.task(state), replies) for state, replies in shown]
    if count := job.settings.rl.rewrite_examples:
        states = [state for state, _ in shown]
        examples = rewrite_examples(as_task_world(world, job), states, job.seed, count)
        lessons += [(request, [solution]) for request, solution in examples]
    for task, replies in lessons:
        prompt = token_ids(tokenizer, prompt_text(tokenizer, task.messages, task.prefill))
        for reply in (token_ids(tokenizer, it.removeprefix(task.prefill)) for it in replies):
            rows.append(TokenizedRow(tuple(prompt), (*reply, tokenizer.eos_token_id)))
    return rows
