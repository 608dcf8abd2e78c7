rule pin_model:
    """Fetch the base model, and fix its revision."""
    input:
        inputs_of("pin_model"),
    output:
        **plan.outputs("pin_model"),
    log:
        plan.log("pin_model"),
    benchmark:
        plan.benchmark("pin_model")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("pin_model"),
    shell:
        RUN_STAGE


rule pin_embedder:
    """Fetch the embedder, and fix its revision."""
    input:
        inputs_of("pin_embedder"),
    output:
        **plan.outputs("pin_embedder"),
    log:
        plan.log("pin_embedder"),
    benchmark:
        plan.benchmark("pin_embedder")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("pin_embedder"),
    shell:
        RUN_STAGE


rule rehearse:
    """Gather answers to general prompts, for rehearsal rows."""
    input:
        inputs_of("rehearse"),
    output:
        **plan.outputs("rehearse"),
    log:
        plan.log("rehearse"),
    benchmark:
        plan.benchmark("rehearse")
    conda:
        "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("rehearse"),
    shell:
        RUN_STAGE
