PYTHON ?= python3
BIN := .venv/bin

# The window's tests need a screen.
ifeq ($(shell uname)$(DISPLAY)$(WAYLAND_DISPLAY),Linux)
SCREEN := xvfb-run --auto-servernum --server-args="-screen 0 1920x1200x24"
endif

.PHONY: run test systems setup tools

run: setup
	@$(BIN)/depthface

test: tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(SCREEN) $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup

systems: tools
	$(SCREEN) $(BIN)/python -m scripts.check_systems $(ON)

setup:
	@$(PYTHON) scripts/set_up.py

tools:
	@$(PYTHON) scripts/set_up.py --tests
