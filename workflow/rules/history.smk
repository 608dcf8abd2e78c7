rule replay:
    """Try the lineage's successes so far in the worlds as they are now."""
    input:
        inputs_of("replay"),
    output:
        **plan.outputs("replay"),
    log:
        plan.log("replay"),
    benchmark:
        plan.benchmark("replay")
    conda:
        "../../envs/analysis.yaml"
    threads: REPLAY_THREADS
    resources:
        mem_mb=memory(1000),
        gpu=0,
    params:
        job=job_of("replay"),
    shell:
        RUN_STAGE


rule archive:
    """Keep the best episode of each cell."""
    input:
        inputs_of("archive"),
    output:
        **plan.outputs("archive"),
    log:
        plan.log("archive"),
    benchmark:
        plan.benchmark("archive")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("archive"),
    shell:
        RUN_STAGE


rule gradients:
    """Project the gradient of each success, for a coreset."""
    input:
        inputs_of("gradients"),
    output:
        **plan.outputs("gradients"),
    log:
        plan.log("gradients"),
    benchmark:
        plan.benchmark("gradients")
    conda:
        "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("gradients"),
    shell:
        RUN_STAGE
