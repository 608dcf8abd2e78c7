"""Give a model that solves too little a supervised start, on the training tasks' solutions."""

import logging

from winnow.errors import WinnowError
from winnow.model.chat import prompt_text, token_ids
from winnow.model.loading import load_tokenizer
from winnow.model.training.packing import TokenizedRow
from winnow.study.job import Job
from winnow.study.stages._model import model_of
from winnow.study.stages._world import task_world_of
from winnow.study.stages.train_lora import train_adapter

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    world, tokenizer, rows = task_world_of(job), load_tokenizer(model_of(job)), []
    for state in world.training_states(job.seed, job.settings.rl.questions):
        task = world.task(state)
        prompt = token_ids(tokenizer, prompt_text(tokenizer, task.messages, task.prefill))
        for solution in state["task"].get("solutions") or ():
            reply = token_ids(tokenizer, solution.removeprefix(task.prefill))
            rows.append(TokenizedRow(tuple(prompt), (*reply, tokenizer.eos_token_id)))
    usable = [row for row in rows if len(row.inputs) <= job.settings.training.pack_tokens]
    if not usable:
        cure = "Raise training.pack_tokens" if rows else "Give the tasks a list of `solutions`"
        raise WinnowError(f"rl.warm_start has no solution to train on. {cure}, or set it to 0.")
    if dropped := len(rows) - len(usable):
        log.warning("%d of %d solutions are longer than training.pack_tokens", dropped, len(rows))
    training = job.settings.training.model_copy(update={"steps": job.settings.rl.warm_start})
    train_adapter(job, usable, dropped, training)
