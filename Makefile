PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-windows conformance lint setup

demo: setup
	$(BIN)/clsize demo

test: setup
	$(BIN)/pytest -n auto --maxprocesses 8 $(PYTEST_ARGS)

test-windows: setup
	.ci/wine $(VENV)/windows $(PYTEST_ARGS)

# SUITE is a checkout of github.com/data-apis/array-api-tests, with its submodule.
conformance: setup
	@test -d "$(SUITE)/array_api_tests" || { echo "usage: make conformance SUITE=folder"; exit 2; }
	$(BIN)/pip install --quiet --requirement "$(SUITE)/requirements.txt"
	cd "$(SUITE)" && ARRAY_API_TESTS_MODULE=clsize.array ARRAY_API_TESTS_VERSION=2024.12 \
	    "$(abspath $(BIN))/pytest" array_api_tests --max-examples 10 \
	    --disable-deadline $(PYTEST_ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The PoCL wheel exists for x86-64 Linux only. Where no device works, root on Debian or Ubuntu
# gets the system's PoCL; anyone else gets the cause and the cure from `clsize doctor`.
# An editable install has no bytecode, and where Python may not write it, each run would compile.
setup: $(VENV)/installed
	@$(BIN)/python -m compileall -q clsize
	@$(BIN)/python -c 'import clsize; clsize.create_queue()' 2>/dev/null || { \
	    if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
	        apt-get update && apt-get install -y pocl-opencl-icd binutils; \
	    fi; \
	    $(BIN)/clsize doctor; }

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@
