rule tables:
    """Gather every generation into tidy tables."""
    input:
        inputs_of("tables"),
    output:
        **plan.outputs("tables"),
    log:
        plan.log("tables"),
    benchmark:
        plan.benchmark("tables")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("tables"),
    shell:
        RUN_STAGE


rule figures:
    """Draw the figures from the tables."""
    input:
        inputs_of("figures"),
    output:
        **plan.outputs("figures"),
    log:
        plan.log("figures"),
    benchmark:
        plan.benchmark("figures")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("figures"),
    shell:
        RUN_STAGE


rule report:
    """Write the report: one HTML file with the verdict on each lineage."""
    input:
        inputs_of("report"),
    output:
        **plan.outputs("report"),
    log:
        plan.log("report"),
    benchmark:
        plan.benchmark("report")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000),
        gpu=0,
    params:
        job=job_of("report"),
    shell:
        RUN_STAGE


rule snapshot:
    """Track every export and adapter with DVC."""
    input:
        inputs_of("snapshot"),
    output:
        **plan.outputs("snapshot"),
    log:
        plan.log("snapshot"),
    benchmark:
        plan.benchmark("snapshot")
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        job=job_of("snapshot"),
    shell:
        RUN_STAGE
