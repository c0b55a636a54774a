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
__device__ T load_as(const std::byte* address) {
  return bit_cast<T>(load<Word<sizeof(T)>>(address));
}

template <class T>
__device__ void store_as(std::byte* address, const T& value) {
  store(address, bit_cast<Word<sizeof(T)>>(value));
}

// For tensors whose elements need not be aligned, which are rare and may be slow.
template <class T>
__device__ T load_element(const std::byte* address, bool aligned) {
  if (aligned) return load_as<T>(address);
  Pack<uint8_t, sizeof(T)> bytes;
  RESTRIDE_UNROLL
  for (size_t i = 0; i < sizeof(T); ++i) bytes.at[i] = load<uint8_t>(address + i);
  return bit_cast<T>(bytes);
}

template <class T>
__device__ void store_element(std::byte* address, T value, bool aligned) {
  if (aligned) return store_as(address, value);
  const auto bytes = bit_cast<Pack<uint8_t, sizeof(T)>>(value);
  RESTRIDE_UNROLL
  for (size_t i = 0; i < sizeof(T); ++i) store(address + i, bytes.at[i]);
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
