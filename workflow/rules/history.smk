# What a retention rule may read of earlier generations, besides their exports.


rule replay:
    """Try the lineage's successes so far in the worlds as they are now, to measure drift."""
    input:
        episodes=so_far("episodes.jsonl"),
        states=so_far("states.jsonl"),
        export=so_far("exports/sft/rows.jsonl"),
        fleet=current("fleet.json"),
        replays=previous("replays.json"),
    output:
        replays=f"{GENERATION}/replays.json",
        provenance=f"{GENERATION}/provenance/replay.json",
    log:
        f"{GENERATION_LOGS}/replay.log",
    conda:
        "../../envs/analysis.yaml"
    threads: SANDBOX_THREADS
    resources:
        mem_mb=memory(1000),
        gpu=0,
    params:
        version=1,
        sandbox=setting("sandbox"),
        world=setting("world"),
    shell:
        RUN_STAGE


rule archive:
    """Keep the best episode of each cell of the strategy map."""
    input:
        export=current("exports/sft/rows.jsonl"),
        strategies=current("strategies.jsonl"),
        diversity=current("diversity.json"),
        archive=previous("archive.json"),
    output:
        archive=f"{GENERATION}/archive.json",
        provenance=f"{GENERATION}/provenance/archive.json",
    log:
        f"{GENERATION_LOGS}/archive.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
    shell:
        RUN_STAGE


rule gradients:
    """Project the gradient of each success, for a coreset."""
    input:
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
        export=current("exports/sft/rows.jsonl"),
        first_export=first("exports/sft/rows.jsonl"),
    output:
        gradients=f"{GENERATION}/gradients.npz",
        provenance=f"{GENERATION}/provenance/gradients.json",
    log:
        f"{GENERATION_LOGS}/gradients.log",
    conda:
        "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=setting("model", "device", "dtype", "template"),
        training=setting("training"),
    shell:
        RUN_STAGE
