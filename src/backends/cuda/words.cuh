// The types that memory is accessed as.
#pragma once

#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "backends/cuda/hardware.cuh"

namespace restride::cuda {

template <int kBytes>
using Word = std::tuple_element_t<(kBytes > 1) + (kBytes > 2) + (kBytes > 4) + (kBytes > 8),
                                  std::tuple<uint8_t, uint16_t, uint32_t, uint2, uint4>>;

// The unsigned integer of a type's size.
template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, Word<sizeof(T)>>;

// Several values that one access moves.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T at[kCount];
};

template <class To, class From>
__device__ To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

template <class T>
__device__ T clamp(T x, T low, T high) {
  return x < low ? low : (x > high ? high : x);
}

template <class T>
__device__ T load_as(const std::byte* address) {
  return bit_cast<T>(load<Word<sizeof(T)>>(address));
}

template <class T>
__device__ void store_as(std::byte* address, const T& value) {
  if constexpr (sizeof(T) <= sizeof(uint4)) {
    store(address, bit_cast<Word<sizeof(T)>>(value));
  } else {
    const auto halves = bit_cast<Pack<uint4, 2>>(value);
    store(address, halves.at[0]);
    store(address + sizeof(uint4), halves.at[1]);
  }
}

// These two are for elements that are not aligned, which are rare and may be slow.
template <class Integer>
__device__ Integer load_bytewise(const std::byte* address, int bytes) {
  Integer bits = 0;
  RESTRIDE_NO_UNROLL
  for (int i = 0; i < bytes; ++i) bits |= Integer{load_generic<uint8_t>(address + i)} << 8 * i;
  return bits;
}

template <class Integer>
__device__ void store_bytewise(std::byte* address, Integer bits, int bytes) {
  RESTRIDE_NO_UNROLL
  for (int i = 0; i < bytes; ++i) store(address + i, static_cast<uint8_t>(bits >> 8 * i));
}

// Calls `use` with a value of the Word that has so many bytes.
template <class Use>
auto with_word(int bytes, const Use& use) {
  if (bytes == 1) return use(Word<1>{});
  if (bytes == 2) return use(Word<2>{});
  if (bytes == 4) return use(Word<4>{});
  if (bytes == 8) return use(Word<8>{});
  return use(Word<16>{});
}

}  // namespace restride::cuda
