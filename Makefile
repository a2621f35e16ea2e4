PYTHON ?= python3
BIN := .venv/bin
# pip writes bytecode for a package that it installs, but not for an editable one.
BYTECODE := $(BIN)/python -m compileall -q src

.PHONY: demo test lint

demo: .venv/.core
	$(BIN)/grindsense demo

test: lint
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	$(BYTECODE)
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	$(BYTECODE)
	touch $@
