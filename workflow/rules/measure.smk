rule evaluate:
    """Score the model on unseen worlds and on the held-out probe."""
    input:
        inputs_of("evaluate"),
    output:
        **plan.outputs("evaluate"),
    log:
        plan.log("evaluate"),
    benchmark:
        plan.benchmark("evaluate")
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("evaluate"),
    shell:
        RUN_STAGE


rule embed:
    """Summarise and embed every attempt."""
    input:
        inputs_of("embed"),
    output:
        **plan.outputs("embed"),
    log:
        plan.log("embed"),
    benchmark:
        plan.benchmark("embed")
    conda:
        "../../envs/model.yaml"
    threads: 1
    resources:
        mem_mb=memory(1500),
        gpu=0,
    params:
        job=job_of("embed"),
    shell:
        RUN_STAGE


rule fit_projection:
    """Fit a seed's PCA on its first generation."""
    input:
        inputs_of("fit_projection"),
    output:
        **plan.outputs("fit_projection"),
    log:
        plan.log("fit_projection"),
    benchmark:
        plan.benchmark("fit_projection")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("fit_projection"),
    shell:
        RUN_STAGE


rule diversity:
    """Measure variance and clusters, and give the verdict so far."""
    input:
        inputs_of("diversity"),
    output:
        **plan.outputs("diversity"),
    log:
        plan.log("diversity"),
    benchmark:
        plan.benchmark("diversity")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("diversity"),
    shell:
        RUN_STAGE
