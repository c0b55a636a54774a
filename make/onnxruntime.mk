#   make onnxruntime-plugin  build/librestride_onnxruntime.so, a provider for ONNX Runtime
#   make test-onnxruntime    its tests, and clang-tidy
#   make bench-onnxruntime   exported models, with the plugin and without
#
# The headers come from conda-forge, into the user's cache folder. Without a conda, unpack one of
# ONNX Runtime's release archives, 1.24 or later, and name it: ONNXRUNTIME=FOLDER.

FETCHED_ONNXRUNTIME := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/restride/onnxruntime-1.24.2
ONNXRUNTIME ?= $(FETCHED_ONNXRUNTIME)
ONNXRUNTIME_PLUGIN := $(abspath $(BUILD))/librestride_onnxruntime.so

.PHONY: onnxruntime-plugin test-onnxruntime bench-onnxruntime

$(FETCHED_ONNXRUNTIME):
	@[ -n "$(CONDA)" ] || { echo 'No conda was found: name the headers with ONNXRUNTIME=FOLDER'; exit 1; }
	"$(CONDA)" create -y -q -p $@ --override-channels -c conda-forge --no-deps \
	  'onnxruntime-cpp=1.24.2=*cpu'

onnxruntime-plugin: $(filter $(FETCHED_ONNXRUNTIME),$(ONNXRUNTIME))
	@scripts/need $(TOOLS) $(LIBRARIES)
	$(CONFIGURE) -B $(BUILD) -DRESTRIDE_ONNXRUNTIME=ON -DRESTRIDE_onnxruntime_DIR="$(ONNXRUNTIME)"
	cmake --build $(BUILD) --parallel $(JOBS) --target restride_onnxruntime

test-onnxruntime: onnxruntime-plugin
	@scripts/need clang-tidy:clang-tidy
	PYTHONPATH=bench "$(PYTHON)" -B -m pytest tests/bindings/onnxruntime \
	  --plugin "$(ONNXRUNTIME_PLUGIN)" $(PYTEST_FLAGS)
	JOBS=$(JOBS) scripts/tidy $(BUILD) /bindings/onnxruntime/
	JOBS=$(JOBS) scripts/compile-alone $(BUILD) ^bindings/onnxruntime/

bench-onnxruntime: onnxruntime-plugin
	"$(PYTHON)" -B bench/onnx_models.py "$(ONNXRUNTIME_PLUGIN)"
