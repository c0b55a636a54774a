// Conversions that do not go through float32: casts between wide types, arithmetic in float64, and
// quantizing. They work as the general kernel does.
#pragma once

#include "backends/cuda/general.cuh"
#include "backends/cuda/kernels.hpp"

namespace restride::cuda {

struct ExactTable {
  static constexpr int kScales = 256;

  int from;  // An index into SourceTypes.
  int to;    // An index into ResultTypes.
  Formula formula;
  bool is_wide;  // Whether the arithmetic is float64.
  int first_index;
  double scales[kScales];
  double biases[kScales];
};

// An element as it was read. `bits` are those of an integer of 64 bits, which `number` rounds.
struct ExactNumber {
  double number;
  uint64_t bits;
  bool is_long;
};

template <class T>
__device__ ExactNumber to_exact(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    constexpr bool kIsLong = std::is_integral_v<T> && sizeof(T) == 8;
    return {static_cast<double>(x), kIsLong ? static_cast<uint64_t>(x) : 0, kIsLong};
  } else {
    return {to_float(x), 0, false};
  }
}

template <class T>
__device__ T from_exact(ExactNumber x) {
  const auto negative = static_cast<int64_t>(x.bits);
  if constexpr (std::is_integral_v<T>) {
    if (!x.is_long) return saturate<T>(x.number);
    return x.number < 0 ? saturate<T>(negative) : saturate<T>(x.bits);
  } else if constexpr (std::is_same_v<T, double>) {
    return x.number;
  } else {
    if (x.is_long) x.number = x.number < 0 ? to_odd_double(negative) : to_odd_double(x.bits);
    if constexpr (std::is_same_v<T, float>) return static_cast<float>(x.number);
    return from_float<T>(to_odd_float<bits_to_cut(std::is_same_v<T, BFloat16>)>(x.number));
  }
}

template <class T>
__device__ double evaluate(const ExactTable& table, double element, int index) {
  const auto x = static_cast<T>(element);
  const auto scale = static_cast<T>(load_argument(table.scales[index]));
  const auto bias = static_cast<T>(load_argument(table.biases[index]));
  if (table.formula == Formula::Multiply) return multiply_then_add(x, scale, bias);
  if (table.formula == Formula::Dequantize) return (x - bias) * scale;
  return (table.formula == Formula::Quantize ? std::rint(x / scale) : x / scale) + bias;
}

template <class Index>
RESTRIDE_KERNEL(kBatchThreads)
void convert_exactly(const Pointers pointers, const __grid_constant__ Walk<Index> walk,
                     const __grid_constant__ ExactTable table, const bool aligned) {
  // A batch waits in registers as bits, which take fewer than numbers would.
  const auto read = [&](const Place& place) {
    return with_type(SourceTypes{}, table.from, [&](auto type) {
      const auto x = load_element<decltype(type)>(pointers.src + place.src, aligned);
      uint64_t bits = 0;
      memcpy(&bits, &x, sizeof x);
      return bits;
    });
  };
  move_batch(walk, read, [&](const Place& place, uint64_t bits) {
    ExactNumber x = with_type(SourceTypes{}, table.from, [&](auto type) {
      memcpy(&type, &bits, sizeof type);
      return to_exact(type);
    });
    if (table.formula != Formula::Cast) {
      const int index = table.first_index + place.scale;
      x = to_exact(table.is_wide ? evaluate<double>(table, x.number, index)
                                 : evaluate<float>(table, x.number, index));
    }
    with_type(ResultTypes{}, table.to, [&](auto type) {
      store_element(pointers.dst + place.dst, from_exact<decltype(type)>(x), aligned);
    });
  });
}

// NOLINTBEGIN(misc-definitions-in-headers): only kernels.cu includes this file.

void launch_exactly(const BoxCopy& box, Address src, Address dst, const Queue& queue) {
  for (const CopyPlan& part : split_by_scales(box.plan, ExactTable::kScales)) {
    const Conversion& conversion = part.conversion.value();
    const auto [begin, end] = scales_used(part);
    ExactTable table{SourceTypes::index_of(conversion.from),
                     ResultTypes::index_of(conversion.to),
                     box.scaling.formula,
                     arithmetic_type(conversion.from, conversion.to) == float64,
                     static_cast<int>(conversion.first_index - begin),
                     {},
                     {}};
    if (table.formula != Formula::Cast) {
      const auto& [scales, biases] = box.scaling.constants->doubles;
      std::copy(scales.begin() + begin, scales.begin() + end, table.scales);
      std::copy(biases.begin() + begin, biases.begin() + end, table.biases);
    }
    const Pointers pointers{src.pointer() + part.src_offset, dst.pointer() + part.dst_offset};
    const Nest nest(part);
    const bool aligned = has_aligned_elements(nest, conversion, alignment_of(pointers.src),
                                              alignment_of(pointers.dst));
    with_walk(nest, [&]<class Index>(const Walk<Index>& walk) {
      launch(convert_exactly<Index>, batch_grid(nest), queue, pointers, walk, table, aligned);
    });
  }
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace restride::cuda
