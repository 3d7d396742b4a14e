PYTHON ?= python3
BIN := .venv/bin

# The window's tests need a screen.
ifeq ($(shell uname)$(DISPLAY)$(WAYLAND_DISPLAY),Linux)
SCREEN := xvfb-run --auto-servernum --server-args="-screen 0 1920x1200x24"
endif

.PHONY: run test setup

run: setup
	@$(BIN)/depthface

test:
	@$(PYTHON) scripts/set_up.py --tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(SCREEN) $(BIN)/pytest

setup:
	@$(PYTHON) scripts/set_up.py
