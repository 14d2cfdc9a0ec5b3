# Each target sets up .venv and builds the package as needed.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := CMakeLists.txt pyproject.toml $(shell find cpp python -type f -not -name '*.pyc')
CPP := $(filter %.cpp %.hpp,$(SOURCES)) $(wildcard bench/*.cpp)

.PHONY: demo test lint format test-cpp bench

demo: .venv/onepath
	$(BIN)/onepath demo

test: .venv/onepath
	$(BIN)/pytest

lint: .venv/tools .venv/onepath
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

format: .venv/tools
	$(BIN)/ruff check --select I --fix --quiet
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP)

# Needs doctest (Debian: doctest-dev). Builds the bindings too, to hold them to the same warnings.
test-cpp: .venv/tools
	$(BIN)/cmake -S . -B build/cpp -DONEPATH_TESTS=ON -DONEPATH_PYTHON=ON -DONEPATH_WERROR=ON \
	  -DPython_EXECUTABLE=$(abspath $(BIN)/python) \
	  -DCMAKE_PREFIX_PATH="$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
	$(BIN)/cmake --build build/cpp --parallel $$(getconf _NPROCESSORS_ONLN)
	$(BIN)/ctest --test-dir build/cpp --output-on-failure

# The OpenBLAS variables would slow the baselines.
bench: .venv/onepath
	$(BIN)/pip install --quiet ".[bench]"
	for job in recovery recordings images patches mixing; do \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python bench/$${job}_speed.py && \
	  $(BIN)/python bench/$${job}_accuracy.py || exit; \
	done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/onepath: $(SOURCES) | $(BIN)/pip
	$(BIN)/pip install --quiet ".[test]"
	touch $@

.venv/tools: requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -r $<
	touch $@
