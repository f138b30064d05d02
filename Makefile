PYTHON ?= python3
BIN := .venv/bin

# Two test workers with one thread each; more threads than cores would slow both.
PYTEST := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 $(BIN)/pytest

.PHONY: setup annotators run test test-slow test-gpu test-containers bench image docs lint lock

setup:
	@"$(PYTHON)" scripts/environment.py setup

# spaCy's English model and link-grammar; see docs/annotations.md.
annotators: setup
	@$(BIN)/python scripts/annotators.py

# On the default corpus it is a demonstration, with smaller budgets.
run: setup
	@$(BIN)/nhg run $(if $(filter --data% --preset%,$(ARGS)),,--preset news-quick) $(ARGS)

test: setup
	$(PYTEST) -n 2 --dist worksteal -m "not slow and not containers" $(ARGS)

test-slow: setup
	$(PYTEST) -n 2 -m slow $(ARGS)

# Holds a real GPU to the CPU's results. Without one it fails, so that no skip looks like a pass.
test-gpu: setup
	@$(BIN)/python -c "import sys; from nhg_core.runtime import why_no_gpu; sys.exit(why_no_gpu())"
	$(PYTEST) -m gpu $(ARGS)

# Needs podman or Docker. It builds the image first, unless IMAGE names one that is built already.
test-containers: setup
ifndef IMAGE
	@$(MAKE) --no-print-directory image IMAGE=nhg:test
endif
	NHG_TEST_IMAGE="$(or $(IMAGE),nhg:test)" $(PYTEST) -m containers $(ARGS)

bench: setup
	@$(BIN)/python -m benchmarks.speed $(ARGS)

image:
	@"$(PYTHON)" scripts/image.py --target "$(TARGET)" --image "$(IMAGE)" --base "$(BASE)" \
		--builder "$(BUILDER)" --cuda "$(TORCH_BUILD)" \
		$(if $(ANNOTATORS),--build-arg ANNOTATORS=1) $(BUILD_ARGS)

# Writes docs/settings.md from the settings classes.
docs: setup
	$(BIN)/python -m scripts.settings_page

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	@"$(PYTHON)" scripts/environment.py lock $(ARGS)
