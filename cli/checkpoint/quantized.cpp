#include "checkpoint/quantized.hpp"

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"

namespace restride::cli {
namespace {

constexpr std::string_view kFp8 = "fp8";
constexpr std::string_view kCompressedTensors = "compressed-tensors";

constexpr std::array kActivationNames = {"input_scale",       "input_zero_point", "output_scale",
                                         "output_zero_point", "activation_scale", "q_scale",
                                         "k_scale",           "v_scale",          "kv_scale"};

// Without a configuration, the first of these in the name of a weight or a companion tells its
// kind.
constexpr std::pair<std::string_view, std::string_view> kKindsByName[] = {
    {"qweight", "GPTQ or AWQ"},
    {"absmax", "bitsandbytes"},
    {"SCB", "bitsandbytes"},
    {"weight_packed", "packed compressed-tensors"},
    {"_blocks", "MX"}};

bool is_float8(std::string_view dtype) {
  return dtype.starts_with("F8_E4M3") || dtype.starts_with("F8_E5M2");
}

std::string stem_for(const std::string& weight_name) {
  const std::optional<std::string_view> stem = io::stem_of(weight_name);
  return stem ? std::string(*stem) : weight_name + '_';
}

// Both methods multiply, though fp8 calls its scale an inverse.
Role role_by_name(const NamedTensor& companion, std::string_view method) {
  const NamedTensor& weight = *companion.weight;
  const std::string& name = companion.name;
  const bool may_be_fp8 = method != kCompressedTensors && is_float8(weight.content->dtype);
  if (name == weight.name + "_scale" || (may_be_fp8 && name == weight.name + "_scale_inv")) {
    return io::is_wide_float(companion.content->dtype) ? Role::Scale : Role::Foreign;
  }
  if (method != kFp8 && name == weight.name + "_zero_point") return Role::ZeroPoint;
  const std::string stem = stem_for(weight.name);
  const auto is_it = [&](const char* word) { return name == stem + word; };
  return std::any_of(kActivationNames.begin(), kActivationNames.end(), is_it) ? Role::Activation
                                                                              : Role::Foreign;
}

// The sizes are those of the weight's last axes.
std::optional<Block> block_if_it_fits(const Dims& sizes, const Content& weight,
                                      const Content& companion) {
  if (companion.rank() != weight.rank() || sizes.size() > weight.rank()) return std::nullopt;
  Block block(weight.rank() - sizes.size(), 1);
  block.insert(block.end(), sizes.begin(), sizes.end());
  for (int axis = 0; axis < weight.rank(); ++axis) {
    if (ceil_div(weight.shape[axis], block[axis]) != companion.shape[axis]) return std::nullopt;
  }
  return block;
}

std::optional<Block> block_by_shapes(const Content& weight, const Content& companion) {
  Block block(weight.rank(), kWholeAxis);
  if (companion.is_one_number()) return block;
  if (companion.rank() > weight.rank()) return std::nullopt;
  for (int axis = 0; axis < companion.rank(); ++axis) {
    const int64_t count = companion.shape[axis];
    if (count == weight.shape[axis]) {
      block[axis] = 1;
    } else if (count != 1) {
      if (count == 0 || count > weight.shape[axis] || companion.rank() < weight.rank())
        return std::nullopt;
      block[axis] = kUnknownSize;
    }
  }
  return block;
}

// An activation has no axis of a matrix, but one for stacked matrices.
bool suits_an_activation(const Content& weight, const Content& companion) {
  const int first = std::clamp(weight.rank() - 2, 0, companion.rank());
  return std::all_of(companion.shape.begin() + first, companion.shape.end(),
                     [](int64_t count) { return count == 1; });
}

// Where the names of two weights' companions overlap, one belongs to the weight that it continues.
void attach(NamedTensor& companion, NamedTensor& weight) {
  if (companion.weight != nullptr) {
    if (!companion.name.starts_with(weight.name)) return;
    std::erase(companion.weight->companions, &companion);
  }
  if (companion.role == Role::ForeignWeight) return;
  companion.role = Role::Foreign;
  companion.weight = &weight;
  weight.companions.push_back(&companion);
}

}  // namespace

Quantization::Quantization(io::QuantizationConfig config, const std::vector<Transform>& lines)
    : config_(std::move(config)), named_kind_(quote(config_.method)) {
  if (!config_.format.empty()) named_kind_ += text(" in the format {}", quote(config_.format));
  if (config_.has_transforms) named_kind_ += " with a transform_config";
  for (const Transform& line : lines) {
    if (!line.weight_block.empty()) given_blocks_.emplace_back(line.weight_block);
  }
}

void Quantization::assign_roles(const std::vector<io::QuantizedWeight>& found, Model& model) const {
  const auto tensor_of = [&](const io::CheckpointEntry* entry) -> NamedTensor& {
    return *model.tensors().at(entry->name);
  };
  for (const io::QuantizedWeight& names : found) {
    NamedTensor& weight = tensor_of(names.weight);
    if (weight.role != Role::Plain) continue;
    weight.role = Role::ForeignWeight;
    for (const io::CheckpointEntry* entry : names.scales) attach(tensor_of(entry), weight);
    for (const io::CheckpointEntry* entry : names.others) attach(tensor_of(entry), weight);
  }
  // Under a method that is named, a narrow matrix is quantised even if no scale can be found.
  const bool is_known = config_.method == kFp8 || config_.method == kCompressedTensors;
  for (const auto& [name, tensor] : model.tensors()) {
    const Content& content = *tensor->content;
    if (tensor->role == Role::Plain && !config_.method.empty() && may_be_quantized(content) &&
        (!is_known || is_float8(content.dtype) || content.dtype == "I8")) {
      tensor->role = Role::ForeignWeight;
    }
    if (tensor->role != Role::ForeignWeight) continue;
    if (understands(*tensor)) {
      tensor->role = Role::Weight;
    } else {
      tensor->kind = kind_of(*tensor);
      for (NamedTensor* companion : tensor->companions) companion->role = Role::Foreign;
    }
  }
}

bool Quantization::understands(NamedTensor& weight) const {
  const std::string& method = config_.method;
  const Content& content = *weight.content;
  if (!method.empty() && method != kFp8 && method != kCompressedTensors) return false;
  if (config_.has_transforms) return false;
  if (!is_float8(content.dtype) && (content.dtype != "I8" || method == kFp8)) return false;
  int scales = 0;
  for (NamedTensor* companion : weight.companions) {
    const Role role = companion->role = role_by_name(*companion, method);
    std::optional<Block> block = block_of(content, *companion->content);
    if (role == Role::Foreign || !block) return false;
    if (role == Role::Activation && !suits_an_activation(content, *companion->content))
      return false;
    companion->block = std::move(*block);
    scales += role == Role::Scale ? 1 : 0;
  }
  std::stable_sort(weight.companions.begin(), weight.companions.end(),
                   [](auto* a, auto* b) { return a->role < b->role; });
  return scales == 1;
}

std::string_view Quantization::kind_of(const NamedTensor& weight) const {
  const bool is_fp8 = config_.method == kFp8;
  if (weight.companions.empty() && is_fp8) return "'fp8' but has no scale";
  for (const NamedTensor* companion : weight.companions) {
    const std::string_view dtype = companion->content->dtype;
    if (dtype == "F8_E8M0" || (dtype == "U8" && is_float8(weight.content->dtype))) return "MX";
  }
  if (is_fp8) return "'fp8' but has other dtypes, names or shapes than that gives";
  if (!config_.method.empty()) return named_kind_;
  for (const auto& [word, kind] : kKindsByName) {
    const auto has_it = [&, &part = word](const NamedTensor* tensor) {
      return tensor->name.find(part) != std::string::npos;
    };
    if (has_it(&weight) ||
        std::any_of(weight.companions.begin(), weight.companions.end(), has_it)) {
      return kind;
    }
  }
  return "neither 'fp8' nor 'compressed-tensors'";
}

std::optional<Block> Quantization::block_of(const Content& weight, const Content& companion) const {
  for (const std::vector<Dims>* declared : {&given_blocks_, &config_.blocks}) {
    std::optional<Block> found;
    for (const Dims& sizes : *declared) {
      std::optional<Block> block = block_if_it_fits(sizes, weight, companion);
      if (!block) continue;
      if (found && !are_equivalent(*found, *block, weight))
        return block_by_shapes(weight, companion);
      found = std::move(block);
    }
    if (found) return found;
  }
  return block_by_shapes(weight, companion);
}

bool may_be_quantized(const Content& content) {
  return content.rank() > 1 && io::may_be_quantized(content.dtype);
}

bool are_equivalent(const Block& a, const Block& b, const Content& weight) {
  for (int axis = 0; axis < weight.rank(); ++axis) {
    const int64_t size = weight.shape[axis];
    if (std::min(a[axis], size) != std::min(b[axis], size)) return false;
  }
  return true;
}

std::string name_beside(const NamedTensor& companion, const std::string& weight_name) {
  const std::string& old = companion.weight->name;
  const std::string stem = stem_for(old);
  const bool shares_stem = companion.name.starts_with(stem);
  if (companion.name.starts_with(old) && !(shares_stem && companion.role == Role::Activation)) {
    return weight_name + companion.name.substr(old.size());
  }
  return shares_stem ? stem_for(weight_name) + companion.name.substr(stem.size()) : companion.name;
}

}  // namespace restride::cli
