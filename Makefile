PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := $(shell find csrc -type f -not -path 'csrc/include/opdex/args/*')
# An install compiles the kernels, and generates the stubs and argument structs from the declarations.
GENERATED_FROM := $(addprefix registry/opdex/,schema operators) $(addprefix docgen/opdex_docgen/,stubs bindings templates)
INSTALLED := pyproject.toml CMakeLists.txt $(NATIVE) $(shell find $(GENERATED_FROM) -name '*.py' -o -name '*.jinja')

.PHONY: docs test quick lint check generate

docs: $(VENV)/.docs
	$(BIN)/sphinx-build -q -W --keep-going docs build/manual
	@echo "The manual is at $(CURDIR)/build/manual/index.html"

test: $(VENV)/.test
	$(BIN)/pytest -n auto --dist loadfile

quick: $(VENV)/.test
	$(BIN)/pytest -q -n auto --dist loadfile $(addprefix tests/,schema runtime faces operators/arrays operators/random)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo --no-cache
	$(BIN)/clang-format --dry-run -Werror $(filter %.h %.cpp %.cu %.cuh,$(NATIVE))

# opdex's own checks, on its own operators. After a break that is meant: opdex export opdex -o .ci/operators.json
check: $(VENV)/.test
	$(BIN)/opdex lint opdex --select all --fail-under 100
	$(BIN)/opdex verify opdex
	$(BIN)/opdex diff .ci/operators.json opdex

# Renews the generated files that are committed. The tests fail on stale ones.
generate: $(VENV)/.test
	$(BIN)/opdex export --schema -o docs/reference/export.schema.json
	$(BIN)/python -m tools.dali_table
	$(BIN)/python -m tools.chart

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.docs: $(INSTALLED) | $(BIN)/python
	$(BIN)/pip install -q -e ".[audio,video]"
	@touch $@

$(VENV)/.test: $(INSTALLED) | $(BIN)/python
	$(BIN)/pip install -q -e ".[test]"
	@touch $@ $(VENV)/.docs
