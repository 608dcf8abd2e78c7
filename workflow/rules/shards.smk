rule rollout_shard:
    """Play some of a rollout's worlds."""
    input:
        inputs_of("rollout_shard"),
    output:
        **plan.outputs("rollout_shard"),
    log:
        plan.log("rollout_shard"),
    benchmark:
        plan.benchmark("rollout_shard")
    conda:
        SAMPLING_ENV
    threads: model_threads("rollout")
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("rollout_shard"),
    shell:
        RUN_STAGE


rule evaluate_shard:
    """Play some of an evaluation's worlds."""
    input:
        inputs_of("evaluate_shard"),
    output:
        **plan.outputs("evaluate_shard"),
    log:
        plan.log("evaluate_shard"),
    benchmark:
        plan.benchmark("evaluate_shard")
    conda:
        SAMPLING_ENV
    threads: model_threads("evaluation")
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("evaluate_shard"),
    shell:
        RUN_STAGE
