PYTHON ?= python3
TESTS ?= tests
BIN := .venv/bin
BENCH_BIN := .venv-bench/bin

.PHONY: codegen schema audit test lint stale mutate native compare bench lowest newest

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

native: .venv/.installed
	$(BIN)/vjpgen gen --target numba -o build/native
	PYTHONPATH=build VJPGEN_MODULES=native OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto -q tests/generated/test_every_module.py
	$(BIN)/python -m tools.fuzz --target numba --minutes 10

compare: .venv-bench/.installed
	$(BENCH_BIN)/python -m tools.compare $(OPS)
	$(BENCH_BIN)/pytest -q tests/adapters

bench: .venv-bench/.installed
	$(BENCH_BIN)/python -m tools.bench $(BENCH)
	$(if $(filter --table,$(BENCH)),,$(BENCH_BIN)/python -m tools.bench --table native_large --threads 2 $(BENCH))

# The two ends of the ranges in pyproject.toml, each in a new environment. The floors need the
# oldest Python that is supported, and the newest releases a recent one: set PYTHON.
lowest newest:
	mkdir -p generated/_support
	$(PYTHON) -m venv --clear build/$@
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > build/$@/floors.txt
	build/$@/bin/pip install --quiet --editable '.[dev]' $(if $(filter lowest,$@),-r build/$@/floors.txt)
	build/$@/bin/pip freeze
	OPENBLAS_NUM_THREADS=1 build/$@/bin/pytest -n auto --dist worksteal -q $(TESTS)
	build/$@/bin/vjpgen gen --check

# setuptools wants every package's folder, and generated/ may have been deleted.
.venv/.installed: pyproject.toml
	mkdir -p generated/_support
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q codegen generated tools
	touch $@

.venv-bench/.installed: pyproject.toml
	mkdir -p generated/_support
	$(PYTHON) -m venv .venv-bench
	$(BENCH_BIN)/pip install --quiet --editable '.[bench]'
	touch $@
