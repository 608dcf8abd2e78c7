STUDY ?= quick
CORES ?= all
CONFIG = config/$(if $(filter quick,$(STUDY)),config,$(STUDY)).yaml
PYTEST = OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive .venv/bin/pytest -n 2 --dist loadfile --no-loadscope-reorder
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: study test test-all lint setup sandbox bench bench-overhead bench-generation bench-scale test-faults test-slurm calibrate bench-real-runs bench-diagnose bench-coreset bench-intervals reference claims images schema versions lock

study: $(CONFIG) sandbox ## Run a study: make study STUDY=smoke
	.venv/bin/winnow run --config $(CONFIG) $(if $(filter all,$(CORES)),,--cores $(CORES))

test: sandbox ## Run the tests, in two processes
	$(PYTEST) -m "not slow"

test-all: sandbox ## With the slow ones too
	$(PYTEST)

test-faults: sandbox ## The fault tests, with 20 kills and a run with no network
	.venv/bin/pytest tests/e2e/test_faults.py

test-slurm: sandbox ## The smoke study through a one-node Slurm, as root
	WINNOW_TEST_SLURM=1 .venv/bin/pytest tests/e2e/test_slurm.py

lint: .venv/installed ## Check style, types, layers and the workflow
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/snakemake --lint

setup: .venv/installed ## Install everything, and say whether the sandbox starts
	@sh scripts/install_bubblewrap.sh
	@.venv/bin/python -m winnow.sandbox --optional

sandbox: .venv/installed
	@sh scripts/install_bubblewrap.sh
	@.venv/bin/python -m winnow.sandbox

config/%.yaml:
	@echo "error: $@ does not exist. The studies are:" config/*.yaml >&2; exit 2

# Where PYTHONDONTWRITEBYTECODE is set, as in many containers, each job would compile its imports anew.
# pip compiles on one core. compileall fails on a few files that packages keep for newer Pythons.
.venv/installed: requirements.lock pyproject.toml
	@sh scripts/make_venv.sh
	.venv/bin/pip install --quiet --no-compile --requirement requirements.lock --editable ".[study]"
	@.venv/bin/python -m compileall -qq -j 0 -x '/tests?/' .venv/lib src || true
	@touch $@

bench: study ## Time winnow beside transformers, llama.cpp, TRL and the published recipe
	.venv/bin/winnow run --config elite_replay results/elite_replay/runs/seed_0/warm_start.json
	.venv/bin/python benchmarks/run.py --config $(CONFIG)

bench-overhead: $(CONFIG) sandbox ## Run a study afresh, and time its orchestration and its sandbox
	.venv/bin/python benchmarks/overhead.py --config $(CONFIG)

bench-generation: study ## Time the same generations now and at the first release
	.venv/bin/python benchmarks/generation.py

bench-scale: .venv/installed ## Time a large dry run, and each stage at ten times the paper's rows
	.venv/bin/python benchmarks/scale.py

calibrate: .venv/installed ## Measure how often the verdict is right, on simulated runs
	.venv/bin/python benchmarks/verdict/calibration.py

bench-real-runs: .venv/installed ## Score winnow and rldoctor on ten real runs: RLDOCTOR=path/to/rldoctor
	.venv/bin/python benchmarks/verdict/real_runs.py --rldoctor $(or $(RLDOCTOR),rldoctor)

bench-diagnose: .venv/installed ## Time winnow diagnose on large logs
	.venv/bin/python benchmarks/verdict/scale.py

bench-coreset: $(CONFIG) .venv/installed ## Measure how well a coreset matches the full gradient
	.venv/bin/python benchmarks/coreset.py --config $(CONFIG)

bench-intervals: .venv/installed ## Measure how often each interval covers the truth, by simulation
	.venv/bin/python benchmarks/intervals.py

reference: .venv/installed ## Pack a study's finished seeds into results/reference/, and rebuild its tables
	.venv/bin/python -m winnow.study.reference add results/$(STUDY) results/reference/$(STUDY)

claims: .venv/installed ## Judge the papers' claims on the reference tables
	.venv/bin/python -m winnow.results.claims

images: .venv/installed ## Copy the reference figures into the manual
	.venv/bin/dvc repro --quiet
	cp figures/*.png docs/images/
	cp figures/interventions/when_rules_fail.png docs/images/interventions.png

schema: .venv/installed ## After a change to a setting or a command: write their references again
	.venv/bin/python scripts/config_reference.py
	.venv/bin/python scripts/command_reference.py

versions: .venv/installed ## After a change to the code of a stage: record it as released
	.venv/bin/python scripts/record_released_code.py

lock: .venv/installed ## Record the versions that are now in .venv
	{ head -n 1 requirements.lock; .venv/bin/pip freeze --exclude-editable | sed 's/+.*//'; } > .venv/lock
	mv .venv/lock requirements.lock
