# From every generation's files to the tables, and from the tables to the figures.


rule tables:
    """Gather every generation into tidy tables."""
    input:
        model=pin_of_study("model"),
        embedder=pin_of_study("embedder"),
        episodes=every("episodes.jsonl"),
        fleet=every("fleet.json"),
        timing=every("timing.json"),
        verification=every("verification.json"),
        replays=every("replays.json"),
        evaluation=every("evaluation.json"),
        evaluation_episodes=every("evaluation_episodes.jsonl"),
        diversity=every("diversity.json"),
        archive=every("archive.json"),
        retained=every("retention.json", RETAINED),
        training=every("training.json", RETAINED),
        steps=every("steps.json", STEPPED),
        offline=measured("offline.json", lambda own: own.offline.runs and own.offline.every),
        humaneval=measured("humaneval.json", lambda own: own.humaneval.problems and own.humaneval.every),
    output:
        generations=f"{RESULTS}/tables/generations.csv",
        niches=f"{RESULTS}/tables/niches.csv",
        points=f"{RESULTS}/tables/strategies.csv",
        basins=f"{RESULTS}/tables/basins.csv",
        buffer=f"{RESULTS}/tables/buffer.csv",
        failures=f"{RESULTS}/tables/failures.csv",
        study=f"{RESULTS}/tables/study.json",
        summary=f"{RESULTS}/summary.txt",
        provenance=f"{RESULTS}/provenance/tables.json",
    log:
        f"{LOGS}/tables.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=3,
        study=without_url_paths(study.model_dump()),
        lineages=list(study.lineages),
        folders=tree.folders(),
    shell:
        RUN_STAGE


rule rl_tables:
    """Gather the strategy counts, the search and the steps of objectives into tables."""
    input:
        tallies=every("tallies.json"),
        transfer=measured("transfer.json", lambda own: own.benchmarks and own.generations),
        steps=every("steps.json", STEPPED),
        searched=archives("searched"),
        sampled=archives("sampled"),
    output:
        measures=f"{RESULTS}/tables/measures.csv",
        growth=f"{RESULTS}/tables/search.csv",
        steps=f"{RESULTS}/tables/steps.csv",
        left_out=f"{RESULTS}/tables/left_out.csv",
        provenance=f"{RESULTS}/provenance/rl_tables.json",
    log:
        f"{LOGS}/rl_tables.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=2,
        seeds=study.seeds,
        lineages=list(study.lineages),
        generations=study.generations,
        folders=tree.folders(),
    shell:
        RUN_STAGE


rule figures:
    """Draw the figures from the tables."""
    input:
        generations=f"{RESULTS}/tables/generations.csv",
        niches=f"{RESULTS}/tables/niches.csv",
        points=f"{RESULTS}/tables/strategies.csv",
        basins=f"{RESULTS}/tables/basins.csv",
        study=f"{RESULTS}/tables/study.json",
        buffer=[] if study.on_policy else f"{RESULTS}/tables/buffer.csv",
        measures=f"{RESULTS}/tables/measures.csv" if study.on_policy else [],
        growth=f"{RESULTS}/tables/search.csv" if study.on_policy else [],
    output:
        pictures=[report(f"{RESULTS}/figures/{name}.png", category="Figures", labels={"figure": name}) for name in FIGURES],
        pdfs=expand(f"{RESULTS}/figures/{{name}}.pdf", name=FIGURES),
        numbers=expand(f"{RESULTS}/figures/{{name}}.csv", name=FIGURES),
        provenance=f"{RESULTS}/provenance/figures.json",
    log:
        f"{LOGS}/figures.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        gpu=0,
    params:
        version=2,
    shell:
        RUN_STAGE


rule report:
    """Write one HTML file with the verdict on each lineage."""
    input:
        diversity=every("diversity.json"),
        strategies=every("strategies.jsonl"),
        evaluation_episodes=every("evaluation_episodes.jsonl"),
        retained=every("retention.json", RETAINED),
    output:
        report=f"{RESULTS}/report.html",
        provenance=f"{RESULTS}/provenance/report.json",
    log:
        f"{LOGS}/report.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000),
        gpu=0,
    params:
        version=2,
        name=study.name,
        warm_start=only(study.warm_start, "steps"),
        warm_starts=other_warm_starts(),
        seeds=study.seeds,
        lineages=list(study.lineages),
        generations=study.generations,
        folders=tree.folders(),
    shell:
        RUN_STAGE


rule snapshot:
    """Track every episode, export and adapter with DVC, once all that the tables read is made."""
    input:
        # The jobs that write evaluation.json and fleet.json write their episodes too.
        [file for file in rules.tables.input if not file.endswith("episodes.jsonl")],
        rules.rl_tables.input if study.on_policy else [],
    output:
        pointer=f"{RESULTS}/runs.dvc",
        provenance=f"{RESULTS}/provenance/snapshot.json",
    log:
        f"{LOGS}/snapshot.log",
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
