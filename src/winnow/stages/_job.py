"""Run one job, and record what its outputs were made from."""

import logging
from importlib import import_module

from winnow.errors import WinnowError
from winnow.plan import Job
from winnow.plan.gpus import claim_gpu
from winnow.plan.provenance import record

log = logging.getLogger("winnow")


def main(log_file: str, job_json: str) -> int:
    job = Job.from_json(job_json)
    log.setLevel(logging.INFO)
    log.propagate = False
    for handler in (logging.StreamHandler(), logging.FileHandler(log_file, "w", "utf-8")):
        handler.setFormatter(logging.Formatter(f"%(asctime)s [{job.label}] %(message)s", "%X"))
        log.addHandler(handler)
    try:
        claim_gpu()
        fingerprint = job.fingerprint()
        facts = import_module(f"winnow.stages.{job.stage}").run(job)
        record(job, fingerprint, facts or {})
        job.journal(fingerprint).unlink(missing_ok=True)
    except (WinnowError, OSError) as error:
        log.error("error: %s", error)
        return 2
    except Exception:
        log.exception("error: this is a fault in winnow or in code that the config names")
        return 1
    return 0
