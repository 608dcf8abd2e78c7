"""Running a study. The rules in `workflow/rules/` plan it, and the modules of `stages` compute it.

The Snakefile imports the other modules, except `doctor`, `trial` and `dvc`, so they may need
nothing that Snakemake does not itself install.
"""
