PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint soak cluster bench stack pins compiled

demo: .venv/installed
	@$(BIN)/alarm-bridge demo

test: compiled
	@tests/fetch-programs
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

quick: compiled
	TEST_QUICK=1 $(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

soak: compiled
	$(BIN)/python -m tests.support.soak $(or $(MINUTES),30) $(or $(SEED),1)

cluster: compiled
	@exec $(BIN)/python -m tests.cluster $(or $(SEEDS),20) $(or $(SEED),1) "$(FAULTS)"

bench: compiled
	$(BIN)/python -m bench $(ARGS)

stack: .venv/installed
	@$(BIN)/python -m tests.support.stack

# Where Python is told to keep no bytecode, each command would spend a second compiling.
compiled: .venv/installed-dev
	@$(BIN)/python -m compileall -q bridge tests bench

# Rewrites constraints.txt with the newest versions that pyproject.toml allows.
pins:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet --editable '.[dev]'
	build/pins/bin/pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
