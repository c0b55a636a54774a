#include "io/quantization.hpp"

#include <gtest/gtest.h>

#include <sstream>

namespace restride::io {
namespace {

// Each tensor is a name, a dtype and a number of elements. A weight is shown with its scales and
// its other parameters.
std::string quantized_among(const std::string& tensors) {
  std::vector<CheckpointEntry> entries;
  std::istringstream words(tensors);
  for (CheckpointEntry entry; words >> entry.name >> entry.dtype >> entry.end;) {
    entry.shape = {entry.end};
    entries.push_back(entry);
  }
  std::vector<const CheckpointEntry*> all;
  all.reserve(entries.size());
  for (const CheckpointEntry& entry : entries) all.push_back(&entry);
  std::string shown;
  for (const QuantizedWeight& found : find_quantized_weights(all)) {
    shown += found.weight->name + ':';
    for (const CheckpointEntry* scale : found.scales) shown += ' ' + scale->name;
    for (const CheckpointEntry* other : found.others) shown += " +" + other->name;
    shown += ';';
  }
  return shown;
}

TEST(Quantization, FindsTheScalesOfEachConvention) {
  for (const auto& [tensors, expected] : std::vector<std::pair<std::string, std::string>>{
           {"m.weight F8_E4M3 8  m.weight_scale_inv F32 2  m.bias BF16 2",
            "m.weight: m.weight_scale_inv;"},
           {"m.weight F8_E4M3FNUZ 8  m.weight_scale F32 1  m.input_scale F32 1",
            "m.weight: m.weight_scale m.input_scale;"},
           {"weight F8_E5M2 8  scale F32 2", "weight: scale;"},
           {"m.weight F8_E4M3 8  m.scale_weight F32 1", "m.weight: m.scale_weight;"},
           {"m.weight I8 8  m.weight_scale F32 1  m.weight_zero_point I8 1",
            "m.weight: m.weight_scale +m.weight_zero_point;"},
           {"m.weight_packed I32 8  m.weight_scale F16 2  m.weight_shape I64 2",
            "m.weight_packed: m.weight_scale +m.weight_shape;"},
           {"m.weight U8 8  m.weight_scale F8_E4M3 2  m.weight_scale_2 F32 1",
            "m.weight: m.weight_scale m.weight_scale_2;"},
           {"m.weight U8 8  m.weight_scale BF16 1", "m.weight: m.weight_scale;"},
           {"m.qweight I32 8  m.scales F16 2  m.qzeros I32 1  m.g_idx I32 8",
            "m.qweight: m.scales +m.g_idx +m.qzeros;"},
           {"m.weight U32 8  m.scales F16 2  m.biases F16 2", "m.weight: m.scales +m.biases;"},
           {"m.weight BF16 8  m.weight.absmax U8 2  m.weight.quant_state.bitsandbytes__nf4 U8 9",
            "m.weight: m.weight.absmax +m.weight.quant_state.bitsandbytes__nf4;"},
           {"m.weight I8 8  m.SCB F32 2", "m.weight: m.SCB;"},
           {"m.weight._data I8 8  m.weight._scale F16 2", "m.weight._data: m.weight._scale;"},
           {"e.up_blocks U8 8  e.up_scales U8 2  e.down F8_E4M3 8  e.down_scale_inv F32 2",
            "e.down: e.down_scale_inv;e.up_blocks: e.up_scales;"},
       }) {
    EXPECT_EQ(quantized_among(tensors), expected);
  }
}

TEST(Quantization, TakesNoLayersOwnScaleForOne) {
  EXPECT_EQ(quantized_among("logit_scale F32 1  position_ids I64 8  pos_embed F8_E4M3 8  "
                            "a.weight F32 8  a.scale F32 8  "
                            "b.weight F8_E4M3 8  b.norm.scale F32 8  b.upscale F32 1  "
                            "c.scale F8_E4M3 8  c.bias F8_E4M3 8  "
                            "d.1.weight I8 8  d.10.weight_scale F32 1"),
            "");
}

}  // namespace
}  // namespace restride::io
