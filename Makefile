# Every target creates .venv when it needs it. `make PYTHON=python3.13 ...` picks the interpreter.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
RUNS := results/runs
FORECASTERS := $(VENV)/forecasters
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PJRT_NPROC=1

.PHONY: install theorem15 reproduce-all reproduce-quick studies update-results test test-system proofs mutants lint benchmark benchmark-predict

theorem15: $(READY)
	$(BIN)/npbench run theorem15 --kappa 100

install: $(READY)

reproduce-all: $(READY)
	$(BIN)/npbench run all --profile paper --output $(RUNS)/paper

reproduce-quick: $(READY)
	$(BIN)/npbench run all --profile quick --output $(RUNS)/quick

# It takes hours, and goes on where it stopped. ARGS may name studies, or add --launcher slurm.
studies: $(READY)
	$(BIN)/npbench study --output $(RUNS)/studies $(ARGS)

# Seeds 1 and 2 measure the spread that `npbench check` takes its tolerances from.
update-results: $(READY)
	for profile in paper quick; do for seed in 0 1 2; do \
		$(BIN)/npbench run all --no-check --profile $$profile --seed $$seed \
			--output $(RUNS)/$$profile-$$seed || exit; \
	done; done
	$(BIN)/python scripts/results/update.py $(RUNS)/paper-[012] $(RUNS)/quick-[012]
	$(BIN)/python scripts/docs/scoreboard.py
	$(BIN)/python scripts/docs/errata.py

# Slow tests are neighbours, and would keep one worker busy long after the others.
test: $(READY)
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

# Needs root, for Debian's Chromium and Slurm.
test-system: $(READY)
	scripts/ci/install_chromium.sh
	$(BIN)/pytest -m system tests/system $(ARGS)

# Needs no Python. It needs root once, to install Debian's Coq.
proofs:
	proofs/coq/check.sh

# ARGS may name some areas or mutants of scripts/ci/mutants.yaml.
mutants: $(READY)
	$(BIN)/python scripts/ci/mutants.py $(ARGS)

benchmark: $(VENV)/.peers benchmark-predict
	$(BIN)/python scripts/benchmarks/speed.py $(ARGS)
	$(BIN)/python scripts/benchmarks/tabular_speed.py
	$(BIN)/python scripts/benchmarks/sweeps.py

benchmark-predict: $(READY) $(FORECASTERS)/.installed
	$(ONE_THREAD) $(FORECASTERS)/bin/python scripts/benchmarks/forecast_peers.py $(RUNS)/forecasts
	$(ONE_THREAD) $(BIN)/python scripts/benchmarks/predict.py $(RUNS)/forecasts

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports

$(READY): pyproject.toml uv.lock
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	UV_PROJECT_ENVIRONMENT=$(VENV) $(BIN)/uv sync --quiet --frozen --inexact --compile-bytecode \
		--python $(BIN)/python
	touch $@

# pip, unlike the lock file, finds a CPU build of PyTorch where one is configured.
$(VENV)/.peers: $(READY)
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	touch $@

$(FORECASTERS)/.installed: scripts/benchmarks/forecast_peers.txt
	$(PYTHON) -m venv $(FORECASTERS)
	$(FORECASTERS)/bin/python -m pip install --quiet --requirement $<
	touch $@
