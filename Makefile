PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find rust -name '*.rs' -o -name Cargo.toml) Cargo.toml Cargo.lock pyproject.toml
PYTEST := $(BIN)/pytest -n auto --dist worksteal

.PHONY: demo test test-slow lint docs figures benchmark

demo: .venv/built
	$(BIN)/phaserust sample baxter-wu --size 12 -T 1.8:3:0.06 --samples 350 --out results/unknown.h5 --overwrite
	$(BIN)/phaserust diagnose results/unknown.h5 --model none --scaling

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
	$(BIN)/stubtest phaserust._core --mypy-config-file pyproject.toml
	$(BIN)/lint-imports --no-cache

docs: .venv/built
	$(PYTEST) -m manual tests/test_docs.py
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs target/site

figures: .venv/built
	MPLBACKEND=Agg $(BIN)/python docs/pages.py

# mcising and peapods use a PyO3 that builds for Python 3.14 only through the stable ABI.
benchmark: .venv/built target/baseline
	PYO3_USE_ABI3_FORWARD_COMPATIBILITY=1 $(BIN)/pip install --quiet blackjax mcising numba peapods pymbar spinmc torch
	$(BIN)/python benchmarks/run.py

# Release 0.1.0, which some rows are measured against.
target/baseline: | .venv/built
	$(BIN)/pip install --quiet --no-deps --target $@ "git+file://$(CURDIR)@10eb1e7"
	$(BIN)/pip install --quiet charset-normalizer

.venv/built: $(NATIVE)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "maturin>=1.17,<2"
	env -u CONDA_PREFIX VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --extras dev
	touch $@
