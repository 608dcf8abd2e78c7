from snakemake.utils import min_version

min_version("9.27")


# Snakemake would merge another config into the default, so the default loads only without one.
if not workflow.configfiles:

    configfile: "config/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"


# They may need the network, which a cluster's nodes often lack.
localrules:
    pin_model,
    pin_embedder,
    pin_labeler,


rule all:
    input:
        f"{RESULTS}/provenance/figures.json",
        f"{RESULTS}/report.html",
        f"{RESULTS}/runs.dvc",


include: "workflow/rules/prepare.smk"
include: "workflow/rules/loop.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/shards.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/history.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/on_policy.smk"
include: "workflow/rules/results.smk"


for each_rule in workflow.rules:
    if "seed" in each_rule.wildcard_names:
        each_rule.priority = earlier_first


onstart:
    announce_jobs(workflow.dag)
    if workflow.local_exec:
        allow_forks()


onsuccess:
    stop_forks()
    print_summary()


onerror:
    stop_forks()
    print_errors()
