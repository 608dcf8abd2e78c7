# The loop: retain -> train_lora -> rollout -> verify, and on to the next generation's retain.
# Generation 1 starts at rollout, with the base model.


rule retain:
    """Choose a generation's training set from what its lineage has exported so far."""
    input:
        export=earlier("exports/sft/rows.jsonl"),
        verification=earlier("verification.json"),
        standing=if_rule_reads("standing", earlier("standing.json")),
        archive=if_rule_reads("archive", previous("archive.json")),
        replays=if_rule_reads("replays", previous("replays.json")),
        gradients=if_rule_reads("gradients", earlier("gradients.npz")),
        rehearsal=if_rule_reads("rehearsal", prepared("rehearsal")),
    output:
        training_set=f"{GENERATION}/training_set.jsonl",
        retained=f"{GENERATION}/retention.json",
        provenance=f"{GENERATION}/provenance/retain.json",
    log:
        f"{GENERATION_LOGS}/retain.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=1,
        retention=of_lineage(tree.retention),
        guard=of_lineage(tree.guard),
        guard_since=of_lineage(tree.guard_since),
    shell:
        RUN_STAGE


rule train_lora:
    """Train a fresh adapter on the frozen base model."""
    input:
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
        training_set=current("training_set.jsonl"),
    output:
        adapter=f"{GENERATION}/adapter/adapter_model.safetensors",
        adapter_config=f"{GENERATION}/adapter/adapter_config.json",
        training=f"{GENERATION}/training.json",
        provenance=f"{GENERATION}/provenance/train_lora.json",
    log:
        f"{GENERATION_LOGS}/train_lora.log",
    conda:
        "../../envs/model.yaml"
    threads: model_threads(alone=True)
    resources:
        mem_mb=memory(3000, for_a_model=True),
        runtime=minutes,
        gpu=MODEL_GPUS,
    params:
        version=1,
        model=setting("model", "device", "dtype", "template"),
        training=of_lineage(tree.training),
    shell:
        RUN_STAGE


rule rollout:
    """Let the model act in the worlds that the previous generation left behind."""
    input:
        unpack(adapter_of_generation),
        model=prepared("model"),
        warm_start=warm_start_in_base_model,
        fleet=previous("fleet.json"),
        journals=shards("rollout.journal", "rollout"),
    output:
        episodes=f"{GENERATION}/episodes.jsonl",
        states=f"{GENERATION}/states.jsonl",
        fleet=f"{GENERATION}/fleet.json",
        timing=f"{GENERATION}/timing.json",
        provenance=f"{GENERATION}/provenance/rollout.json",
    log:
        f"{GENERATION_LOGS}/rollout.log",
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
        rollout=rollout_of_generation,
    shell:
        RUN_STAGE


rule verify:
    """Run each claimed success again in a fresh sandbox, and export those that hold."""
    input:
        episodes=current("episodes.jsonl"),
        states=current("states.jsonl"),
    output:
        export=f"{GENERATION}/exports/sft/rows.jsonl",
        verification=f"{GENERATION}/verification.json",
        provenance=f"{GENERATION}/provenance/verify.json",
    log:
        f"{GENERATION_LOGS}/verify.log",
    conda:
        "../../envs/analysis.yaml"
    threads: SANDBOX_THREADS
    resources:
        mem_mb=memory(1000),
        gpu=0,
    params:
        version=1,
        sandbox=setting("sandbox"),
        world=setting("world"),
    shell:
        RUN_STAGE
