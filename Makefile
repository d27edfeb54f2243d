BIN := .venv/bin
# Without uv on the PATH, a private copy is installed with the default Python.
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
NODE_MODULES := frontend/node_modules/.package-lock.json
FRONTEND_BUILD := annotations/web/static/built/site.css
FRONTEND_SOURCES := $(shell find frontend/src frontend/tests frontend/build.js ml_worker/pretrained/click-decoder -type f) $(shell find annotations -name '*.html')
OPENAPI_SCHEMA := $(BIN)/python manage.py spectacular
# uv installs no bytecode, so without Python's own cache each process would compile PyTorch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run watch dev test test-all lint api-types lock wheel

run: .venv/installed $(FRONTEND_BUILD)
	$(BIN)/gusset serve --open $(ARGS)

watch: dev
	npm --prefix frontend run watch & \
	$(BIN)/watchfiles '$(BIN)/gusset serve $(ARGS)' annotations ml_worker platform \
		--ignore-paths $(dir $(FRONTEND_BUILD)) & \
	trap 'kill 0' INT TERM; wait

dev: .venv/installed-dev $(FRONTEND_BUILD)

test: dev
	npm --prefix frontend test
	$(BIN)/pytest

test-all: test
	$(BIN)/pytest -m slow
	$(BIN)/python -m tests.support.services $(BIN)/pytest --ignore tests/e2e/browser --ignore tests/unit

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint annotations/web/templates --check --lint
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix frontend run lint
	$(OPENAPI_SCHEMA) | npm --prefix frontend run api-types -- --check

# Regenerates the frontend's API types. Run it after changing a serializer or a route.
api-types: dev
	$(OPENAPI_SCHEMA) | npm --prefix frontend run api-types

# Keeps the locked versions. `make lock ARGS=--upgrade` moves them to the latest releases.
lock: | $(UV)
	$(UV) pip compile --quiet pyproject.toml --all-extras --universal --generate-hashes --no-annotate \
		--custom-compile-command 'make lock' --output-file constraints.txt $(ARGS)

wheel: | $(UV)
	$(UV) build --wheel

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/python -m pip install --quiet uv

# uv finds or downloads the interpreter that .python-version names.
.venv/created: .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	touch $@

.venv/installed: pyproject.toml constraints.txt .venv/created | $(UV)
	$(UV) pip install --python .venv --constraints constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/created | $(UV)
	$(UV) pip install --python .venv --constraints constraints.txt --editable '.[dev]'
	touch .venv/installed $@

$(NODE_MODULES): frontend/package-lock.json
	npm --prefix frontend ci --no-audit --no-fund

$(FRONTEND_BUILD): $(NODE_MODULES) $(FRONTEND_SOURCES)
	npm --prefix frontend run build
