PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# More than two cores would suggest, because many tests wait for a process or a guard.
WORKERS ?= 4

.PHONY: run test test-fast test-python coverage test-agents test-wheel lint bench screenshots

run: $(VENV)/.installed
	@$(BIN)/signoff $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/python -m tests.real_agents.install
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup $(ARGS)

test-fast: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --fast $(ARGS)

# The quick tests on another Python, in a venv named after its version: make test-python PYTHON=python3.14
test-python:
	tag=$$($(PYTHON) -c 'import sys; print(sys.implementation.cache_tag + sys.abiflags)') && \
		$(MAKE) test-fast VENV=.venv-$$tag

coverage:
	$(MAKE) test ARGS="--cov=app --cov=widgets --cov-report=term-missing:skip-covered $(ARGS)"

test-wheel: $(VENV)/.installed-dev
	$(BIN)/python -m tests.real_agents.install
	$(BIN)/pytest tests/e2e/wheel_check.py $(ARGS)

bench: $(VENV)/.installed-dev
	$(BIN)/python -m tests.bench $(ARGS)

screenshots: $(VENV)/.installed-dev
	$(BIN)/python -m tests.real_agents.install
	$(BIN)/python -m tests.screenshots $(ARGS)

test-agents: $(VENV)/.installed-dev
	$(BIN)/python -m tests.real_agents.install --all
	SIGNOFF_ALL_AGENTS=1 $(BIN)/pytest -n $(WORKERS) --dist loadgroup tests/contract tests/agents tests/real_sessions \
		tests/sandbox/test_tools.py tests/sandbox/network/test_real_agents.py tests/e2e/test_real_opencode.py $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "signoff needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
