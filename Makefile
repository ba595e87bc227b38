# Every target does its own set-up. `make run ARGS=data.csv` opens a file, and
# `make run PYTHON=python3.12` chooses the Python that a new .venv is made from.
SETUP := sh packaging/setup.sh
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

.PHONY: run test test-all lint bench gpu screenshots bundle check-bundle
.NOTPARALLEL:

run:
	@$(SETUP) window
	@$(BIN)/python -m kvis $(ARGS)

test:
	@$(SETUP) tests
	$(PYTEST) -m "not slow"

# Also the slow tests: the longer paths through the window, convergence, the course, and installing.
test-all: test
	$(PYTEST) -m slow

lint:
	@$(SETUP) python
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@$(SETUP) bench
	$(BIN)/python -m tests.benchmarks $(ARGS)

# Every test and benchmark of the GPU. `python -m tests.gpu` does the same in any environment.
gpu:
	@$(SETUP) python
	$(BIN)/python -m tests.gpu $(ARGS)

screenshots:
	@$(SETUP) tests
	$(BIN)/python -m tests.ui.example_pictures
	$(BIN)/python -m tests.ui.screenshots

bundle:
	@$(SETUP) bundle
	$(BIN)/python -m PyInstaller --noconfirm --log-level WARN packaging/bundle/kvis.spec

check-bundle:
	@$(SETUP) desktop
	$(BIN)/python -m pytest -v tests/installing/check_bundle.py
