PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS ?= cluster
PROTO_OUT ?= proto

.PHONY: demo test test-all test-lowest lint proto docs map picture bench soak

demo: $(VENV)/.base
	@$(BIN)/riclab demo $(ARGS)

PYTEST = $(BIN)/pytest --numprocesses 2 --dist loadgroup

test: $(VENV)/.test
	$(PYTEST) -m "not slow" $(ARGS)

test-all: $(VENV)/.test
	$(PYTEST) $(ARGS)

# Every test, on the lowest versions that pyproject.toml allows.
test-lowest:
	$(MAKE) VENV=.venv-lowest .venv-lowest/bin/python
	.venv-lowest/bin/python scripts/lowest.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/constraints.txt --editable '.[test,$(EXTRAS)]'
	@touch .venv-lowest/.test
	$(MAKE) VENV=.venv-lowest test-all

lint: $(VENV)/.lint $(VENV)/.cluster $(VENV)/.train $(VENV)/.raytrace $(VENV)/.e2ap $(VENV)/.kubernetes
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/buf lint proto
	@fresh=$$(mktemp -d) && $(MAKE) --silent proto PROTO_OUT=$$fresh && \
	diff -r -x '*.proto' -x '__*' $$fresh/e2proto/v1 proto/e2proto/v1; \
	status=$$?; rm -r $$fresh; [ $$status = 0 ] || { echo "The bindings are stale: run 'make proto'."; exit 1; }

PROTOC = PATH="$(abspath $(BIN)):$$PATH" python -m grpc_tools.protoc --proto_path=proto
proto: $(VENV)/.lint
	$(PROTOC) --python_out=$(PROTO_OUT) --mypy_out=quiet:$(PROTO_OUT) proto/e2proto/v1/*.proto
	$(PROTOC) --grpc_python_out=$(PROTO_OUT) --mypy_grpc_out=quiet:$(PROTO_OUT) \
		proto/e2proto/v1/e2.proto proto/e2proto/v1/lab.proto

docs: $(VENV)/.base
	$(BIN)/python scripts/write_reference.py

map: $(VENV)/.raytrace
	$(BIN)/riclab map e2sim/bundled/maps/campus.geojson --sites e2sim/bundled/maps/campus-sites.csv \
		--out e2sim/bundled/maps/campus.map --resolution-m 4 --rays 20000000 --seed 1 --force
	mv e2sim/bundled/maps/campus.png docs/campus.png

picture: $(VENV)/.browser
	$(BIN)/python -m scripts.take_picture

soak: $(VENV)/.base
	$(BIN)/python benchmarks/soak.py $(ARGS)

bench: $(VENV)/.bench $(VENV)/.e2ap $(VENV)/.train
	@$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("riclab needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

# An editable install compiles nothing, and every service is a process that would start more slowly for it.
COMPILE = $(BIN)/python -m compileall -q proto e2sim ric xapps riclab

$(VENV)/.base: pyproject.toml | $(BIN)/python
	@echo "Installing into $(VENV). The first time takes a minute."
	@$(BIN)/python -m pip install --quiet --editable .
	@$(COMPILE)
	@touch $@

# One stamp for each extra that is installed.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	@echo "Installing the extra [$*] into $(VENV)."
	@$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@$(COMPILE)
	@touch $@
