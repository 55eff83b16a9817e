# The version that we develop on, or else the default one.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: table1 install test lint

table1: $(VENV)/ready
	$(BIN)/levbench run --suite table1

install: $(VENV)/ready

test: $(VENV)/ready
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
