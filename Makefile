PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --disable-pip-version-check

# These run without outside data. `make bench-data` needs NIRSTREAM_DATA:
# see docs/measurements/performance.md.
BENCHMARKS = daemon plc scraping sending scoring commands files lab_import trend migration
DATA_BENCHMARKS = accuracy honesty solver fit_speed recalibration transfer selection checks monitoring instrument
FAULT_BENCHMARKS = faults backlog years mutations soak

.PHONY: demo test lint bench bench-data bench-faults

demo: $(VENV)/installed
	$(BIN)/nirstream demo

# Many tests wait on a real program, so three workers suit even two cores.
test: $(VENV)/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadgroup

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-dev
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

bench-data: BENCHMARKS = $(DATA_BENCHMARKS)
bench-faults: BENCHMARKS = $(FAULT_BENCHMARKS)
bench-data bench-faults: bench

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# pip would compile every module, without a word. Python compiles and keeps the few that it imports.
unexport PYTHONDONTWRITEBYTECODE
$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(INSTALL) --no-compile --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/installed
