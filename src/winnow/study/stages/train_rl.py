"""Take a lineage's on-policy steps from one checkpoint to the next."""

import logging
from contextlib import ExitStack
from dataclasses import replace

from winnow.config.settings import (
    EmbedderSettings,
)
from winnow.diagnosis.diversity.embedding import Embedder
from winnow.model.loading import load_tokenizer
from winnow.model.sampling.local import LocalPolicy
from winnow.model.serving.during_training import TrainingServer
from winnow.records import read_record, read_records, write_record
from winnow.records.archive import Archive
from winnow.records.training import Steps, Surveyed
from winnow.rl import objectives
from winnow.rl.learner import Learner, trainable
from winnow.rl.trainer import RlTrainer
from winnow.rollout.agent import Agent
from winnow.study.job import Job
from winnow.study.reruns.provenance import journal_file
from winnow.study.stages._model import adapter_of, model_of
from winnow.study.stages._world import task_world_of
from winnow.util import activity
from winnow.util.seeds import derive_seed

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    trainer, journal = trainer_of(job), journal_file(job)
    learner, count = trainer.learner, trainer.settings.steps
    taken = Steps(objective=job.settings.objective.kind, steps=[])
    if journal.exists():
        taken = Steps.model_validate_json(learner.state.load(journal))
        log.info("%d steps are kept from an earlier try", len(taken.steps), extra=activity.PRINTED)
    elif job.inputs["optimiser"]:
        learner.state.load(job.input("optimiser"))
    first = (job.generation - 2) * count
    with ExitStack() as cleanup:
        if trainer.settings.sampler == "server":
            trainer = _with_a_server(trainer, job, cleanup)
        for number in activity.counted(range(first + len(taken.steps), first + count), "step"):
            taken.steps.append(step := trainer.step(number))
            log.info("step %d: %.0f%% succeeded", step.step, 100 * step.success_rate)
            learner.state.save_if_due(journal, taken.model_dump_json())
    learner.save_model(job.output("checkpoint").parent, model_of(job))
    learner.state.save(job.output("optimiser"))
    write_record(job.output("steps"), taken)


def trainer_of(job: Job) -> RlTrainer:
    rl, sampling = job.settings.rl, job.settings.sampling
    training, seed = job.settings.training, job.seed
    world, objective = task_world_of(job), _objective(job)
    base, full = model_of(job), rl.weights == "full"
    model = trainable(base, adapter_of(job), training, full, derive_seed(seed, "rl"))
    mixed_precision = full and base.dtype == "bfloat16"
    learner = Learner(model, training, rl.learning_rate, mixed_precision, rl.weight_decay)
    policy = LocalPolicy(model, load_tokenizer(base), sampling, None)
    agent = Agent(policy, job.settings.agent)
    states = world.training_states(seed, rl.questions)
    return RlTrainer(learner, agent, world, states, objective, rl, sampling.temperature, seed)


def _with_a_server(trainer: RlTrainer, job: Job, cleanup: ExitStack) -> RlTrainer:
    learner, settings = trainer.learner, (job.settings.server, job.settings.sampling)
    server = TrainingServer(learner.model, model_of(job), settings, learner.bytes_to_come, cleanup)
    return replace(trainer, agent=Agent(server.policy, job.settings.agent), sampling=server.awake)


def _objective(job: Job) -> objectives.RlObjective:
    objective, seed = job.settings.objective, job.seed
    match objective.kind:
        case "grpo":
            return objectives.RlObjective()
        case "maxrl":
            return objectives.maxrl()
        case "elite_replay":
            archive = read_record(job.input(objective.archive), Archive)
            return objectives.elite_replay(objective, archive.elites, seed)
        case "dph_f":
            surveyed = read_records(job.input("surveyed"), Surveyed)
            solved = {it.task_id: it.tokens for it in surveyed if it.solved >= objective.solved}
            if not solved:
                log.warning("no task is solved often enough to be preserved, so this is grpo")
            return objectives.dph_f(objective, solved, seed)
        case "setpo":
            pin = job.pin("embedder")
            embedder = Embedder(EmbedderSettings(name=pin.name, revision=pin.revision))
            return objectives.setpo(objective, embedder.encode)
    return objectives.custom(objective.kind)
