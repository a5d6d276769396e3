PYTHON ?= python3
NEWER ?= python3.13
BIN := .venv/bin
WHEEL := target/wheel-env/bin
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python

.PHONY: build demo test test-wheel lint format reference bench

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet "maturin>=1.9.4,<2"
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release --extras dev
	touch $@

build: .venv/installed
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release --quiet --skip-install

demo: build
	$(BIN)/forehedge demo

test: build
	cargo test --workspace --exclude forehedge-bindings --locked
	$(BIN)/pytest

# PuLP 4 needs Python 3.12 or later, so the wheel is tried there: make test-wheel NEWER=python3.13
test-wheel: build
	rm -rf dist target/wheel-env
	$(BIN)/maturin build --release --quiet --out dist
	$(NEWER) -m venv target/wheel-env
	$(WHEEL)/pip install --quiet dist/*.whl "pulp>=4"
	$(WHEEL)/forehedge demo
	$(WHEEL)/forehedge check matching examples/jobs_today.csv --rules greedy
	$(WHEEL)/pip install --quiet hypothesis pandas pytest scikit-learn
	$(WHEEL)/pytest tests/lp tests/warmstart tests/adp/test_against_pulp.py tests/adp/test_models.py

lint: build
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest forehedge._core --concise --allowlist tests/stubtest-allowlist.txt

format: .venv/installed
	cargo fmt --all
	$(BIN)/ruff check --select I,RUF022 --fix --quiet
	$(BIN)/ruff format

reference: build
	$(BIN)/pdoc forehedge --docformat numpy --output-directory target/reference

# make bench AREA=matching
bench: build
	$(BIN)/pip install --quiet --requirement benches/requirements/$(AREA).txt
	$(BIN)/python benches/$(AREA).py
