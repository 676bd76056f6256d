PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := CMakeLists.txt $(shell find csrc -type f)

.PHONY: docs test lint generate

docs: $(VENV)/.docs
	$(BIN)/sphinx-build -q -W --keep-going docs build/manual
	@echo "The manual is at $(CURDIR)/build/manual/index.html"

test: $(VENV)/.test
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run -Werror $(filter-out csrc/include/opdex/args/%,$(filter %.h %.cpp %.cu %.cuh,$(NATIVE)))

# Renews the generated files that are committed. The tests fail on stale ones.
generate: $(VENV)/.test
	$(BIN)/opdex stubs opdex.operators -o registry
	$(BIN)/opdex bindings opdex -o csrc/include/opdex/args
	$(BIN)/opdex export --schema -o docs/reference/export.schema.json
	$(BIN)/python -m tools.dali_table

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.docs: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/pip install -q -e ".[audio,video]"
	@touch $@

$(VENV)/.test: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/pip install -q -e ".[test]"
	@touch $@ $(VENV)/.docs
