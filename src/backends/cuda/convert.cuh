// The arithmetic of a Converter.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <type_traits>

#include "backends/cuda/converter.hpp"
#include "backends/cuda/hardware.cuh"
#include "backends/cuda/words.cuh"
#include "base/numbers.hpp"
#include "base/rounding.hpp"

namespace restride::cuda {

// Calls `use` with a value of the type that has this index in the list, unless it is too large.
template <size_t kMaxBytes, class Use, class... Types>
__device__ void with_type(TypeList<Types...> /*list*/, int index, const Use& use) {
  int place = 0;
  const auto is_used = [&](auto type) {
    if (index != place++) return false;
    if constexpr (sizeof type <= kMaxBytes) use(type);
    return true;
  };
  (is_used(Types{}) || ...);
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
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 2) {
    return static_cast<T>(clamp<int>(nearest_int(x), kLowest<T>, kHighest<T>));
  } else if constexpr (std::is_integral_v<T>) {
    return saturate<T>(x);
  } else {
    return static_cast<T>(x);
  }
}

// An element between its two types, where the arithmetic is in Number.
template <class Number>
struct Between {
  float number = 0;

  template <class T>
  __device__ static Between of(T x) {
    return {to_float(x)};
  }

  template <class T>
  __device__ T as() const {
    return from_float<T>(number);
  }
};

// `bits` are those of an integer of 64 bits, which `number` rounds.
template <>
struct Between<double> {
  double number = 0;
  uint64_t bits = 0;
  bool is_long = false;

  template <class T>
  __device__ static Between of(T x) {
    if constexpr (std::is_arithmetic_v<T>) {
      constexpr bool kIsLong = std::is_integral_v<T> && sizeof(T) == 8;
      return {static_cast<double>(x), kIsLong ? static_cast<uint64_t>(x) : 0, kIsLong};
    } else {
      return {to_float(x)};
    }
  }

  template <class T>
  __device__ T as() const {
    const auto negative = static_cast<int64_t>(bits);
    if constexpr (std::is_integral_v<T>) {
      if (!is_long) return saturate<T>(number);
      return number < 0 ? saturate<T>(negative) : saturate<T>(bits);
    } else if constexpr (std::is_same_v<T, double>) {
      return number;
    } else {
      double x = number;
      if (is_long) x = x < 0 ? to_odd_double(negative) : to_odd_double(bits);
      if constexpr (std::is_same_v<T, float>) return static_cast<float>(x);
      return from_float<T>(to_odd_float<bits_to_cut(std::is_same_v<T, BFloat16>)>(x));
    }
  }
};

template <class Number>
struct Affine {
  Number scale = 1;
  Number bias = 0;
};

// Where a box's scales and biases lie.
template <class Number>
struct Operands {
  const std::byte* first[2];
  int steps[2];

  __device__ Operands(const Converter& converter, const std::byte* arena) {
    RESTRIDE_UNROLL
    for (int which = 0; which < 2; ++which) {
      const auto& [tensor, offset, step] = converter.operands[which];
      first[which] = tensor != nullptr ? tensor : generic_address(arena + offset);
      steps[which] = step;
    }
  }

  // Those of the element that lies `index` scales after the box's first.
  __device__ Affine<Number> at(int index, bool are_aligned = true) const {
    const auto load_operand = [&](int which) {
      const std::byte* address = first[which] + int64_t{index} * steps[which];
      if (are_aligned) return load_generic<Number>(address);
      return bit_cast<Number>(load_bytewise<Bits<Number>>(address, sizeof(Number)));
    };
    return {load_operand(0), load_operand(1)};
  }
};

template <class Number, int kCount>
__device__ void apply(Formula formula, const Pack<Affine<Number>, kCount>& affines,
                      Between<Number> (&xs)[kCount]) {
  const auto to_each = [&](const auto& function) {
    RESTRIDE_UNROLL
    for (int i = 0; i < kCount; ++i)
      xs[i] = Between<Number>::of(function(xs[i].number, affines.at[i]));
  };
  using A = Affine<Number>;
  if (formula == Formula::Multiply) {
    to_each([](Number x, A affine) { return multiply_then_add(x, affine.scale, affine.bias); });
  } else if (formula == Formula::Dequantize) {
    to_each([](Number x, A affine) { return (x - affine.bias) * affine.scale; });
  } else {
    to_each([](Number x, A affine) { return x / affine.scale; });
    if (formula == Formula::Quantize) to_each([](Number x, A /*affine*/) { return std::rint(x); });
    to_each([](Number x, A affine) { return x + affine.bias; });
  }
}

// Converts kItems items of kUnits elements for each branch on their types. Of those that
// `has(item)`, read(type, item) gives a Pack of that type, affines_of(item) a Pack too, and
// write(item, pack) takes the results.
template <class Number, int kItems, int kUnits, class Has, class Read, class AffinesOf, class Write>
__device__ void convert(const Converter& converter, const Has& has, const Read& read,
                        const AffinesOf& affines_of, const Write& write) {
  const auto for_each_item = [&](const auto& use) {
    RESTRIDE_UNROLL
    for (int item = 0; item < kItems; ++item) {
      if (has(item)) use(item);
    }
  };
  Between<Number> xs[kItems][kUnits];
  with_type<sizeof(Number)>(SourceTypes{}, converter.from, [&](auto type) {
    for_each_item([&](int item) {
      const auto elements = read(type, item);
      RESTRIDE_UNROLL
      for (int i = 0; i < kUnits; ++i) xs[item][i] = Between<Number>::of(elements.at[i]);
    });
  });
  if (const Formula formula = converter.formula; formula != Formula::Cast) {
    for_each_item([&](int item) { apply(formula, affines_of(item), xs[item]); });
  }
  with_type<sizeof(Number)>(ResultTypes{}, converter.to, [&](auto type) {
    for_each_item([&](int item) {
      Pack<decltype(type), kUnits> results;
      RESTRIDE_UNROLL
      for (int i = 0; i < kUnits; ++i) results.at[i] = xs[item][i].template as<decltype(type)>();
      write(item, results);
    });
  });
}

}  // namespace restride::cuda
