// The config.json beside a model's weights, as transformers writes it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "restride/dims.hpp"
#include "restride/dtype.hpp"

namespace restride::io {

struct QuantizationConfig {
  std::string method;  // Empty if none is named.
  std::string format;
  std::vector<Dims> blocks;     // Sizes for a weight's last axes.
  bool has_transforms = false;  // The model then rotates its activations to suit the weights.
};

QuantizationConfig read_quantization_config(std::string_view json);

// What has become of a model's tensors.
struct ModelChanges {
  // The float that most elements had and have, if that is to be told.
  std::optional<DType> old_dtype;
  std::optional<DType> new_dtype;
  bool ends_quantization = false;
  // Those whose matrices are not quantised, in a model that still is, and the new ones among them.
  std::vector<std::string> plain_modules;
  std::vector<std::string> new_plain_modules;
};

// The same text if nothing in it has to change.
std::string updated_config(std::string_view json, const ModelChanges& changes);

}  // namespace restride::io
