rule offline:
    """Make a few runs of single attempts in unseen worlds."""
    input:
        inputs_of("offline"),
    output:
        **plan.outputs("offline"),
    log:
        plan.log("offline"),
    benchmark:
        plan.benchmark("offline")
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("offline"),
    shell:
        RUN_STAGE


rule humaneval:
    """Score the model on HumanEval."""
    input:
        inputs_of("humaneval"),
    output:
        **plan.outputs("humaneval"),
    log:
        plan.log("humaneval"),
    benchmark:
        plan.benchmark("humaneval")
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("humaneval"),
    shell:
        RUN_STAGE
