# Every target creates .venv when it needs it. `make PYTHON=python3.13 ...` picks the interpreter.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
RUNS := results/runs

.PHONY: theorem15 reproduce-all reproduce-quick update-results test test-system lint benchmark

theorem15: $(READY)
	$(BIN)/npbench run theorem15 --kappa 100

reproduce-all: $(READY)
	$(BIN)/npbench run all --profile paper --output $(RUNS)/paper

reproduce-quick: $(READY)
	$(BIN)/npbench run all --profile quick --output $(RUNS)/quick

test: $(READY)
	$(BIN)/pytest -n auto $(ARGS)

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
