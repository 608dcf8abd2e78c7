# What all generations of a study, or of a seed, start from.


rule pin_model:
    """Download the base model, and fix its revision."""
    output:
        pin=f"{RUNS}/model.json",
        provenance=f"{RUNS}/provenance/pin_model.json",
    log:
        f"{LOGS}/pin_model.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        module="pin",
        model=only(study.model, "name", "revision"),
    shell:
        RUN_STAGE


rule pin_embedder:
    """Download the embedder, and fix its revision."""
    output:
        pin=f"{RUNS}/embedder.json",
        provenance=f"{RUNS}/provenance/pin_embedder.json",
    log:
        f"{LOGS}/pin_embedder.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        module="pin",
        embedder=only(study.embedder, "name", "revision"),
    shell:
        RUN_STAGE


rule warm_start:
    """Train a supervised start, on the replies that the world demonstrates."""
    input:
        model=f"{RUNS}/model.json",
    output:
        adapter=f"{SEED}/warm_start/adapter_model.safetensors",
        adapter_config=f"{SEED}/warm_start/adapter_config.json",
        training=f"{SEED}/warm_start.json",
        provenance=f"{SEED}/provenance/warm_start.json",
    log:
        f"{SEED_LOGS}/warm_start.log",
    conda:
        "../../envs/model.yaml"
    threads: MOST_THREADS
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        warm_start=study.warm_start if study.warm_start.steps else {},
        training=without(study.training, "steps", "epochs") if study.rl.warm_start else {},
        rl=only(study.rl, "questions", "warm_start") if study.rl.warm_start else {},
        sandbox=study.sandbox,
        world=world_of_warm_start(),
    shell:
        RUN_STAGE


rule rehearse:
    """Gather answers to general prompts, which are mixed into each training set."""
    input:
        unpack(adapter_of_start),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
    output:
        rehearsal=f"{SEED}/rehearsal.jsonl",
        provenance=f"{SEED}/provenance/rehearse.json",
    log:
        f"{SEED_LOGS}/rehearse.log",
    conda:
        "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        rehearsal=without(study.rehearsal, "share"),
        training=only(study.training, "pack_tokens") if REHEARSES_ANSWERS else {},
    shell:
        RUN_STAGE
