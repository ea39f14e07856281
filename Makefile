PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile -c constraints.txt
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

.PHONY: demo test test-fast test-all lint docs bench

demo: .venv/core
	$(BIN)/nogo infer gridworld-1

test: .venv/dev
	$(PYTEST) -m "not long"

test-fast: .venv/dev
	$(PYTEST) -m "not slow and not long"

# This adds the longest tests, such as those that train agents.
test-all: .venv/dev
	$(PYTEST)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/mkdocs build

# About an hour on 2 cores. Choose some with: make bench PARTS="planning scale"
# PARTS=control takes ten hours, and goes on where it stopped.
PARTS ?= planning overhead scale guarantee experts zones traffic_rules logs inputs claims plain_rules point_maze navigation on_call
bench: .venv/bench
	for part in $(PARTS); do $(BIN)/python benchmarks/$$part.py || exit 1; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[dev,continuous,cluster,minari,ros]"
	touch $@

.venv/bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[bench,continuous,ros]"
	touch $@
