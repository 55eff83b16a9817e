# The version that we develop on, or else the default one.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: table1 install test lint

table1: $(VENV)/ready
	$(BIN)/levbench run --suite table1

install: $(VENV)/ready

# Tests start many processes, and under PYTHONDONTWRITEBYTECODE each would compile the source.
test: $(VENV)/ready
	$(BIN)/python -m compileall -q levbench baselines suites
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
