#   make test-release  builds a release from git's history, and runs its folder of
#                      tests/compatibility against it. RELEASE=0.1.0 picks one.
#
# CI runs the same folders against today's code, in `make test`, `test-python` and `test-js`.

RELEASE ?= 0.1.0
COMMIT_OF_0.1.0 := cb5e81d
RELEASE_BUILD := $(abspath $(BUILD))/release-$(RELEASE)
RELEASE_SOURCE := $(RELEASE_BUILD)/source
JS_PROJECT := $(abspath $(BUILD))/js-compatibility
JS_TOOLS := $(CURDIR)/bindings/js/node_modules

.PHONY: test-release test-release-native test-release-python test-release-js
.PHONY: test-js-compatibility lint-js-compatibility

# $(call js_project,PACKAGE,RELEASES) makes a user's project, in which the programs of those
# releases find that build of the package, and TensorFlow.js.
define js_project
	rm -rf "$(JS_PROJECT)"
	mkdir -p "$(JS_PROJECT)/node_modules/restride" "$(JS_PROJECT)/compatibility"
	cp -R "$(1)/dist" "$(1)/package.json" "$(JS_PROJECT)/node_modules/restride/"
	ln -s "$(JS_TOOLS)/@tensorflow" "$(JS_PROJECT)/node_modules/"
	cp -R tests/compatibility/$(2) "$(JS_PROJECT)/compatibility/"
	cp tests/releases/tsconfig.json "$(JS_PROJECT)/"
	echo '{"type": "module"}' > "$(JS_PROJECT)/package.json"
endef

TEST_JS_PROJECT = $(if $(CHROMIUM),,scripts/need chromium:chromium &&) \
                  cd "$(JS_PROJECT)" && "$(JS_TOOLS)/.bin/tsc" && \
                  node --test --test-reporter=spec compatibility/*/js/*.test.js && \
                  node "$(CURDIR)/tests/releases/pages.mjs" compatibility/*/js/*.page.js

test-js: test-js-compatibility
test-js-compatibility: js-dist
	$(call js_project,bindings/js,*)
	$(TEST_JS_PROJECT)

lint-web: lint-js-compatibility
lint-js-compatibility: js-dist
	$(call js_project,bindings/js,*)
	cd "$(JS_PROJECT)" && "$(JS_TOOLS)/.bin/eslint" --config "$(CURDIR)/bindings/js/eslint.config.js"
	"$(JS_TOOLS)/.bin/prettier" --config bindings/js/package.json --check tests/compatibility/*/js \
	  tests/releases

test-release: test-release-native test-release-python test-release-js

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

test-release-js: bindings/js/node_modules/.package-lock.json | $(RELEASE_SOURCE)
	$(MAKE) -C "$(RELEASE_SOURCE)" js-dist BUILD=build
	$(call js_project,$(RELEASE_SOURCE)/bindings/js,$(RELEASE))
	$(TEST_JS_PROJECT)
