#   make bench         the workloads of bench/workloads.json against a plain copy
#   make bench-jobs    whole jobs, each a fused chain of ops, and conversions, against a plain copy
#   make bench-small   what a call costs on small tensors, from C++
#   make bench-engine  an inference engine's moves from C, against plain loops; ENGINE_FLAGS=--help
#   make bench-kernels each routine of the CPU back end alone, in L1, for each instruction set
#   make bench-cliffs  random permutations: the median, and the ten slowest
#   make bench-peers   races the peers, and rewrites the results in docs/ (Linux; half an hour).
#                      PEER_FLAGS='--only chains' takes a few minutes
#
# The last gets the peers from conda-forge, into the user's cache folder. Without a conda, install
# any of them with pip and name the interpreters: PEERS="env1/bin/python env2/bin/python".

PEER_ENVS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/restride/peers
PEER_LIST := grep -v '^\#' bench/peers/environments.txt

ifeq ($(origin PEERS),undefined)
PEERS = $(foreach name,$(shell $(PEER_LIST) | cut -d' ' -f1),"$(PEER_ENVS)/$(name)/bin/python")
bench-peers: peer-envs
endif

.PHONY: bench bench-jobs bench-small bench-engine bench-kernels bench-cliffs
.PHONY: bench-peers peer-envs

bench: all
	$(BUILD)/restride bench depth models hptt

bench-jobs: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target whole_jobs
	$(BUILD)/bench/whole_jobs

bench-small: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target small_calls
	$(BUILD)/bench/small_calls

bench-engine: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target engine
	$(BUILD)/bench/engine $(ENGINE_FLAGS)

bench-kernels: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target routines
	$(BUILD)/bench/routines

bench-cliffs: all
	@scripts/need python3:python3
	python3 bench/cliffs.py $(BUILD)/restride

peer-envs:
	@[ -n "$(CONDA)" ] || { echo 'No conda was found: name interpreters with PEERS="..."'; exit 1; }
	@set -f; $(PEER_LIST) | while read -r name packages; do \
	  list="$(PEER_ENVS)/$$name/packages.txt"; \
	  echo $$packages | cmp -s - "$$list" && continue; \
	  echo "Installing in $(PEER_ENVS)/$$name: $$packages"; \
	  "$(CONDA)" create -y -q -p "$(PEER_ENVS)/$$name" --override-channels -c conda-forge \
	    $$packages </dev/null && echo $$packages >"$$list" || exit 1; \
	done

bench-peers: all python-wheel
	PYTHONPATH="$(PYTHON_BUILD)/site" "$(PYTHON)" -B bench/peers/compare.py $(BUILD)/restride \
	  $(PEERS) $(PEER_FLAGS)
