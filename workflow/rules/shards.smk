# Parts of a rollout or an evaluation, which run side by side. The whole job reads their journals.


rule rollout_shard:
    """Play some of a rollout's worlds."""
    input:
        unpack(adapter_of_generation),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
        fleet=previous("fleet.json"),
    output:
        journal=f"{SHARD}/rollout.journal",
        provenance=f"{SHARD}/provenance/rollout_shard.json",
    log:
        f"{GENERATION_LOGS}/shard_{{shard}}/rollout_shard.log",
    conda:
        SAMPLING_ENV
    threads: model_threads(shards_of="rollout")
    resources:
        mem_mb=memory(2500, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        module="rollout",
        model=setting("model", "device", "dtype", "template"),
        sampling=setting("sampling"),
        server=endpoint("server"),
        agent=setting("agent"),
        sandbox=setting("sandbox"),
        world=setting("world"),
        rollout=rollout_of_generation,
    shell:
        RUN_STAGE


rule evaluate_shard:
    """Play some of an evaluation's worlds."""
    input:
        unpack(adapter_of_generation),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
    output:
        journal=f"{SHARD}/evaluate.journal",
        provenance=f"{SHARD}/provenance/evaluate_shard.json",
    log:
        f"{GENERATION_LOGS}/shard_{{shard}}/evaluate_shard.log",
    conda:
        SAMPLING_ENV
    threads: model_threads(shards_of="evaluation")
    resources:
        mem_mb=memory(2500, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        module="evaluate",
        model=setting("model", "device", "dtype", "template"),
        sampling=setting("sampling"),
        server=endpoint("server"),
        agent=setting("agent"),
        sandbox=setting("sandbox"),
        world=setting("world"),
        evaluation=setting("evaluation"),
    shell:
        RUN_STAGE
