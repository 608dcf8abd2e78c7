"""The model that a job's inputs name."""

import logging
from pathlib import Path

from winnow.config.settings import SamplingSettings, StartedModel
from winnow.model.loading import pick_device, pick_dtype, why_no_gpu
from winnow.model.sampling.local import LocalPolicy
from winnow.study.dtype import settle_dtype
from winnow.study.gpus import visible_gpus
from winnow.study.job import Job

log = logging.getLogger(__name__)


def model_of(job: Job) -> StartedModel:
    """The pinned model with any warm start, on this machine's device and in the study's dtype."""
    pin, asked = job.pin("model"), job.settings.model
    dtype: str = asked.dtype
    if dtype == "auto":
        dtype = settle_dtype(job.input("model").parent, lambda: pick_dtype(asked))
    settled = {"name": pin.name, "revision": pin.revision, "dtype": dtype}
    start = next((file.parent for file in job.input_list("warm_start")), None)
    own = {"device": pick_device(asked), "start": start, "template": asked.template}
    model = StartedModel.model_validate(settled | own)
    if asked.device == "auto" and model.device == "cpu" and visible_gpus():
        log.warning("this machine has a GPU, but the model runs on the CPU. %s", why_no_gpu())
    job.facts["model"] = model.model_dump(exclude={"template"})
    return model


def adapter_of(job: Job) -> Path | None:
    return job.input("adapter").parent if "adapter" in job.inputs else None


def sampling_of(job: Job) -> SamplingSettings:
    if job.rule != "humaneval":
        return job.settings.sampling
    asked = job.settings.humaneval
    return SamplingSettings(temperature=asked.temperature, max_new_tokens=asked.max_new_tokens)


def local_policy(job: Job) -> LocalPolicy:
    return LocalPolicy.load(model_of(job), sampling_of(job), adapter_of(job))
