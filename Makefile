PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: help install train test lint bench pretrained pins
.DEFAULT_GOAL := help

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /\1:/p' Makefile | awk -F: '{printf "  make %-12s%s\n", $$1, $$2}'

install: .venv/.installed ## Put the command, with every extra, at .venv/bin/upright

train: .venv/.installed ## Train the BALA2 and export its controller; ARGS="--seed 1" passes options
	$(BIN)/upright train $(ARGS)

test: .venv/.developed ## Run the tests, which also build and run the wheel
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/.developed ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports --no-cache

bench: .venv/.developed ## Measure the headline speed and quality; ARGS=--help lists the rest
	$(BIN)/python benchmarks/headline.py $(ARGS)

pretrained: .venv/.installed ## Train the bundled controller again
	rm -rf build/pretrained
	$(BIN)/upright train --out build/pretrained
	cp build/pretrained/controller.json training/pretrained/bala2.json

pins: .venv/.developed ## Record the installed versions in constraints.txt
	$(BIN)/python -m pip freeze --all --exclude-editable --exclude pip | sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[all]"
	touch $@

.venv/.developed: .venv/.installed
	$(PIP) --editable ".[dev]"
	touch $@
