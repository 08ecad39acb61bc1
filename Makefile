PYTHON ?= python3
BIN := .venv/bin
# More than two cores would suggest, because many tests wait for a process or a guard.
WORKERS ?= 4

.PHONY: run test test-fast coverage test-agents test-wheel lint bench screenshots

run: .venv/.installed
	@$(BIN)/signoff $(ARGS)

test: .venv/.installed-dev
	$(BIN)/python -m tests.real_agents.install
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup $(ARGS)

test-fast: .venv/.installed-dev
	$(BIN)/pytest -n 2 --fast $(ARGS)

coverage:
	$(MAKE) test ARGS="--cov=app --cov=widgets --cov-report=term-missing:skip-covered $(ARGS)"

test-wheel: .venv/.installed-dev
	$(BIN)/python -m tests.real_agents.install
	$(BIN)/pytest tests/e2e/wheel_check.py $(ARGS)

bench: .venv/.installed-dev
	$(BIN)/python -m tests.bench $(ARGS)

screenshots: .venv/.installed-dev
	$(BIN)/python -m tests.real_agents.install
	$(BIN)/python -m tests.screenshots $(ARGS)

test-agents: .venv/.installed-dev
	$(BIN)/python -m tests.real_agents.install --all
	SIGNOFF_ALL_AGENTS=1 $(BIN)/pytest -n $(WORKERS) --dist loadgroup tests/contract tests/agents tests/real_sessions \
		tests/sandbox/test_tools.py tests/sandbox/network/test_real_agents.py tests/e2e/test_real_opencode.py $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "signoff needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/.installed
