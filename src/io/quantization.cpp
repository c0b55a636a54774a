#include "io/quantization.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

namespace restride::io {
namespace {

using Tensors = std::span<const CheckpointEntry* const>;
using Words = std::span<const char* const>;

constexpr std::string_view kModuleSeparators = "./";
constexpr std::string_view kWordSeparators = "./_";

// A scale's name has one of these words, after what it shares with its weight's:
//   m.weight, m.weight_scale_inv    fp8         m.qweight, m.scales           GPTQ, AWQ
//   m.weight, m.weight.absmax       4-bit bnb   m.weight_packed, m.weight_scale
//   m.weight, m.SCB                 8-bit bnb   m.up_blocks, m.up_scales      MX
constexpr std::array kScaleWords = {"scale", "scales", "qscale", "absmax", "SCB"};
constexpr std::array kOtherWords = {"zero",  "zeros", "qzeros", "shift",   "biases",   "idx",
                                    "shape", "quant", "groups", "invperm", "codebooks"};
// What a weight's name may end in, and its scale's need not repeat.
constexpr std::array kWeightEndings = {"weight", "qweight", "weight_packed", "kernel", "blocks",
                                       "codes",  "W_q",     "data._data",    "data",   "qdata"};

constexpr std::array kWideFloats = {"F64", "F32", "F16", "BF16"};
constexpr std::array kNeverQuantized = {"BOOL", "C64", "I64", "U64"};

bool is_among(std::string_view word, Words words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool has_word(std::string_view name, Words words) {
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of(kWordSeparators));
    if (is_among(word, words)) return true;
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return false;
}

// The tensors are in the order of their names. Those of a module further down are not the weight's,
// but whatever continues its own name with a dot is.
void add_parameters(QuantizedWeight& found, std::string_view stem, Tensors tensors) {
  const std::string own = found.weight->name + '.';
  auto next =
      std::partition_point(tensors.begin(), tensors.end(),
                           [&](const CheckpointEntry* entry) { return entry->name < stem; });
  for (; next != tensors.end() && (*next)->name.starts_with(stem); ++next) {
    const std::string_view name = (*next)->name;
    const std::string_view rest = name.substr(stem.size());
    const bool is_further_down = rest.find_first_of(kModuleSeparators) != std::string_view::npos;
    if (*next == found.weight || (is_further_down && !name.starts_with(own))) continue;
    if (has_word(rest, kScaleWords)) {
      found.scales.push_back(*next);
    } else if (has_word(rest, kOtherWords)) {
      found.others.push_back(*next);
    }
  }
}

QuantizedWeight with_parameters(const CheckpointEntry& entry, Tensors tensors) {
  QuantizedWeight found{&entry, {}, {}};
  // A wide float may hold packed bits too, but a `scale` that merely stands beside it is a layer's.
  const bool is_wide = is_wide_float(entry.dtype);
  if (!may_be_quantized(entry.dtype) && !(is_wide && entry.name.ends_with("weight"))) return found;
  if (const auto stem = is_wide ? std::nullopt : stem_of(entry.name)) {
    add_parameters(found, *stem, tensors);
  } else {
    for (const char separator : kWordSeparators)
      add_parameters(found, entry.name + separator, tensors);
  }
  return found;
}

}  // namespace

std::optional<std::string_view> stem_of(std::string_view name) {
  for (const std::string_view ending : kWeightEndings) {
    if (!name.ends_with(ending)) continue;
    const std::string_view stem = name.substr(0, name.size() - ending.size());
    if (stem.empty() || kWordSeparators.find(stem.back()) != std::string_view::npos) return stem;
  }
  return std::nullopt;
}

bool is_wide_float(std::string_view dtype) { return is_among(dtype, kWideFloats); }

bool may_be_quantized(std::string_view dtype) {
  return !is_wide_float(dtype) && !is_among(dtype, kNeverQuantized);
}

std::vector<QuantizedWeight> find_quantized_weights(std::vector<const CheckpointEntry*> tensors) {
  const auto may_be_scale = [](const CheckpointEntry* entry) {
    return std::any_of(kScaleWords.begin(), kScaleWords.end(), [&](const char* word) {
      return entry->name.find(word) != std::string::npos;
    });
  };
  if (std::none_of(tensors.begin(), tensors.end(), may_be_scale)) return {};
  std::sort(tensors.begin(), tensors.end(), [](auto* a, auto* b) { return a->name < b->name; });
  std::vector<QuantizedWeight> weights;
  for (const CheckpointEntry* entry : tensors) {
    // A scale may be quantised in its turn, but still belongs to its weight.
    const std::string_view name = entry->name;
    if (has_word(name.substr(name.find_last_of(kModuleSeparators) + 1), kScaleWords)) continue;
    QuantizedWeight found = with_parameters(*entry, tensors);
    if (found.scales.empty()) continue;
    // Among equals, the last name: weight_scale before input_scale.
    std::reverse(found.scales.begin(), found.scales.end());
    std::stable_sort(found.scales.begin(), found.scales.end(),
                     [](auto* a, auto* b) { return a->end - a->begin > b->end - b->begin; });
    weights.push_back(std::move(found));
  }
  return weights;
}

}  // namespace restride::io
