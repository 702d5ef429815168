# Each target sets up what it needs. Run `make` alone for the list.

PYTHON ?= python3
STUDY ?= trend_detection
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
BENCH := .venv-bench/$(SCRIPTS)
INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: help study test lint bench validate gallery reference lock test-oldest

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile

study: .venv/.runtime ## Run a study: STUDY=name [REPLICATES=N] [JOBS=N] [SET="n=60,120 sigma=1"] [SEED=N]
	@$(BIN)/simstudy run "$(STUDY)" $(if $(REPLICATES),--replicates "$(REPLICATES)") $(if $(JOBS),--jobs "$(JOBS)") \
		$(foreach axis,$(SET),--set '$(subst ','\'',$(axis))') $(if $(SEED),--seed "$(SEED)")

test: .venv/.dev ## Run the tests
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.dev ## Check style, types and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv-bench/.peers ## Time simstudy beside its peers: [PARTS="ets arima"]
	$(BENCH)/python -m benchmarks speed $(PARTS)

validate: .venv/.dev ## Run the long checks against R, M3 and published tables: [PARTS=...]
	$(BIN)/python -m benchmarks accuracy $(PARTS)

gallery: .venv/.runtime ## Run the shipped studies and copy them to docs/gallery: [STUDIES="a b"]
	$(BIN)/python scripts/gallery.py $(STUDIES)

reference: .venv/.runtime ## Write docs/reference.md from the docstrings
	$(BIN)/python scripts/reference.py

lock: ## Pin the requirements again (needs uv)
	$(LOCK) -o requirements.txt
	$(LOCK) -o requirements-dev.txt -c requirements.txt --group dev --extra dask
	$(LOCK) -o benchmarks/requirements.txt --group bench

test-oldest: ## Run the tests on the lower bound of every dependency (needs uv)
	uv venv --quiet --clear --python 3.11 .venv-oldest
	$(LOCK) -o .venv-oldest/oldest.txt --extra dask --resolution lowest-direct
	uv pip install --quiet --python .venv-oldest -r .venv-oldest/oldest.txt --group dev -e .
	.venv-oldest/$(SCRIPTS)/pytest -q -n auto --maxprocesses 4 --dist worksteal

LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

.venv/.runtime: requirements.txt pyproject.toml
	@echo "Setting up .venv..."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python $(INSTALL) -r requirements.txt -e .
	@$(BIN)/python -m compileall -q simstudy
	@touch $@

.venv/.dev: .venv/.runtime requirements-dev.txt
	@$(BIN)/python $(INSTALL) -r requirements-dev.txt
	@touch $@

# The peers hold pandas back, so they get an environment of their own.
.venv-bench/.peers: benchmarks/requirements.txt pyproject.toml
	@$(PYTHON) -m venv .venv-bench
	@$(BENCH)/python $(INSTALL) -r benchmarks/requirements.txt -e .
	@touch $@
