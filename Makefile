# `make demo` flies a mission and `make test` runs the tests. Each sets up .venv first.

# The version in .python-version comes first: with 3.15, orjson and three others must be compiled.
PYTHON ?= $(shell for python in python$$(cat .python-version) python3; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
TORCH := $(shell grep '^torch==' constraints.txt)

# pybullet is compiled, and sooner without the debugging symbols that Python would ask for.
export CXXFLAGS ?= -O2 -DNDEBUG

ALL_BUT_TORCH := import tomllib; \
	needed = tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"]; \
	print(*(line for line in needed if not line.startswith("torch")), sep="\n")

.PHONY: demo test lint install reference constraints

demo: .venv/flying
	$(BIN)/divetree run scenarios/square.yaml

# Many tests start a new interpreter, which may have been told to keep no bytecode.
test: .venv/complete
	@$(BIN)/python -m compileall -q vehicle physics hardware skills mission
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/complete
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/complete

# The scenario reference is generated from the models.
reference: .venv/flying
	$(BIN)/divetree schema --markdown --out docs/scenario-reference.md
	$(BIN)/divetree schema --out docs/scenario.schema.json

# Pin whatever .venv holds now, but for the parts of CUDA, which torch chooses.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable \
	| sed -E -e 's/\+cpu$$//' -e '/^(nvidia|cuda|triton)/d' > constraints.txt

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "divetree needs Python 3.14 or newer."; exit 1; }
	$(PYTHON) -m venv .venv

# Flying needs no torch, and the default build for Linux brings gigabytes of CUDA with it. So torch
# is installed here only if pip is offered a CPU-only build.
.venv/flying: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the pinned libraries into .venv. Compiling pybullet takes several minutes."
	@$(BIN)/python -c '$(ALL_BUT_TORCH)' > .venv/flying.txt
	@$(INSTALL) --requirement .venv/flying.txt
	@$(INSTALL) --no-deps --editable .
	@$(INSTALL) '$(TORCH)+cpu' 2>/dev/null \
	|| echo "Left out torch, which only training needs. 'make install' adds it."
	@touch $@

.venv/complete: .venv/flying
	@$(BIN)/python -m pip show --quiet torch 2>/dev/null || echo "Installing torch. On Linux that \
	is several gigabytes, unless PIP_EXTRA_INDEX_URL names an index with the CPU-only build."
	@echo "Installing the development tools into .venv ..."
	@$(INSTALL) --editable '.[dev]'
	@touch $@
