PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: bench install test test-slow lint tasks publish

bench: $(INSTALLED)
	$(BIN)/pcbench run $(ARGS)

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2 -m "not slow" $(ARGS)

test-slow: $(INSTALLED)
	$(BIN)/pytest -q -n 2 -m slow $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	.ci/type-tasks
	$(BIN)/lint-imports

tasks: $(INSTALLED)
	$(BIN)/pcbench task check $(ARGS)

# Replaces the published BENCHMARKS.md and the tables that it is made from.
publish: $(INSTALLED)
	rm -rf runs/publish
	$(BIN)/pcbench run --out runs/publish $(ARGS)
	mkdir -p benchmarks
	cp runs/publish/run.json runs/publish/*.parquet benchmarks/
	$(BIN)/pcbench report benchmarks -o BENCHMARKS.md

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
