PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
TOOLS := $(CURDIR)/.tools
VENV := .venv/installed

# A program that is not on PATH comes from conda-forge, into .tools/, without root.
RUBY ?= $(or $(shell ruby -e 'require "minitest"; print RbConfig.ruby if RUBY_VERSION >= "3"' 2>/dev/null),$(TOOLS)/ruby/bin/ruby)
OLD_RUBY ?= $(TOOLS)/ruby-2.6/bin/ruby
MICROMAMBA ?= $(or $(shell command -v micromamba),$(TOOLS)/micromamba/bin/micromamba)
RUBOCOP ?= $(or $(shell command -v rubocop),$(TOOLS)/gems/bin/rubocop)

PYTEST = PATH="$(BIN):$(dir $(MICROMAMBA)):$$PATH" TFGPU_TEST_RUBIES="$(RUBY):$(OLD_RUBY)" "$(BIN)/pytest"

.PHONY: formulae lock test test-install lint bench bench-render

formulae: $(VENV)
	"$(BIN)/tfgpu" render

lock: $(VENV) $(MICROMAMBA)
	PATH="$(dir $(MICROMAMBA)):$$PATH" "$(BIN)/tfgpu" lock $(STACKS)

test: $(VENV) $(RUBY) $(OLD_RUBY) $(MICROMAMBA)
	$(PYTEST) --numprocesses=2 --dist=loadgroup $(ARGS)

test-install: $(VENV) $(RUBY) $(MICROMAMBA)
	$(PYTEST) -m install $(ARGS)

bench: bench-render
	"$(BIN)/python" benchmarks/install.py $(ARGS)
	"$(BIN)/python" benchmarks/adapt.py $(ARGS)
	"$(BIN)/python" benchmarks/project.py $(ARGS)
	"$(BIN)/python" benchmarks/setup.py $(ARGS)
	"$(BIN)/python" benchmarks/command.py
	"$(BIN)/python" benchmarks/reading.py

bench-render: $(VENV)
	"$(BIN)/python" benchmarks/render.py

lint: $(VENV) $(RUBOCOP)
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache
	GEM_PATH="$(TOOLS)/gems:" "$(RUBOCOP)"
	"$(BIN)/tfgpu" check

$(VENV): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tfgpu needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --editable '.[dev]'
	touch $@

$(TOOLS)/ruby/bin/ruby: | $(VENV)
	"$(BIN)/python" scripts/conda_install.py "$(TOOLS)/ruby" ruby

$(TOOLS)/ruby-2.6/bin/ruby: | $(VENV)
	"$(BIN)/python" scripts/conda_install.py "$(TOOLS)/ruby-2.6" 'ruby 2.6.*'

$(TOOLS)/micromamba/bin/micromamba: | $(VENV)
	"$(BIN)/python" scripts/conda_install.py "$(TOOLS)/micromamba" micromamba

$(TOOLS)/gems/bin/rubocop: | $(RUBY)
	"$(RUBY)" -S "$(dir $(RUBY))gem" install --no-document --install-dir "$(TOOLS)/gems" rubocop --version '~> 1.39.0'
