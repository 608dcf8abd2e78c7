rule retain:
    """Pick a generation's training set from its lineage's exports."""
    input:
        inputs_of("retain"),
    output:
        **plan.outputs("retain"),
    log:
        plan.log("retain"),
    benchmark:
        plan.benchmark("retain")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("retain"),
    shell:
        RUN_STAGE


rule train_lora:
    """Train a fresh adapter on the frozen base."""
    input:
        inputs_of("train_lora"),
    output:
        **plan.outputs("train_lora"),
    log:
        plan.log("train_lora"),
    benchmark:
        plan.benchmark("train_lora")
    conda:
        "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("train_lora"),
    shell:
        RUN_STAGE


rule rollout:
    """Act in the worlds that the lineage left behind."""
    input:
        inputs_of("rollout"),
    output:
        **plan.outputs("rollout"),
    log:
        plan.log("rollout"),
    benchmark:
        plan.benchmark("rollout")
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("rollout"),
    shell:
        RUN_STAGE


rule verify:
    """Replay each claimed success, and export those that hold."""
    input:
        inputs_of("verify"),
    output:
        **plan.outputs("verify"),
    log:
        plan.log("verify"),
    benchmark:
        plan.benchmark("verify")
    conda:
        "../../envs/analysis.yaml"
    threads: REPLAY_THREADS
    resources:
        mem_mb=memory(1000),
        gpu=0,
    params:
        job=job_of("verify"),
    shell:
        RUN_STAGE
