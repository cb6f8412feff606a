# Each target makes the virtual environment and installs what it needs.
PYTHON ?= python3
VENV ?= .venv
NEWEST = 3.13
TORCH = torch==2.13.0
INSTALL = $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test floors newest lint docs benchmark

demo: $(VENV)/has-core
	$(VENV)/bin/python -m arrayboost

# The processes fill the cores. A test of threads asks for them by n_jobs.
test: $(VENV)/has-test
	OMP_NUM_THREADS=1 $(VENV)/bin/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# The suite on the lowest version of each dependency that pyproject.toml allows.
floors: $(VENV)/has-lint
	$(VENV)/bin/uv venv --quiet --clear --python $(VENV)/bin/python build/floors
	$(VENV)/bin/uv pip compile --quiet --python build/floors --resolution lowest-direct \
		--extra test --extra torch pyproject.toml --output-file build/floors/pins.txt
	$(VENV)/bin/uv pip install --quiet --python build/floors -r build/floors/pins.txt --editable .
	OMP_NUM_THREADS=1 build/floors/bin/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# The suite on a recent Python, with the newest version of each dependency.
newest: build/python/bin/python
	$(MAKE) test PYTHON=$< VENV=build/newest TORCH=torch

# micromamba is asked only if no such Python is installed.
build/python/bin/python:
	@mkdir -p build
	if python$(NEWEST) -m venv build/python 2>/dev/null; then :; else \
		micromamba create --yes --quiet --prefix ./build/python -c conda-forge python=$(NEWEST); fi

lint: $(VENV)/has-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# A broken link or an undocumented public name is a warning, and any warning fails the build.
docs: $(VENV)/has-docs
	$(VENV)/bin/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs/site . build/docs
	@echo "The site starts at build/docs/index.html"

benchmark: $(VENV)/has-bench
	$(VENV)/bin/python -m benchmarks $(ARGS)

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-core: pyproject.toml | $(VENV)/bin/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/has-test $(VENV)/has-docs $(VENV)/has-bench: $(VENV)/has-%: pyproject.toml | $(VENV)/bin/python
	$(INSTALL) $(TORCH) --editable '.[$*]'
	@touch $@

$(VENV)/has-lint: pyproject.toml | $(VENV)/bin/python
	$(INSTALL) --editable '.[lint,plot,onnx]'
	@touch $@
