# The measures of each generation: evaluate -> embed -> diversity, which gives the verdict.


rule evaluate:
    """Score the model on unseen worlds and on the held-out probe."""
    input:
        unpack(adapter_of_generation),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
        journals=shards("evaluate.journal", study.evaluation.shards),
    output:
        evaluation=f"{GENERATION}/evaluation.json",
        evaluation_episodes=f"{GENERATION}/evaluation_episodes.jsonl",
        provenance=f"{GENERATION}/provenance/evaluate.json",
    log:
        f"{GENERATION_LOGS}/evaluate.log",
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        server=without_connection(study.server),
        agent=study.agent,
        sandbox=study.sandbox,
        world=study.world,
        evaluation=study.evaluation,
    shell:
        RUN_STAGE


rule embed:
    """Summarise every episode as a strategy, and embed the summaries."""
    input:
        embedder=f"{RUNS}/embedder.json",
        episodes=f"{GENERATION}/episodes.jsonl",
        verification=f"{GENERATION}/verification.json",
        evaluation_episodes=f"{GENERATION}/evaluation_episodes.jsonl",
    output:
        strategies=f"{GENERATION}/strategies.jsonl",
        embeddings=f"{GENERATION}/embeddings.npz",
        provenance=f"{GENERATION}/provenance/embed.json",
    log:
        f"{GENERATION_LOGS}/embed.log",
    conda:
        "../../envs/model.yaml"
    threads: 1
    resources:
        mem_mb=memory(1500),
        gpu=0,
    params:
        version=1,
        summariser=without_connection(study.summariser),
    shell:
        RUN_STAGE


rule fit_projection:
    """Fit a seed's PCA on its first generation."""
    input:
        strategies=first("strategies.jsonl"),
        embeddings=first("embeddings.npz"),
    output:
        projection=f"{SEED}/projection.npz",
        provenance=f"{SEED}/provenance/fit_projection.json",
    log:
        f"{SEED_LOGS}/fit_projection.log",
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


rule diversity:
    """Measure variance and clusters, and give the verdict so far."""
    input:
        strategies=so_far("strategies.jsonl"),
        embeddings=so_far("embeddings.npz"),
        evaluation=so_far("evaluation.json"),
        projection=f"{SEED}/projection.npz",
    output:
        diversity=f"{GENERATION}/diversity.json",
        standing=f"{GENERATION}/standing.json",
        provenance=f"{GENERATION}/provenance/diversity.json",
    log:
        f"{GENERATION_LOGS}/diversity.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        diversity=study.diversity,
        loop="rl" if study.on_policy else "rejection",
    shell:
        RUN_STAGE
