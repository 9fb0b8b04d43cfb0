PYTHON ?= python3
BIN := .venv/bin
KUBERNETES := .venv/kubernetes
PEERS := .venv/peers
SPACY_MODELS := .venv/spacy-models

.PHONY: demo test test-docs test-install test-peers test-browser test-clusters test-kubernetes \
	notebooks peers lint format

demo: .venv/demo.installed
	$(BIN)/python examples/demo.py

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

# Runs the examples of the README and the manual: see tests/docs/test_examples.py.
test-docs: .venv/dev.installed
	$(BIN)/pytest tests/docs

test-install:
	tests/install/check-wheel $(PYTHON)

# Compares exports and scores with gensim, and builds with spaCy's parsers.
test-peers: .venv/dev.installed .venv/spacy.installed peers $(SPACY_MODELS)/installed
	PYTHONPATH="$(CURDIR)/$(SPACY_MODELS)" $(BIN)/pytest tests/peers

# Creates the environment of the peers that have no build for Python 3.15. Requires micromamba.
peers: $(PEERS)/installed

# Drives the dashboards in Chromium, which has to be on the PATH, and runs the notebooks.
test-browser: .venv/dev.installed .venv/browser.installed
	$(BIN)/pytest tests/dashboard/browser

notebooks: demo .venv/notebooks.installed
	$(BIN)/jupyter lab notebooks

# Builds on scheduler and worker processes, and on dask-jobqueue with scripts for Slurm's commands.
test-clusters: .venv/dev.installed
	$(BIN)/pytest -m cluster tests/execution tests/benchmarks

# Runs jobs against a Kubernetes control plane of its own: see cluster/README.md.
test-kubernetes: .venv/dev.installed .venv/integration.installed $(KUBERNETES)/bin/kube-apiserver
	PATH="$(CURDIR)/$(KUBERNETES)/bin:$$PATH" $(BIN)/pytest tests/kubernetes/integration

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev.installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Installs the package with the extra of that name.
.venv/%.installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --prefer-binary --editable '.[$*]'
	touch $@

$(PEERS)/installed: benchmarks/peers/environment.yml
	rm -rf $(PEERS)
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(PEERS)" --file $<
	touch $@

# Without Python in the prefix, micromamba unpacks these pure-Python packages at its root.
$(SPACY_MODELS)/installed:
	rm -rf $(SPACY_MODELS)
	micromamba create --quiet --yes --no-deps --prefix "$(CURDIR)/$(SPACY_MODELS)" \
		--channel conda-forge spacy-model-en_core_web_sm=3.8 spacy-model-de_core_news_sm=3.8
	touch $@

$(KUBERNETES)/bin/kube-apiserver: | .venv/dev.installed
	micromamba create --quiet --yes --prefix $(CURDIR)/$(KUBERNETES) --channel conda-forge \
		kubernetes-server=1.34 kubernetes-client=1.34 etcd openssl
