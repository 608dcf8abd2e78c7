"""Take a lineage's on-policy steps from one checkpoint to the next."""

import logging
from typing import Any

from winnow.config.settings import (
    AgentSettings,
    EmbedderSettings,
    Objective,
    RlSettings,
    SamplingSettings,
    TrainingSettings,
)
from winnow.diagnosis.diversity.embedding import Embedder
from winnow.model.loading import load_tokenizer
from winnow.model.sampling.local import LocalPolicy
from winnow.records import read_record, read_records, write_record
from winnow.records.archive import Archive
from winnow.records.training import Steps, Surveyed
from winnow.rl import objectives as methods
from winnow.rl.learner import Learner, trainable
from winnow.rl.trainer import Loop
from winnow.rollout.agent import Agent
from winnow.study import Job
from winnow.study.stages._model import adapter_of, model_facts, model_of
from winnow.study.stages._pin import Pin
from winnow.study.stages._world import task_world_of
from winnow.util.seeds import derive_seed

log = logging.getLogger(__name__)


def run(job: Job) -> dict[str, Any]:
    loop, journal = loop_of(job), job.journal(job.fingerprint())
    learner, count = loop.learner, loop.settings.steps
    taken = Steps(objective=job.settings["objective"]["kind"], steps=[])
    if journal.exists():
        taken = Steps.model_validate_json(learner.state.load(journal))
        log.info("%d steps are kept from an earlier try", len(taken.steps))
    elif "optimiser" in job.inputs:
        learner.state.load(job.input("optimiser"))
    first = (job.settings["generation"] - 2) * count
    for number in range(first + len(taken.steps), first + count):
        taken.steps.append(step := loop.step(number))
        log.info("step %d: %.0f%% succeeded", step.step, 100 * step.success_rate)
        learner.state.save_if_due(journal, taken.model_dump_json())
    learner.save_model(job.output("checkpoint").parent, model_of(job))
    learner.state.save(job.output("optimiser"))
    write_record(job.output("steps"), taken)
    return model_facts(job)


def loop_of(job: Job) -> Loop:
    rl, sampling = RlSettings(**job.settings["rl"]), SamplingSettings(**job.settings["sampling"])
    training, seed = TrainingSettings(**job.settings["training"]), job.settings["seed"]
    world, method = task_world_of(job), _method(job)
    base, full = model_of(job), rl.weights == "full"
    model = trainable(base, adapter_of(job), training, full, derive_seed(seed, "rl"))
    learner = Learner(model, training, rl.learning_rate, full and base.dtype == "bfloat16")
    policy = LocalPolicy(model, load_tokenizer(base), sampling, None)
    agent = Agent(policy, AgentSettings(**job.settings["agent"]))
    states = world.training_states(seed, rl.questions)
    return Loop(learner, agent, world, states, method, rl, sampling.temperature, seed)


def _method(job: Job) -> methods.RlObjective:
    objective, seed = Objective(**job.settings["objective"]), job.settings["seed"]
    match objective.kind:
        case "grpo":
            return methods.RlObjective()
        case "maxrl":
            return methods.maxrl()
        case "elite_replay":
            archive = read_record(job.input(objective.archive), Archive)
            return methods.elite_replay(objective, archive.elites, seed)
        case "dph_f":
            surveyed = read_records(job.input("surveyed"), Surveyed)
            solved = {it.task_id: it.tokens for it in surveyed if it.solved >= objective.solved}
            if not solved:
                log.warning("no task is solved often enough to be preserved, so this is grpo")
            return methods.dph_f(objective, solved, seed)
        case "setpo":
            pin = read_record(job.input("embedder"), Pin)
            embedder = Embedder(EmbedderSettings(name=pin.name, revision=pin.revision))
            return methods.setpo(objective, embedder.encode)
    return methods.own(objective.kind)
