PYTHON ?= python3
BIN := .venv/bin
# Packages are compiled on first use. If that is not kept, each new process takes four times as long to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-long test-gpu docs lint install

run: install  ## Train an agent and grade it against gold. ARGS are passed to `coev train`.
	$(BIN)/coev train --processes auto $(ARGS)

test: install
	$(BIN)/pytest -n 2 --dist loadfile -m "not long" $(ARGS)

# Three workers for two cores, since these tests often wait on a server. The files keep their own order, or else the
# slowest, which have few tests, would start last.
test-long: install
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder -m long $(ARGS)

test-gpu: install  ## On a machine with a GPU: the device's tests, and then its benchmark.
	$(BIN)/pip install -r requirements.txt -e '.[gpu]'
	$(BIN)/python -c "import torch; torch.cuda.init()"
	$(BIN)/pytest tests/scale/test_device.py
	$(BIN)/python envs/bench_gpu.py --out sweep/results/speed/gpu.json

docs: install  ## Build the manual as a site. Open site/index.html.
	$(BIN)/mkdocs build

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile -r requirements.txt -e '.[dev]'
	touch $@
