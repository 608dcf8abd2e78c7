# What all generations of a study, or of a seed, start from.


rule pin_model:
    """Download the base model, and fix its revision."""
    output:
        pin=f"{RUNS}/model{{variant}}.json",
        provenance=f"{RUNS}/provenance/pin_model{{variant}}.json",
    log:
        f"{LOGS}/pin_model{{variant}}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        module="pin",
        model=setting("model", "name", "revision"),
    shell:
        RUN_STAGE


rule pin_embedder:
    """Download the embedder, and fix its revision."""
    output:
        pin=f"{RUNS}/embedder{{variant}}.json",
        provenance=f"{RUNS}/provenance/pin_embedder{{variant}}.json",
    log:
        f"{LOGS}/pin_embedder{{variant}}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        module="pin",
        embedder=setting("embedder", "name", "revision"),
    shell:
        RUN_STAGE


rule warm_start:
    """Train a supervised start, on the replies that the world demonstrates."""
    input:
        model=prepared("model"),
    output:
        adapter=f"{SEED}/warm_start{{variant}}/adapter_model.safetensors",
        adapter_config=f"{SEED}/warm_start{{variant}}/adapter_config.json",
        training=f"{SEED}/warm_start{{variant}}.json",
        provenance=f"{SEED}/provenance/warm_start{{variant}}.json",
    log:
        f"{SEED_LOGS}/warm_start{{variant}}.log",
    conda:
        "../../envs/model.yaml"
    threads: MOST_THREADS
    resources:
        mem_mb=memory(3000, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=setting("model", "device", "dtype", "template"),
        warm_start=of_warm_start("warm_start"),
        training=of_warm_start("training"),
        rl=of_warm_start("rl"),
        sandbox=setting("sandbox"),
        world=of_warm_start("world"),
    shell:
        RUN_STAGE


rule rehearse:
    """Gather answers to general prompts, which are mixed into each training set."""
    input:
        unpack(adapter_of_start),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
    output:
        rehearsal=f"{SEED}/rehearsal{{variant}}.jsonl",
        provenance=f"{SEED}/provenance/rehearse{{variant}}.json",
    log:
        f"{SEED_LOGS}/rehearse{{variant}}.log",
    conda:
        "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(2500, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=setting("model", "device", "dtype", "template"),
        sampling=setting("sampling"),
        rehearsal=setting_without("rehearsal", "share"),
        training=lambda wildcards: rehearsal_training(settings_at(wildcards)),
    shell:
        RUN_STAGE
