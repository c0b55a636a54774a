#include "backends/cpu/convert_pass.hpp"

#include <algorithm>

#include "backends/cpu/machine.hpp"
#include "base/arithmetic.hpp"
#include "base/numbers.hpp"

namespace restride::cpu {
namespace {

// A shorter stretch is not worth a call of its own.
constexpr int64_t kLongStretch = 32;

}  // namespace

ConvertPass::ConvertPass(const Conversion& conversion, const Box& tile)
    : conversion_(&conversion), indices_{0} {
  if (const Simd* simd = machine().simd) {
    widen_ = simd->widen(conversion.from);
    narrow_ = simd->narrow(conversion.to);
  }
  for (auto loop = tile.rbegin(); loop != tile.rend(); ++loop) {
    count_ *= loop->extent;
    if (indices_.size() == 1 && loop->scale_stride == 0) {
      stretch_ *= loop->extent;
    } else {
      extend_offsets(indices_, loop->extent, loop->scale_stride);
    }
  }
}

float* ConvertPass::array(const Workspace& workspace, int number) const {
  const int64_t bytes = round_up(count_ * 4, kLineBytes) + kOverrunBytes;
  return reinterpret_cast<float*>(workspace.scratch->stage + number * bytes);
}

Scaling ConvertPass::scaling_of_each_element(Workspace& workspace, int64_t first_index) const {
  float* scale = array(workspace, 3);
  float* bias = array(workspace, 4);
  if (workspace.scaling_owner != this || workspace.scaling_index != first_index) {
    for (int64_t i = 0; i < std::ssize(indices_); ++i) {
      std::fill_n(scale + i * stretch_, stretch_, conversion_->scale[first_index + indices_[i]]);
      std::fill_n(bias + i * stretch_, stretch_, conversion_->bias[first_index + indices_[i]]);
    }
  }
  workspace.scaling_index = first_index;
  return {scale, bias, true};
}

void ConvertPass::widen(const std::byte* src, int64_t count, Scaling scaling, float* dst) const {
  if (widen_ != nullptr) return widen_(src, count, scaling, dst);
  for (int64_t i = 0; i < count; ++i) {
    dst[i] = load_as_float(conversion_->from, src + i * conversion_->from.size);
    const int64_t at = scaling.per_element ? i : 0;
    if (scaling.scale != nullptr) dst[i] = dst[i] * scaling.scale[at] + scaling.bias[at];
  }
}

const std::byte* ConvertPass::run(Workspace& workspace, int64_t first_index) const {
  const Conversion& conversion = *conversion_;
  float* floats = array(workspace, 1);
  if (conversion.scale.empty()) {
    widen(workspace.scratch->stage, count_, {}, floats);
  } else if (stretch_ < kLongStretch) {
    widen(workspace.scratch->stage, count_, scaling_of_each_element(workspace, first_index),
          floats);
  } else {
    for (int64_t i = 0; i < std::ssize(indices_); ++i) {
      const int64_t index = first_index + indices_[i];
      widen(workspace.scratch->stage + i * stretch_ * conversion.from.size, stretch_,
            {&conversion.scale[index], &conversion.bias[index], false}, floats + i * stretch_);
    }
  }
  workspace.scaling_owner = this;
  if (conversion.to == float32) return reinterpret_cast<std::byte*>(floats);

  auto* output = reinterpret_cast<std::byte*>(array(workspace, 2));
  if (narrow_ != nullptr) {
    narrow_(floats, count_, output);
  } else {
    for (int64_t i = 0; i < count_; ++i) {
      store_float_as(conversion.to, floats[i], output + i * conversion.to.size);
    }
  }
  return output;
}

}  // namespace restride::cpu
