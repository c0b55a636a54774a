#   make test-release  builds a release from git's history, and runs its folder of
#                      tests/compatibility against it. RELEASE=0.1.0 picks one.
#
# CI runs the same folders against today's code, in `make test`, `test-python` and `test-js`.

RELEASE ?= 0.1.0
COMMIT_OF_0.1.0 := cb5e81d
RELEASE_BUILD := $(abspath $(BUILD))/release-$(RELEASE)
RELEASE_SOURCE := $(RELEASE_BUILD)/source

.PHONY: test-release test-release-native test-release-python

test-release: test-release-native test-release-python

$(RELEASE_SOURCE):
	$(if $(COMMIT_OF_$(RELEASE)),,$(error make/releases.mk has no commit for $(RELEASE)))
	@mkdir -p "$(RELEASE_BUILD)"
	git archive --prefix=source/ --output="$@.tar" $(COMMIT_OF_$(RELEASE))
	tar -x -f "$@.tar" -C "$(RELEASE_BUILD)"

test-release-native: | $(RELEASE_SOURCE)
	@scripts/need $(TOOLS) $(LIBRARIES)
	cmake -S tests/releases -B "$(RELEASE_BUILD)/native" -DCMAKE_BUILD_TYPE=Release \
	  -DRELEASE=$(RELEASE) -DRELEASE_SOURCE="$(RELEASE_SOURCE)" -DRESTRIDE_CUDA=OFF \
	  -DRESTRIDE_GLES=OFF --log-level=WARNING
	cmake --build "$(RELEASE_BUILD)/native" --parallel $(JOBS)
	$(CTEST) --test-dir "$(RELEASE_BUILD)/native"

test-release-python: | $(RELEASE_SOURCE)
	$(MAKE) -C "$(RELEASE_SOURCE)" python-wheel BUILD=build PYTHON="$(PYTHON)"
	PYTHONPATH="$(RELEASE_SOURCE)/build/python/site" "$(PYTHON)" -m pytest --quiet \
	  tests/compatibility/$(RELEASE)/python
