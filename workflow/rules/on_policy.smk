rule warm_start:
    """Train the first generation on the training tasks' solutions."""
    input:
        inputs_of("warm_start"),
    output:
        **plan.outputs("warm_start"),
    log:
        plan.log("warm_start"),
    benchmark:
        plan.benchmark("warm_start")
    conda:
        "../../envs/model.yaml"
    threads: MOST_THREADS
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("warm_start"),
    shell:
        RUN_STAGE


rule preserve:
    """Find the training tasks that the first generation solves, for dph_f."""
    input:
        inputs_of("preserve"),
    output:
        **plan.outputs("preserve"),
    log:
        plan.log("preserve"),
    benchmark:
        plan.benchmark("preserve")
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("preserve"),
    shell:
        RUN_STAGE


rule train_rl:
    """Take a lineage's on-policy steps from one checkpoint to the next."""
    input:
        inputs_of("train_rl"),
    output:
        **plan.outputs("train_rl"),
    log:
        plan.log("train_rl"),
    benchmark:
        plan.benchmark("train_rl")
    conda:
        "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("train_rl"),
    shell:
        RUN_STAGE


rule tally:
    """Count the correct strategies at each unseen task."""
    input:
        inputs_of("tally"),
    output:
        **plan.outputs("tally"),
    log:
        plan.log("tally"),
    benchmark:
        plan.benchmark("tally")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("tally"),
    shell:
        RUN_STAGE


rule transfer:
    """Score the model on the held-out benchmarks."""
    input:
        inputs_of("transfer"),
    output:
        **plan.outputs("transfer"),
    log:
        plan.log("transfer"),
    benchmark:
        plan.benchmark("transfer")
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("transfer"),
    shell:
        RUN_STAGE


rule rl_tables:
    """Gather the measures of diversity, the search and the steps into tables."""
    input:
        inputs_of("rl_tables"),
    output:
        **plan.outputs("rl_tables"),
    log:
        plan.log("rl_tables"),
    benchmark:
        plan.benchmark("rl_tables")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("rl_tables"),
    shell:
        RUN_STAGE
