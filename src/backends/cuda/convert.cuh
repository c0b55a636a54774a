// The arithmetic of a Conversion. Its two dtypes are arguments of a kernel and not of a template:
// all threads branch alike, which is cheap, and one kernel serves every pair.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <type_traits>

#include "backends/cuda/hardware.cuh"
#include "backends/cuda/scales.hpp"
#include "backends/cuda/words.cuh"
#include "base/numbers.hpp"

namespace restride::cuda {

// Calls `use` with a value of the type that has this index in the list.
template <class Use, class First, class... Rest>
__device__ auto with_type(TypeList<First, Rest...> /*list*/, [[maybe_unused]] int index,
                          const Use& use) {
  if constexpr (sizeof...(Rest) > 0) {
    if (index > 0) return with_type(TypeList<Rest...>{}, index - 1, use);
  }
  return use(First{});
}

template <class T>
__device__ float to_float(T x) {
  if constexpr (std::is_same_v<T, Float16>) {
    return __half2float(bit_cast<__half>(x));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return __bfloat162float(bit_cast<__nv_bfloat16>(x));
  } else {
    return static_cast<float>(x);
  }
}

// Rounds half to even.
template <class T>
__device__ T from_float(float x) {
  if constexpr (std::is_same_v<T, Float16>) {
    return bit_cast<T>(__float2half_rn(x));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bit_cast<T>(__float2bfloat16_rn(x));
  } else if constexpr (std::is_integral_v<T>) {
    constexpr int kValues = 1 << (8 * sizeof(T));
    constexpr int kLowest = std::is_signed_v<T> ? -kValues / 2 : 0;
    const float clamped = fminf(fmaxf(x, kLowest), kLowest + kValues - 1);
    return std::isnan(x) ? T{0} : static_cast<T>(rintf(clamped));
  } else {
    return static_cast<T>(x);
  }
}

// The default changes no value, not even -0.
struct alignas(8) Affine {
  float scale = 1.0F;
  float bias = -0.0F;

  __device__ float apply(float x) const { return multiply_then_add(x, scale, bias); }
};

template <int kCapacity>
struct ConversionTable {
  int from;  // An index into SourceTypes.
  int to;    // An index into ResultTypes.
  int first_index;
  Affine affines[kCapacity];

  explicit ConversionTable(const Conversion& conversion)
      : from(SourceTypes::index_of(conversion.from)),
        to(ResultTypes::index_of(conversion.to)),
        first_index(static_cast<int>(conversion.first_index)) {
    for (size_t i = 0; i < conversion.scale.size(); ++i) {
      affines[i] = {conversion.scale[i], conversion.bias[i]};
    }
  }

  __device__ Affine at(int offset) const { return affines[first_index + offset]; }
};

// Calls `use` with the smallest table that holds the conversion.
template <class Use>
void with_table(const Conversion& conversion, const Use& use) {
  if (std::ssize(conversion.scale) <= kFewScales) {
    return use(ConversionTable<kFewScales>(conversion));
  }
  use(ConversionTable<kMostScales>(conversion));
}

}  // namespace restride::cuda
