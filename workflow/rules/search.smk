rule pin_labeler:
    """Fetch the search's labeler, and fix its revision."""
    input:
        inputs_of("pin_labeler"),
    output:
        **plan.outputs("pin_labeler"),
    log:
        plan.log("pin_labeler"),
    benchmark:
        plan.benchmark("pin_labeler")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("pin_labeler"),
    shell:
        RUN_STAGE


rule search:
    """Fill an archive by MAP-Elites, with the frozen first generation."""
    input:
        inputs_of("search"),
    output:
        **plan.outputs("search"),
    log:
        plan.log("search"),
    benchmark:
        plan.benchmark("search")
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(4000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("search"),
    shell:
        RUN_STAGE


rule sample_archive:
    """Fill an archive with plain samples, at the search's budget."""
    input:
        inputs_of("sample_archive"),
    output:
        **plan.outputs("sample_archive"),
    log:
        plan.log("sample_archive"),
    benchmark:
        plan.benchmark("sample_archive")
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(4000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        job=job_of("sample_archive"),
    shell:
        RUN_STAGE
