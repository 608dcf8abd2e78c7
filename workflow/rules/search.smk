# The archives that EliteReplay trains on.


rule pin_labeler:
    """Download the search's labeler, and fix its revision."""
    output:
        pin=f"{RUNS}/labeler.json",
        provenance=f"{RUNS}/provenance/pin_labeler.json",
    log:
        f"{LOGS}/pin_labeler.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        module="pin",
        labeler=only(study.labeler, "name", "revision"),
    shell:
        RUN_STAGE


rule search:
    """Fill an archive by MAP-Elites, with the frozen first generation."""
    input:
        unpack(adapter_of_start),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
        labeler=f"{RUNS}/labeler.json" if study.labeler.needs_weights else [],
    output:
        archive=f"{SEED}/searched_archive.json",
        search_episodes=f"{SEED}/search_episodes.jsonl",
        provenance=f"{SEED}/provenance/search.json",
    log:
        f"{SEED_LOGS}/search.log",
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(4000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        server=without_connection(study.server),
        agent=study.agent,
        sandbox=study.sandbox,
        world=study.world,
        labeler=without_connection(study.labeler),
        search=without(study.search, "control"),
    shell:
        RUN_STAGE


rule sample_archive:
    """Fill an archive with plain samples at the search's budget, as its control."""
    input:
        unpack(adapter_of_start),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
        labeler=f"{RUNS}/labeler.json" if study.labeler.needs_weights else [],
        searched=f"{SEED}/searched_archive.json",
        search_episodes=f"{SEED}/search_episodes.jsonl",
    output:
        archive=f"{SEED}/sampled_archive.json",
        provenance=f"{SEED}/provenance/sample_archive.json",
    log:
        f"{SEED_LOGS}/sample_archive.log",
    conda:
        SAMPLING_ENV
    threads: model_threads()
    resources:
        mem_mb=memory(4000, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        module="search",
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        server=without_connection(study.server),
        agent=study.agent,
        sandbox=study.sandbox,
        world=study.world,
        labeler=without_connection(study.labeler),
        search=without(study.search, "control"),
    shell:
        RUN_STAGE
