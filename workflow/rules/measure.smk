# The measures of each generation: evaluate -> embed -> diversity, which gives the verdict.


rule evaluate:
    """Score the model on unseen worlds and on the held-out probe."""
    input:
        unpack(adapter_of_generation),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
        journals=shards("evaluate.journal", "evaluation"),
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
        evaluation=setting("evaluation"),
    shell:
        RUN_STAGE


rule embed:
    """Summarise every episode as a strategy, and embed the summaries."""
    input:
        embedder=prepared("embedder"),
        episodes=current("episodes.jsonl"),
        verification=current("verification.json"),
        evaluation_episodes=current("evaluation_episodes.jsonl"),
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
        version=2,
        summariser=endpoint("summariser"),
    shell:
        RUN_STAGE


rule fit_projection:
    """Fit a seed's PCA on its first generation."""
    input:
        strategies=first("strategies.jsonl"),
        embeddings=first("embeddings.npz"),
    output:
        projection=f"{SEED}/projection{{variant}}.npz",
        provenance=f"{SEED}/provenance/fit_projection{{variant}}.json",
    log:
        f"{SEED_LOGS}/fit_projection{{variant}}.log",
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
        projection=prepared("projection", generation=1),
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
        version=2,
        diversity=setting("diversity"),
        evaluation=setting("evaluation", "k"),
        loop="rl" if study.on_policy else "rejection",
    shell:
        RUN_STAGE
