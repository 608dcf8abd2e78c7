# Parts of a rollout or an evaluation, which run side by side. The whole job reads their journals.


rule rollout_shard:
    """Play some of a rollout's worlds."""
    input:
        unpack(adapter_of_generation),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
        fleet=previous("fleet.json"),
    output:
        journal=f"{SHARD}/rollout.journal",
        provenance=f"{SHARD}/provenance/rollout_shard.json",
    log:
        f"{GENERATION_LOGS}/shard_{{shard}}/rollout_shard.log",
    conda:
        SAMPLING_ENV
    threads: model_threads(study.rollout.shards)
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        module="rollout",
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        server=without_connection(study.server),
        agent=study.agent,
        sandbox=study.sandbox,
        world=study.world,
        rollout=rollout_of_generation,
    shell:
        RUN_STAGE


rule evaluate_shard:
    """Play some of an evaluation's worlds."""
    input:
        unpack(adapter_of_generation),
        model=f"{RUNS}/model.json",
        warm_start=WARM_START,
    output:
        journal=f"{SHARD}/evaluate.journal",
        provenance=f"{SHARD}/provenance/evaluate_shard.json",
    log:
        f"{GENERATION_LOGS}/shard_{{shard}}/evaluate_shard.log",
    conda:
        SAMPLING_ENV
    threads: model_threads(study.evaluation.shards)
    resources:
        mem_mb=memory(2500, for_a_model=True),
        gpu=MODEL_GPUS,
    params:
        version=1,
        module="evaluate",
        model=only(study.model, "device", "dtype", "template"),
        sampling=study.sampling,
        server=without_connection(study.server),
        agent=study.agent,
        sandbox=study.sandbox,
        world=study.world,
        evaluation=study.evaluation,
    shell:
        RUN_STAGE
