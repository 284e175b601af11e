PYTHON ?= python3
VENV ?= .venv
ROS ?= kilted
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements/constraints.txt
SEED ?= 0

.PHONY: setup demo test test-px4 test-compat lint bench clean

setup: $(VENV)/.ros $(VENV)/.dev

demo: $(VENV)/.ros
	@$(BIN)/uav-rl demo

# The nodes fly in real time, so they get the computer to themselves.
test: setup
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal --ignore test/nodes
	$(BIN)/python -m pytest test/nodes

# PX4_DIR names a built PX4; PX4_OLD_DIR, if set, one of release 1.16. REPEAT=N flies each flight N times.
REPEAT ?= 1
test-px4: setup
	$(BIN)/python -m pytest -m px4 --repeat $(REPEAT) --capture no test/px4

# What flies, in an environment of its own, on the PYTHON, the PINS (such as numpy==1.21.6) and the ROS that are given.
FLYING := geometry sensing holds missions handshake guardian envelope quadrotor_pilot plane_pilots real_vehicle replay wire
test-compat:
	$(MAKE) VENV=$$(mktemp -d)/venv .compat

.PHONY: .compat
.compat: $(VENV)/.ros
	$(PIP) pytest rosbags transforms3d $(PINS)
	$(BIN)/python -m pytest $(FLYING:%=test/test_%.py) test/nodes

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every suite runs, whichever of them miss a target.
SUITES ?= attitude avoidance formation missions faults speed
bench: setup
	@status=0; for suite in $(SUITES); do $(BIN)/uav-rl bench $$suite --seed $(SEED) || status=1; done; exit $$status

clean:
	rm -rf $(VENV) build dist *.egg-info

# A sourced ROS 2 needs the system's Python packages as well as its own.
$(VENV)/.base: setup.py
	@echo "Setting up $(VENV) ..."
	@$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) $(VENV)
	@$(PIP) --editable . $(PINS)
	@touch $@

$(VENV)/.ros: $(VENV)/.base requirements/$(ROS).txt
	@$(BIN)/python -c "import rclpy" 2>/dev/null && test -n "$(ROS_DISTRO)" || { \
	  echo "Installing rclpy ..."; $(PIP) --requirement requirements/$(ROS).txt; } || { \
	  echo "rclpy cannot be installed here: source a ROS 2, or use x86-64 Linux with Python 3.10 to 3.14."; \
	  echo "Without ROS you can still fly: $(BIN)/uav-rl simulate paper_static --out flights/first"; exit 1; }
	@$(BIN)/python -m uav_rl_control.launching.interfaces
	@touch $@

$(VENV)/.dev: $(VENV)/.base requirements/constraints.txt
	@echo "Installing torch and the test tools ..."
	@$(PIP) --editable ".[train,bench,dev]"
	@touch $@
