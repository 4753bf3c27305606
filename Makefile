PYTHON ?= python3
BIN := .venv/bin
BENCH_BIN := .venv-bench/bin

.PHONY: codegen test lint stale mutate bench

codegen: .venv/.installed
	$(BIN)/vjpgen gen

test: .venv/.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto -q

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

stale: .venv/.installed
	$(BIN)/vjpgen gen --check

mutate: .venv/.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tools.mutate $(MUTATE)

bench: .venv-bench/.installed
	$(BENCH_BIN)/python -m tools.bench
	$(BENCH_BIN)/python -m tools.bench --size small --untuned
	$(BENCH_BIN)/python -m tools.bench.compiling

# setuptools wants every package's folder, and generated/ may have been deleted.
.venv/.installed: pyproject.toml
	mkdir -p generated/_support
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv-bench/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	$(BENCH_BIN)/pip install --quiet --editable '.[bench]'
	touch $@
