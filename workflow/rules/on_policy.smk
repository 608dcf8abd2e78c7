# A study of objectives. train_rl takes the place of retain and train_lora in the loop.


rule preserve:
    """Find the training tasks that the first generation solves, for dph_f."""
    input:
        unpack(adapter_of_start),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
    output:
        surveyed=f"{SEED}/surveyed{{variant}}.jsonl",
        provenance=f"{SEED}/provenance/preserve{{variant}}.json",
    log:
        f"{SEED_LOGS}/preserve{{variant}}.log",
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=setting("model", "device", "dtype", "template"),
        sampling=setting("sampling"),
        server=endpoint("server"),
        agent=setting("agent"),
        sandbox=setting("sandbox"),
        world=setting("world"),
        rl=setting("rl", "questions", "attempts"),
    shell:
        RUN_STAGE


rule train_rl:
    """Take a lineage's on-policy steps from one checkpoint to the next."""
    input:
        unpack(adapter_of_previous_generation),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
        optimiser=previous("optimiser.pt", since=2),
        searched=if_objective("searched", kind="elite_replay", archive="searched"),
        sampled=if_objective("sampled", kind="elite_replay", archive="sampled"),
        surveyed=if_objective("surveyed", kind="dph_f"),
        embedder=if_objective("embedder", kind="setpo"),
    output:
        checkpoint=f"{GENERATION}/checkpoint/{PEFT_PREFIX}model.safetensors",
        checkpoint_config=f"{GENERATION}/checkpoint/{PEFT_PREFIX}config.json",
        optimiser=f"{GENERATION}/optimiser.pt",
        steps=f"{GENERATION}/steps.json",
        provenance=f"{GENERATION}/provenance/train_rl.json",
    log:
        f"{GENERATION_LOGS}/train_rl.log",
    conda:
        SAMPLING_ENV if TRAINS_WITH_A_SERVER else "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=setting("model", "device", "dtype", "template"),
        sampling=setting("sampling"),
        agent=setting("agent"),
        sandbox=setting("sandbox"),
        world=setting("world"),
        rl=setting("rl"),
        server=server_of_training,
        objective=of_lineage(tree.objective),
        training=setting("training", *RL_TRAINING),
    shell:
        RUN_STAGE


rule tally:
    """Count the correct strategies at each unseen task."""
    input:
        evaluation_episodes=current("evaluation_episodes.jsonl"),
    output:
        tallies=f"{GENERATION}/tallies.json",
        provenance=f"{GENERATION}/provenance/tally.json",
    log:
        f"{GENERATION_LOGS}/tally.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        sandbox=setting("sandbox"),
        world=setting("world"),
    shell:
        RUN_STAGE


rule transfer:
    """Score the model on the held-out benchmarks."""
    input:
        unpack(adapter_of_generation),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
    output:
        transfer=f"{GENERATION}/transfer.json",
        transfer_episodes=f"{GENERATION}/transfer_episodes.jsonl",
        provenance=f"{GENERATION}/provenance/transfer.json",
    log:
        f"{GENERATION_LOGS}/transfer.log",
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=setting("model", "device", "dtype", "template"),
        sampling=setting("sampling"),
        server=endpoint("server"),
        sandbox=setting("sandbox"),
        benchmarks=setting("benchmarks"),
    shell:
        RUN_STAGE
