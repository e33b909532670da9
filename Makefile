PYTHON ?= python3
BIN = .venv/bin
INSTALLED = .venv/installed
ADAPTERS ?= .venv/adapters
SIMULATORS = robotics metaworld playground brax mjlab older
# Each file goes to one of two workers, in the order that tests/conftest.py gives.
PYTEST = $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test slow adapters lint bench settings openapi

demo: $(INSTALLED)
	$(BIN)/reward-audit demo

test: $(INSTALLED)
	$(PYTEST) $(ARGS)

slow: $(INSTALLED)
	$(PYTEST) --slow -m slow $(ARGS)

adapters: $(INSTALLED) $(SIMULATORS:%=$(ADAPTERS)/%/installed)
	$(BIN)/pytest --adapters=$(ADAPTERS) -m adapters $(ARGS)

# Their pins conflict with ours and with each other's, so each has an environment of its own.
$(ADAPTERS)/%/installed: tests/envs/requirements/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	@$(BIN)/python -m benchmarks $(ARGS)

settings: $(INSTALLED)
	$(BIN)/python docs/settings_page.py > docs/settings.md

openapi: $(INSTALLED)
	$(BIN)/python -c "import yaml; from reward_audit.api.routes import openapi; \
		print(yaml.safe_dump(openapi(), allow_unicode=True), end='')" > openapi.yaml

# The tests need only imitation's networks, and its own pins would bring an older Gymnasium.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or newer is needed.')"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps imitation
	touch $@
