# The retention paper's own measures, in a study that asks for them.


rule offline:
    """Make a few runs of single attempts in unseen worlds."""
    input:
        unpack(adapter_of_generation),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
    output:
        offline=f"{GENERATION}/offline.json",
        offline_episodes=f"{GENERATION}/offline_episodes.jsonl",
        provenance=f"{GENERATION}/provenance/offline.json",
    log:
        f"{GENERATION_LOGS}/offline.log",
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
        offline=setting_without("offline", "every"),
    shell:
        RUN_STAGE


rule humaneval:
    """Score the model on HumanEval."""
    input:
        unpack(adapter_of_generation),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
    output:
        humaneval=f"{GENERATION}/humaneval.json",
        provenance=f"{GENERATION}/provenance/humaneval.json",
    log:
        f"{GENERATION_LOGS}/humaneval.log",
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
        server=endpoint("server"),
        sandbox=setting("sandbox"),
        humaneval=setting_without("humaneval", "every"),
    shell:
        RUN_STAGE
