# make demo, make test, make test-all, make bench, make docs, make setup, make clean. See docs/development/testing.md.
PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
# Without cached bytecode, every Ansible command starts seconds later.
unexport PYTHONDONTWRITEBYTECODE
# Otherwise molecule starts with a warning that a collection's scenarios should move.
export MOLECULE_GLOB := molecule/*/molecule.yml

QEMU_PACKAGES := qemu-system-x86 qemu-utils mmdebstrap debian-archive-keyring e2fsprogs fdisk openssh-client
TEST_PACKAGES := acpica-tools cpio git gcc iucode-tool libc6-dev numactl
LONG_PACKAGES := ovmf kmod libarchive-tools zstd qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross
STEP = @printf '\n==> %s\n'
# For what this machine cannot run. With STRICT=1 that is an error.
LEAVE_OUT = { echo "LEFT OUT: $(1)" | tee -a $(VENV)/left-out; test -z "$(STRICT)"; }
# A scenario's failure scrolls away under whatever runs after it, so it is printed again at the end.
REPEATING_FAILURES = @rm -f .lab/*.failure; $(1) || { tail --verbose --lines=+1 .lab/*.failure 2> /dev/null; false; }

.PHONY: demo test test-all test-chosen bench docs setup clean
.PHONY: lab-packages test-packages long-packages lint sanity unit unit-3.6 container guest

demo: setup lab-packages
	$(STEP) 'Booting a guest with two sockets and 8 CPUs'
	@python -m lab up demo inventories/lab/hosts.yml
	$(STEP) 'The layout before'
	@python -m lab ssh demo sudo sh < lab/show-layout
	$(STEP) 'ansible-playbook tune-worker.yml'
	@ansible-playbook --inventory inventories/lab tune-worker.yml
	$(STEP) 'The layout after'
	@python -m lab ssh demo sudo sh < lab/show-layout
	$(STEP) 'node-tuning verify'
	@python -m lab ssh demo sudo node-tuning verify
	$(STEP) 'The guest stays up until "make clean". Try: $(VENV)/bin/ansible-playbook tune-worker.yml'

# Two parts at a time, since each keeps about one core busy. The longest start early, so that both cores end together.
test: setup lab-packages test-packages
	@: > $(VENV)/left-out
	+$(call REPEATING_FAILURES,$(MAKE) --no-print-directory --jobs=2 guest lint unit unit-3.6 sanity container)
	$(STEP) 'make test passed'
	@cat $(VENV)/left-out

# make test and every long scenario, or SCENARIOS="tuned gate" alone.
test-all: setup long-packages
	$(call REPEATING_FAILURES,python -m lab.suite all $(SCENARIOS))

# The long scenarios that CI chooses for what has changed since the commit SINCE.
test-chosen: setup long-packages
	$(call REPEATING_FAILURES,python -m lab.suite chosen $(if $(BEGAN),--began=$(BEGAN)) $(if $(SINCE),--since=$(SINCE)))

# One after another, on a machine that does nothing else. A missed target ends it, so the one that has any comes last.
bench: setup test-packages
	@tools/install-packages likwid
	$(STEP) 'Applying and verifying hpc-compute, with tuned-adm and with node-tuning'
	@python -m bench.apply_speed
	$(STEP) 'The gate, the probes, the report and node-tuning run, on this machine'
	@python -m bench.gate_rates && python -m bench.host && python -m bench.report_scale && python -m bench.run_overhead
	$(STEP) 'The search for settings, on simulated workloads'
	@python -m bench.search_quality
	$(STEP) 'The prolog of a job that asks for a preset'
	@python -m bench.prolog_overhead
	$(STEP) 'Rollouts over a modelled cluster that is always full'
	@python -m bench.busy_cluster && python -m bench.busy_cluster --nodes 10000 --time-a-pass
	@for more in '--jobs mixed' '--jobs mixed --reservations' '--nodes 500 --rack-cap 2'; do \
	python -m bench.busy_cluster --json $$more || exit; done
	$(STEP) 'A survey of 1,000 simulated nodes'
	@python -m bench.survey_scale
	$(STEP) 'plan.yml on 600 captures'
	@python -m bench.change_scale
	$(STEP) 'audit.yml on 600 captures'
	@python -m bench.audit_scale
	$(STEP) 'The page of diagnose.yml for 2,000 nodes'
	@python -m bench.diagnosis_scale
	$(STEP) 'Reading a trace of a million events, and of ten million'
	@python -m bench.trace_reading
	$(STEP) 'Facts on 800 and on 8,192 CPUs'
	@python -m bench.facts_scale
	$(STEP) 'A guest untuned, under TuneD and under partitioned'
	@python -m bench.guests

lint: setup
	$(STEP) 'ruff, mypy and ansible-lint'
	ruff check
	ruff format --check
	mypy
	ansible-lint

unit: setup test-packages
	$(STEP) 'Unit tests, with the branch coverage of plugins/'
	pytest -q --cov=plugins

unit-3.6: setup test-packages
	$(STEP) 'Unit tests of the node code on Python 3.6'
	@tools/make-python36 .venv36; case $$? in \
	0) .venv36/bin/python -m pytest -q -p no:cacheprovider tests/unit;; \
	3) $(call LEAVE_OUT,the unit tests on Python 3.6 (install it with pyenv; or install micromamba));; \
	*) exit 1;; esac

sanity: setup test-packages
	$(STEP) 'ansible-test sanity'
	@tools/sanity

container: setup lab-packages
	$(STEP) 'Molecule: container and packages'
	@if docker info > /dev/null 2>&1; then molecule test --scenario-name container && molecule test --scenario-name packages; \
	else $(call LEAVE_OUT,molecule scenarios 'container' and 'packages' (no Docker engine)); fi

guest: setup lab-packages
	$(STEP) 'Molecule: default, in a guest'
	tools/scenario default
	$(STEP) 'Molecule: rollout, with one node'
	LAB_NODES=1 tools/scenario rollout

docs: setup
	python -m tools.reference

setup: $(VENV)/installed

$(VENV)/installed: requirements.txt
	$(STEP) 'Making the Python environment in $(VENV)'
	@$(PYTHON) -c 'import ensurepip' 2> /dev/null || tools/install-packages python3 python3-venv
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --no-compile --requirement requirements.txt
	@touch $@

lab-packages:
	@tools/install-packages $(QEMU_PACKAGES)

test-packages: lab-packages
	@tools/install-packages $(TEST_PACKAGES)

long-packages: test-packages
	@tools/install-packages $(LONG_PACKAGES)

# The images stay, in the user's cache directory.
clean:
	@test ! -d .lab || $(VENV)/bin/python -m lab destroy
	rm -rf .lab inventories/lab/hosts.yml reports
