PYTHON ?= python3
BROKERS ?= 1
# Many tests wait on servers, so three workers keep two cores busy.
PYTEST ?= -n 3 --dist loadfile
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test lint benchmark stack constraints

run: .venv/base
	@exec $(BIN)/tidebell up examples/quickstart.yaml

test: .venv/dev
	@sh infra/packages.sh test
	$(BIN)/pytest --no-fold-skipped $(PYTEST)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/dev
	@sh infra/packages.sh stack
	$(BIN)/python -m benchmarks --chart docs/images/speed.svg

# make passes SIGTERM on to a recipe, but not SIGINT. It does delete the recipe's target, so the stack watches that.
stack: .cache/stack-$(shell echo $$PPID)
	@:

.cache/stack-%:
	@sh infra/packages.sh stack
	@exec $(PYTHON) -m infra.stack --brokers $(BROKERS) --sentinel $@

constraints: | $(BIN)/pip
	@test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Tidebell needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e '.[dev]'
	@touch $@ .venv/base
