# Each target sets up what it needs. Run `make` alone for the list.

PYTHON ?= python3
STUDY ?= trend_detection
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
BENCH := .venv-bench/$(SCRIPTS)
INSTALL := -m pip install --quiet --disable-pip-version-check
SPREAD := -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: help study test lint bench validate gallery reference lock test-oldest
.PHONY: digest test-platforms test-avx2 test-no-fma test-arm test-windows

help:
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile

study: .venv/.runtime ## Run a study: STUDY=name [REPLICATES=N] [JOBS=N] [SET="n=60,120 sigma=1"] [SEED=N]
	@$(BIN)/simstudy run "$(STUDY)" $(if $(REPLICATES),--replicates "$(REPLICATES)") $(if $(JOBS),--jobs "$(JOBS)") \
		$(foreach axis,$(SET),--set '$(subst ','\'',$(axis))') $(if $(SEED),--seed "$(SEED)")

test: .venv/.dev ## Run the tests
	$(BIN)/pytest $(SPREAD)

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
	.venv-oldest/$(SCRIPTS)/pytest $(SPREAD)

digest: .venv/.dev ## Write the digest of the built-ins' outputs again, and list what has moved
	$(BIN)/python -m tests.machines.digest

test-platforms: ## Run the next four, even if one fails (needs x86 Debian and micromamba)
	$(MAKE) --keep-going test-avx2 test-no-fma test-arm test-windows

# An imitation changes what Numba compiles for, and the code that OpenBLAS, NumPy and glibc pick.
test-avx2: .venv/.dev ## Check the digest on an imitated x86 processor with 128-bit vectors
	NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=+avx2,+fma,+prefer-128-bit \
	OPENBLAS_CORETYPE=Haswell NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR" \
	GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F $(BIN)/pytest $(SPREAD) tests/machines

test-no-fma: .venv/.dev ## Check the digest on an imitated x86 processor without AVX or FMA
	NUMBA_CPU_NAME=x86-64-v2 NUMBA_CPU_FEATURES= \
	OPENBLAS_CORETYPE=Nehalem NPY_DISABLE_CPU_FEATURES="X86_V3 X86_V4 AVX512_ICL AVX512_SPR" \
	GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX2,-FMA,-FMA4 $(BIN)/pytest $(SPREAD) tests/machines

test-arm: .venv-arm/.ready ## Check the digest on 64-bit ARM, under QEMU
	.venv-arm/python -m pytest -q tests/machines \
		-p tests.machines.cross_compiling --host-python=$(BIN)/python

test-windows: .venv-windows/.ready ## Test the digest, the runner and the commands under Wine
	.venv-windows/python -m pytest -q tests/machines tests/cli tests/runner tests/series/test_commands.py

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

.venv-%/.ready: scripts/set_up_platform.sh requirements.txt requirements-dev.txt | .venv/.runtime
	scripts/set_up_platform.sh $*

# The peers hold pandas back, so they get an environment of their own.
.venv-bench/.peers: benchmarks/requirements.txt pyproject.toml
	@$(PYTHON) -m venv .venv-bench
	@$(BENCH)/python $(INSTALL) -r benchmarks/requirements.txt -e .
	@touch $@
