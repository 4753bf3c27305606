PYTHON ?= python3
BIN := .venv/bin
BENCH_BIN := .venv-bench/bin

.PHONY: codegen schema audit test lint stale mutate compare bench

codegen: .venv/.installed
	$(BIN)/vjpgen gen

schema: .venv/.installed
	$(BIN)/vjpgen schema > docs/rules.schema.json

audit: .venv/.installed
	$(BIN)/vjpgen audit -o build/audit.html

test: .venv/.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal -q

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

stale: .venv/.installed
	$(BIN)/vjpgen gen --check

mutate: .venv/.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tools.mutate $(MUTATE)

compare: .venv-bench/.installed
	$(BENCH_BIN)/python -m tools.compare $(OPS)
	$(BENCH_BIN)/pytest -q tests/adapters

bench: .venv-bench/.installed
	$(BENCH_BIN)/python -m tools.bench
	$(BENCH_BIN)/python -m tools.bench.compiling

# setuptools wants every package's folder, and generated/ may have been deleted.
.venv/.installed: pyproject.toml
	mkdir -p generated/_support
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q codegen
	touch $@

.venv-bench/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	$(BENCH_BIN)/pip install --quiet --editable '.[bench]'
	touch $@
