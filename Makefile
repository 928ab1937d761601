PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint verify gpu-test system-packages

demo: .venv/runnable
	$(BIN)/attnlab demo

# Where Python is told to write no bytecode, each process that a test starts would compile the package again.
test: system-packages .venv/installed
	$(BIN)/python -m compileall -q -j0 grader
	$(MAKE) -j2 lint verify
	$(BIN)/pytest tests -n auto --dist loadfile -ra

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verify: .venv/installed
	$(BIN)/attnlab verify --device cpu

gpu-test: .venv/installed
	$(BIN)/pytest tests -m gpu -ra

system-packages:
	@.ci/system-packages

.venv/runnable: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0 --editable .
	touch $@

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[dev]'
	touch $@ .venv/runnable

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
