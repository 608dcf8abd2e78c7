# The retention paper's own measures, in a study that asks for them.


rule offline:
    """Make a few runs of single attempts in unseen worlds."""
    input:
        unpack(adapter_of_generation),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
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
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        server=without_connection(study.server),
        agent=study.agent,
        sandbox=study.sandbox,
        world=study.world,
        offline=without(study.offline, "every"),
    shell:
        RUN_STAGE


rule humaneval:
    """Score the model on HumanEval."""
    input:
        unpack(adapter_of_generation),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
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
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=only(study.model, "device", "dtype", "template"),
        server=without_connection(study.server),
        sandbox=study.sandbox,
        humaneval=without(study.humaneval, "every"),
    shell:
        RUN_STAGE
