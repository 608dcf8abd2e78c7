# A study of objectives. train_rl takes the place of retain and train_lora in the loop.


rule preserve:
    """Find the training tasks that the first generation solves, for dph_f."""
    input:
        unpack(adapter_of_start),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
    output:
        surveyed=f"{SEED}/surveyed.jsonl",
        provenance=f"{SEED}/provenance/preserve.json",
    log:
        f"{SEED_LOGS}/preserve.log",
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        server=without_connection(study.server),
        agent=study.agent,
        sandbox=study.sandbox,
        world=study.world,
        rl=only(study.rl, "questions", "attempts"),
    shell:
        RUN_STAGE


rule train_rl:
    """Take a lineage's on-policy steps from one checkpoint to the next."""
    input:
        unpack(adapter_of_previous_generation),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
        optimiser=previous("optimiser.pt", since=2),
        searched=if_objective(f"{SEED}/searched_archive.json", kind="elite_replay", archive="searched"),
        sampled=if_objective(f"{SEED}/sampled_archive.json", kind="elite_replay", archive="sampled"),
        surveyed=if_objective(f"{SEED}/surveyed.jsonl", kind="dph_f"),
        embedder=if_objective(f"{RUNS}/embedder.json", kind="setpo"),
    output:
        checkpoint=f"{GENERATION}/checkpoint/{PEFT_PREFIX}model.safetensors",
        checkpoint_config=f"{GENERATION}/checkpoint/{PEFT_PREFIX}config.json",
        optimiser=f"{GENERATION}/optimiser.pt",
        steps=f"{GENERATION}/steps.json",
        provenance=f"{GENERATION}/provenance/train_rl.json",
    log:
        f"{GENERATION_LOGS}/train_rl.log",
    conda:
        "../../envs/model.yaml"
    threads: model_threads()
    resources:
        mem_mb=memory(3000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        agent=study.agent,
        sandbox=study.sandbox,
        world=study.world,
        rl=study.rl,
        objective=of_lineage(tree.objective),
        training=only(study.training, "rank", "alpha", "pack_tokens", "gradient_checkpointing", "four_bit"),
    shell:
        RUN_STAGE


rule tally:
    """Count the correct strategies at each unseen task."""
    input:
        evaluation_episodes=f"{GENERATION}/evaluation_episodes.jsonl",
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
        sandbox=study.sandbox,
        world=study.world,
    shell:
        RUN_STAGE


rule transfer:
    """Score the model on the held-out benchmarks."""
    input:
        unpack(adapter_of_generation),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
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
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        server=without_connection(study.server),
        sandbox=study.sandbox,
        benchmarks=study.benchmarks,
    shell:
        RUN_STAGE
