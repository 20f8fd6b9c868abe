PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find rust -name '*.rs' -o -name Cargo.toml) Cargo.toml Cargo.lock pyproject.toml
PYTEST := $(BIN)/pytest -n auto --dist worksteal

.PHONY: demo test test-slow lint benchmark reference

demo: .venv/built
	$(BIN)/phaserust diagnose ising

test: .venv/built
	cargo test --locked
	$(PYTEST)

test-slow: .venv/built
	$(PYTEST) -m slow

lint: .venv/built
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

benchmark: .venv/built
	$(BIN)/pip install --quiet blackjax mcising peapods spinmc torch
	$(BIN)/python benchmarks/run.py

reference: .venv/built
	$(BIN)/python docs/make_reference.py

.venv/built: $(NATIVE)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "maturin>=1.9.4,<2"
	env -u CONDA_PREFIX VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --extras dev
	touch $@
