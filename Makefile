# Every target sets up what it needs in .venv. To choose the interpreter: make test PYTHON=python3.13
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

# Many images set it, and each of the tests' hundreds of processes would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo unit test e2e databases fuzz chaos convergence lint generate bench docs dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

demo: $(INSTALLED) ## Install, change and upgrade an example on a local control plane
	$(BIN)/kudo demo

# Folder by folder, so that a control plane that one folder shares is not kept waiting for it.
SPREAD := --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

unit: $(INSTALLED) ## Run the tests that need no cluster, download or network; ARGS goes to pytest
	$(BIN)/pytest --numprocesses auto --dist loadfile -o testpaths=tests/unit $(ARGS)

test: lint docs ## Run the linters, build the manual and run the tests; ARGS goes to pytest
	$(BIN)/pytest $(SPREAD) $(ARGS)

# Empty unless given on the command line: nothing in the environment may choose a cluster.
KUBECONFIG_FILE :=
IMAGE :=
OWN_CLUSTER = KUDO_E2E_KUBECONFIG='$(KUBECONFIG_FILE)' KUDO_E2E_IMAGE='$(IMAGE)'
NEW_CLUSTER = $(BIN)/python -m tests.e2e.harness
ON_REAL_PODS = $(if $(KUBECONFIG_FILE)$(IMAGE),$(OWN_CLUSTER),$(NEW_CLUSTER)) $(BIN)/pytest

e2e: $(INSTALLED) ## Test the image on real pods: as root, or with KUBECONFIG_FILE and IMAGE
	$(ON_REAL_PODS) tests/e2e -m 'not long' $(ARGS)

databases: $(INSTALLED) ## Put the bundled databases through all their bad days, in the same way
	$(ON_REAL_PODS) tests/e2e/databases $(ARGS)

fuzz: $(INSTALLED) ## Fuzz the parsers; ARGS takes their names, --seed, --scale and --case
	$(BIN)/python -m tests.fuzz $(ARGS)

chaos: $(INSTALLED) ## Run the long fault suite; ARGS takes --seed, --faults and --sabotage
	$(BIN)/python -m tests.chaos $(ARGS)

SEEDS := 1-20

convergence: $(INSTALLED) ## Change objects between random manifests: SEEDS=7, or SEEDS=1-50
	KUDO_SEEDS=$(SEEDS) $(BIN)/pytest tests/integration/convergence $(ARGS)

lint: $(INSTALLED) ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED) ## Build the manual into build/site; a broken link or an unlisted page fails
	$(BIN)/mkdocs build --strict

TAG :=
VERSION = $(shell $(BIN)/python -c 'from importlib.metadata import version; print(version("kudo-py"))')

dist: $(INSTALLED) ## Build the wheel and install.yaml into dist/, for a TAG and an IMAGE
	@test '$(TAG)' = 'v$(VERSION)' || { \
	  echo 'TAG is "$(TAG)", but the version in pyproject.toml needs v$(VERSION).' >&2; exit 1; }
	rm -rf dist && mkdir dist
	$(BIN)/kudo init --dry-run --output yaml --kudo-image '$(IMAGE)' > dist/install.yaml
	$(BIN)/python -m build --wheel

generate: $(INSTALLED) ## Rewrite the files that are derived from the models
	$(BIN)/python -m scripts.generate

BENCHMARKS := fleet replay scale fairness size oversize churn failover drift probes composition go_templates

bench: $(INSTALLED) ## Run the benchmarks, or some: BENCHMARKS='fleet scale'
	set -e; for each in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$each; done

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

# pip, not python: a Python with no ensurepip leaves half of an environment behind.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo 'kudo-py needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.11' >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
