// The arithmetic of a Conversion. Its two dtypes are arguments of a kernel and not of a template:
// all threads branch alike, which is cheap, and one kernel serves every pair.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <type_traits>

#include "backends/cuda/hardware.cuh"
#include "backends/cuda/scales.hpp"
#include "backends/cuda/words.cuh"
#include "base/numbers.hpp"
#include "base/rounding.hpp"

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
  } else if constexpr (std::is_same_v<T, Float8E4M3FN>) {
    return static_cast<float>(bit_cast<__nv_fp8_e4m3>(x));
  } else if constexpr (std::is_same_v<T, Float8E5M2>) {
    return static_cast<float>(bit_cast<__nv_fp8_e5m2>(x));
  } else if constexpr (std::is_same_v<T, Bool>) {
    return x.bits != 0 ? 1.0F : 0.0F;
  } else {
    return static_cast<float>(x);
  }
}

// Rounds half to even. To an integer or a float8 it also saturates, and NaN gives the integer 0.
template <class T>
__device__ T from_float(float x) {
  if constexpr (std::is_same_v<T, Float16>) {
    return bit_cast<T>(__float2half_rn(x));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bit_cast<T>(__float2bfloat16_rn(x));
  } else if constexpr (std::is_same_v<T, Float8E4M3FN>) {
    return bit_cast<T>(__nv_fp8_e4m3(x));
  } else if constexpr (std::is_same_v<T, Float8E5M2>) {
    return bit_cast<T>(__nv_fp8_e5m2(x));
  } else if constexpr (std::is_integral_v<T>) {
    return saturate<T>(x);
  } else {
    return static_cast<T>(x);
  }
}

// These two take an index into SourceTypes and one into ResultTypes.
__device__ inline float load_float(int from, const std::byte* address, bool aligned) {
  return with_type(SourceTypes{}, from, [&](auto type) {
    return to_float(load_element<decltype(type)>(address, aligned));
  });
}

__device__ inline void store_float(int to, std::byte* address, float x, bool aligned) {
  with_type(ResultTypes{}, to,
            [&](auto type) { store_element(address, from_float<decltype(type)>(x), aligned); });
}

// An element on its way to a type that float32 would round it for. `bits` are those of an integer
// of 64 bits, which `number` rounds.
struct ExactNumber {
  double number;
  uint64_t bits = 0;
  bool is_long = false;
};

template <class T>
__device__ ExactNumber to_exact(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    constexpr bool kIsLong = std::is_integral_v<T> && sizeof(T) == 8;
    return {static_cast<double>(x), kIsLong ? static_cast<uint64_t>(x) : 0, kIsLong};
  } else {
    return {to_float(x)};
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

// Any conversion whose arithmetic is in Number, a float or a double.
template <class Number>
struct AnyConversion {
  int from;  // An index into SourceTypes.
  int to;    // An index into ResultTypes.
  Formula formula;
  int first_index;
  // For the scale, and for the bias.
  const std::byte* tensors[2];  // Null where the constants are meant.
  bool is_indexed[2];
  bool is_aligned[2];
  Number constants[2][kAnyScales];

  __device__ Number operand(int which, int offset) const {
    const int index = is_indexed[which] ? first_index + offset : 0;
    if (tensors[which] == nullptr) return load_argument(constants[which][index]);
    return load_element<Number>(tensors[which] + index * sizeof(Number), is_aligned[which]);
  }

  __device__ Number apply(Number x, int offset) const {
    const Number scale = operand(0, offset);
    const Number bias = operand(1, offset);
    if (formula == Formula::Multiply) return multiply_then_add(x, scale, bias);
    if (formula == Formula::Dequantize) return (x - bias) * scale;
    return (formula == Formula::Quantize ? std::rint(x / scale) : x / scale) + bias;
  }

  // A batch waits in registers as what this returns. Bits take fewer than an ExactNumber.
  __device__ auto read(const std::byte* address, bool aligned) const {
    if constexpr (std::is_same_v<Number, float>) {
      return load_float(from, address, aligned);
    } else {
      return with_type(SourceTypes{}, from, [&](auto type) {
        type = load_element<decltype(type)>(address, aligned);
        uint64_t bits = 0;
        memcpy(&bits, &type, sizeof type);
        return bits;
      });
    }
  }

  __device__ void write(std::byte* address, float x, int offset, bool aligned) const {
    store_float(to, address, formula == Formula::Cast ? x : apply(x, offset), aligned);
  }

  __device__ void write(std::byte* address, uint64_t bits, int offset, bool aligned) const {
    ExactNumber x = with_type(SourceTypes{}, from, [&](auto type) {
      memcpy(&type, &bits, sizeof type);
      return to_exact(type);
    });
    if (formula != Formula::Cast) x = {apply(x.number, offset)};
    with_type(ResultTypes{}, to,
              [&](auto type) { store_element(address, from_exact<decltype(type)>(x), aligned); });
  }
};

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

  __device__ Affine at(int offset) const { return load_argument(affines[first_index + offset]); }

  __device__ float read(const std::byte* address, bool aligned) const {
    return load_float(from, address, aligned);
  }
  __device__ void write(std::byte* address, float x, int offset, bool aligned) const {
    store_float(to, address, at(offset).apply(x), aligned);
  }
};

// Calls `use` with the smallest table that holds the conversion.
template <class Use>
void with_table(const Conversion& conversion, const Use& use) {
  if (std::ssize(conversion.scale) <= kFewScales) {
    return use(ConversionTable<kFewScales>(conversion));
  }
  use(ConversionTable<kMaxScales>(conversion));
}

}  // namespace restride::cuda
