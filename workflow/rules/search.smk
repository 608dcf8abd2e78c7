# The archives that EliteReplay trains on.


rule pin_labeler:
    """Download the search's labeler, and fix its revision."""
    output:
        pin=f"{RUNS}/labeler{{variant}}.json",
        provenance=f"{RUNS}/provenance/pin_labeler{{variant}}.json",
    log:
        f"{LOGS}/pin_labeler{{variant}}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        module="pin",
        labeler=setting("labeler", "name", "revision"),
    shell:
        RUN_STAGE


rule search:
    """Fill an archive by MAP-Elites, with the frozen first generation."""
    input:
        unpack(adapter_of_start),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
        labeler=prepared("labeler") if study.labeler.needs_weights else [],
    output:
        archive=f"{SEED}/searched_archive{{variant}}.json",
        search_episodes=f"{SEED}/search_episodes{{variant}}.jsonl",
        provenance=f"{SEED}/provenance/search{{variant}}.json",
    log:
        f"{SEED_LOGS}/search{{variant}}.log",
    conda:
        SAMPLING_ENV
    threads: search_threads
    resources:
        mem_mb=search_memory,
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
        labeler=endpoint("labeler"),
        search=setting_without("search", "control"),
    shell:
        RUN_STAGE


rule sample_archive:
    """Fill an archive with plain samples at the search's budget, as its control."""
    input:
        unpack(adapter_of_start),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
        labeler=prepared("labeler") if study.labeler.needs_weights else [],
        searched=f"{SEED}/searched_archive{{variant}}.json",
        search_episodes=f"{SEED}/search_episodes{{variant}}.jsonl",
    output:
        archive=f"{SEED}/sampled_archive{{variant}}.json",
        provenance=f"{SEED}/provenance/sample_archive{{variant}}.json",
    log:
        f"{SEED_LOGS}/sample_archive{{variant}}.log",
    conda:
        SAMPLING_ENV
    threads: search_threads
    resources:
        mem_mb=search_memory,
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        module="search",
        model=setting("model", "device", "dtype", "template"),
        sampling=setting("sampling"),
        server=endpoint("server"),
        agent=setting("agent"),
        sandbox=setting("sandbox"),
        world=setting("world"),
        labeler=endpoint("labeler"),
        search=setting_without("search", "control"),
    shell:
        RUN_STAGE
