// The arithmetic of a Conversion. Its two dtypes are arguments of a kernel and not of a template:
// all threads branch alike, which is cheap, and one kernel serves every pair.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <type_traits>

#include "backends/cuda/hardware.cuh"
#include "backends/cuda/scales.hpp"

namespace restride::cuda {

enum class Number { UInt8, Int8, UInt16, Int16, Float16, BFloat16, Float32 };

inline Number number_of(DType dtype) {
  if (dtype == uint8) return Number::UInt8;
  if (dtype == int8) return Number::Int8;
  if (dtype == uint16) return Number::UInt16;
  if (dtype == int16) return Number::Int16;
  if (dtype == float16) return Number::Float16;
  if (dtype == bfloat16) return Number::BFloat16;
  return Number::Float32;
}

// Calls `use` with a value of that type.
template <class Use>
__device__ auto with_number(Number number, const Use& use) {
  if (number == Number::Float32) return use(float{});
  if (number == Number::Float16) return use(__half{});
  if (number == Number::BFloat16) return use(__nv_bfloat16{});
  if (number == Number::UInt8) return use(uint8_t{});
  if (number == Number::Int8) return use(int8_t{});
  if (number == Number::UInt16) return use(uint16_t{});
  return use(int16_t{});
}

template <class T>
__device__ float to_float(T x) {
  return static_cast<float>(x);
}

// Rounds half to even.
template <class T>
__device__ T from_float(float x) {
  if constexpr (std::is_integral_v<T>) {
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
  Number from;
  Number to;
  int first_index;
  Affine affines[kCapacity];

  explicit ConversionTable(const Conversion& conversion)
      : from(number_of(conversion.from)),
        to(number_of(conversion.to)),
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
