#   make npm-package   the npm package, as build/restride-VERSION.tgz
#   make playground    builds the playground into build/playground, and serves it
#   make test-web      test-gles (Mesa), test-wasm (the kernels), test-js (Node and Chromium)
#   make test-firefox  the seeded tests in Firefox; FIREFOX=COMMAND names another than firefox-esr
#   make lint-web      tsc, eslint, prettier, and clang-tidy on the gles back end
#   make bench-web     against plain loops, and against TensorFlow.js

JS := bindings/js
JS_FILES := $(JS) tests/bindings/js bench/js eslint.config.js
WEB_BUILD := $(abspath $(BUILD))
WEB_CONFIGURE = cmake -S . -DRESTRIDE_GLES=ON -DRESTRIDE_CUDA=OFF -DRESTRIDE_CLI=OFF \
                -DRESTRIDE_INSTALL=OFF -DRESTRIDE_WERROR=$(WERROR) --log-level=WARNING \
                --no-warn-unused-cli
WASM_CONFIGURE = scripts/with-emscripten emcmake $(WEB_CONFIGURE) -B $(BUILD)/wasm \
                 -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_CXX_FLAGS=-fwasm-exceptions
WASM_BUILD = scripts/with-emscripten cmake --build $(BUILD)/wasm --parallel $(JOBS) --target
WEB_LIBRARIES := libhwy-dev libfmt-dev libdivide-dev libdlpack-dev

.PHONY: npm-package playground test-web test-gles test-wasm test-js lint-web bench-web
.PHONY: test-firefox configure-gles js-dist js-playground

node_modules/.package-lock.json: package-lock.json
	@scripts/need nodejs:node npm:npm
	npm ci --ignore-scripts

js-dist: node_modules/.package-lock.json
	@scripts/need cmake:cmake $(WEB_LIBRARIES)
	$(WASM_CONFIGURE)
	$(WASM_BUILD) restride_js
	cd $(JS) && rm -rf dist && npx tsc
	cp $(BUILD)/wasm/core.js $(JS)/src/core.d.ts $(JS)/dist/

npm-package: js-dist
	cp LICENSE $(JS)/
	cd $(JS) && npm pack --silent --pack-destination "$(WEB_BUILD)"

js-playground: js-dist
	cd $(JS) && npx vite build playground --base ./ --outDir "$(WEB_BUILD)/playground" \
	  --emptyOutDir --logLevel error

playground: js-playground
	cd $(JS) && npx vite preview --outDir "$(WEB_BUILD)/playground"

configure-gles:
	@scripts/need $(TOOLS) $(WEB_LIBRARIES) googletest libegl-dev libgles-dev libegl-mesa0 libgl1-mesa-dri
	$(WEB_CONFIGURE) -B $(BUILD)/gles -DRESTRIDE_TESTS=ON

test-gles: configure-gles
	cmake --build $(BUILD)/gles --parallel $(JOBS) --target gles_test
	$(CTEST) --test-dir $(BUILD)/gles --tests-regex gles_test

test-wasm:
	@scripts/need cmake:cmake $(WEB_LIBRARIES) googletest
	$(WASM_CONFIGURE) -DRESTRIDE_TESTS=ON
	$(WASM_BUILD) wasm_test
	$(CTEST) --test-dir $(BUILD)/wasm --tests-regex wasm_test

test-js: npm-package js-playground
	@$(if $(CHROMIUM),,scripts/need chromium:chromium)
	BUILD="$(WEB_BUILD)" node --test --test-reporter=spec tests/bindings/js/*.test.js

# Without a display, Firefox has no WebGL.
test-firefox: js-dist
	@scripts/need $(if $(FIREFOX),,firefox-esr:firefox-esr) xvfb:xvfb-run xauth:xauth \
	  libegl1 libegl-mesa0 libgl1-mesa-dri libpci3
	xvfb-run --auto-servernum node tests/bindings/js/firefox.js

test-web:
	$(MAKE) test-wasm
	$(MAKE) test-js
	$(MAKE) test-gles

lint-web: js-dist configure-gles
	@scripts/need clang-tidy:clang-tidy
	npx tsc --project $(JS)/playground
	npx eslint $(JS_FILES)
	npx prettier --check --ignore-path $(JS)/.gitignore $(JS_FILES)
	JOBS=$(JOBS) scripts/tidy $(BUILD)/gles /backends/gles/
	clang-tidy --quiet src/backends/gles/exchange.cpp $(JS)/wasm/exports.cpp \
	  tests/bindings/js/wasm_test.cpp -- -std=c++20 -Iinclude -Isrc -Itests \
	  -isystem /usr/src/googletest/googletest/include

bench-web: js-dist
	@$(if $(CHROMIUM),,scripts/need chromium:chromium)
	node bench/js/frames.js
	node bench/js/browser.js bench/js/frames.js
	node bench/js/tfjs.js
	node bench/js/browser.js bench/js/webgl.js
