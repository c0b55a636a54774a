#include "backends/cpu/converter.hpp"

#include <utility>

#include "backends/cpu/machine.hpp"
#include "base/arithmetic.hpp"
#include "base/numbers.hpp"

namespace restride::cpu {
namespace {

// A shorter stretch is not worth a call of its own.
constexpr int64_t kLongStretch = 32;

// These two serve a processor that has none of our instruction sets.
template <class T>
void scalar_to_floats(const std::byte* src, int64_t count, Scaling scaling, float* dst) {
  for (int64_t i = 0; i < count; ++i) {
    dst[i] = load_as_float(kDTypeOf<T>, src + i * sizeof(T));
    const int64_t at = scaling.per_element ? i : 0;
    if (scaling.scale != nullptr) dst[i] = dst[i] * scaling.scale[at] + scaling.bias[at];
  }
}

template <class T>
void scalar_from_floats(const float* src, int64_t count, std::byte* dst) {
  for (int64_t i = 0; i < count; ++i) store_float_as(kDTypeOf<T>, src[i], dst + i * sizeof(T));
}

}  // namespace

Converter::Converter(const Conversion& conversion, const Loops& tile)
    : conversion_(&conversion), indices_{0} {
  if (const Simd* simd = machine().simd) {
    to_floats_ = simd->to_floats(conversion.from);
    from_floats_ = simd->from_floats(conversion.to);
  } else {
    to_floats_ =
        SourceTypes::visit(conversion.from, []<class T>(T) { return scalar_to_floats<T>; });
    from_floats_ =
        ResultTypes::visit(conversion.to, []<class T>(T) { return scalar_from_floats<T>; });
  }
  for (auto loop = tile.rbegin(); loop != tile.rend(); ++loop) {
    count_ *= loop->extent;
    if (indices_.size() == 1 && loop->scale_stride == 0) {
      stretch_ *= loop->extent;
    } else {
      extend_offsets(indices_, loop->extent, loop->scale_stride);
    }
  }
  array_bytes_ = round_up(count_ * widest_element(conversion), kLineBytes) + kOverrunBytes;
}

template <class T>
T* Converter::array(Scratch& scratch, Array which) const {
  return reinterpret_cast<T*>(scratch.stage + static_cast<int>(which) * array_bytes_);
}

// Writes a scale and a bias for each element of the tile.
void Converter::lay_out_scaling(Scratch& scratch, int64_t first_index) const {
  auto* scales = array<float>(scratch, Array::Scales);
  auto* biases = array<float>(scratch, Array::Biases);
  for (int64_t i = 0; i < std::ssize(indices_); ++i) {
    std::fill_n(scales + i * stretch_, stretch_, conversion_->scale[first_index + indices_[i]]);
    std::fill_n(biases + i * stretch_, stretch_, conversion_->bias[first_index + indices_[i]]);
  }
}

const std::byte* Converter::run(Workspace& workspace, int64_t first_index) const {
  const Conversion& conversion = *conversion_;
  Scratch& scratch = *workspace.scratch;
  const std::pair this_tile(this, first_index);
  const bool has_scaling = std::exchange(workspace.last_tile, this_tile) == this_tile;
  const auto* input = array<std::byte>(scratch, Array::Input);
  auto* floats = array<float>(scratch, Array::Floats);
  if (conversion.scale.empty()) {
    to_floats_(input, count_, {}, floats);
  } else if (stretch_ < kLongStretch) {
    if (!has_scaling) lay_out_scaling(scratch, first_index);
    to_floats_(input, count_,
               {array<float>(scratch, Array::Scales), array<float>(scratch, Array::Biases), true},
               floats);
  } else {
    for (int64_t i = 0; i < std::ssize(indices_); ++i) {
      const int64_t index = first_index + indices_[i];
      to_floats_(input + i * stretch_ * conversion.from.size, stretch_,
                 {&conversion.scale[index], &conversion.bias[index], false}, floats + i * stretch_);
    }
  }
  if (conversion.to == float32) return reinterpret_cast<std::byte*>(floats);
  auto* output = array<std::byte>(scratch, Array::Output);
  from_floats_(floats, count_, output);
  return output;
}

}  // namespace restride::cpu
