// Interleaves any number of vectors, lane by lane, and undoes that.
//
// Riffling interleaves groups of rows whose size is a power of two. That leaves fewer rows, of
// wider elements. Their number is coprime to the number of such elements in a lane, so each element
// of a row lands on a different place in its lane of pixels. One shuffle puts the elements in those
// places, and each lane of pixels is then a blend of the rows.
#pragma once

#include <array>
#include <numeric>

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

template <class D, int kRows>
class BlendedRows {
  using Vec = hn::Vec<D>;
  using Table = std::array<uint8_t, kLaneBytes>;

  static constexpr int kSize = sizeof(hn::TFromD<D>);
  static constexpr int kGroup = std::gcd(kRows, int{kLaneBytes} / kSize);
  static constexpr int kWideSize = kSize * kGroup;
  static constexpr int kWideRows = kRows / kGroup;
  static constexpr int kPlaces = kLaneBytes / kWideSize;
  static constexpr int kBlends = std::min(kPlaces, kWideRows);

  template <class Fill>
  static constexpr auto tables(Fill fill) {
    std::array<Table, kWideRows> all{};
    for (int row = 0; row < kWideRows; ++row) {
      for (int byte = 0; byte < kLaneBytes; ++byte) fill(all[row], row, byte);
    }
    return all;
  }

  // Where a byte of a wide row lies in its lane of pixels.
  static constexpr int place_of(int row, int byte) {
    return (byte / kWideSize * kWideRows + row) % kPlaces * kWideSize + byte % kWideSize;
  }

  static constexpr auto to_places() {
    return tables([](Table& table, int row, int byte) { table[place_of(row, byte)] = byte; });
  }

  // Also sorts the parts of the wide elements by their rows, ready to be riffled apart.
  static constexpr auto from_places() {
    return tables([](Table& table, int row, int byte) {
      const int part = byte % kWideSize / kSize;
      table[(part * kPlaces + byte / kWideSize) * kSize + byte % kSize] = place_of(row, byte);
    });
  }

  static constexpr auto masks() {
    return tables([](Table& table, int first, int byte) {
      table[byte] = byte / kWideSize % kWideRows == first ? 0xff : 0;
    });
  }

  // The wide row whose elements a lane of pixels holds at `place`, and every kWideRows after it.
  static constexpr int row_at(int lane, int place) { return (lane * kPlaces + place) % kWideRows; }

  static HWY_INLINE Vec blend(int place, Vec there, Vec elsewhere) {
    if (place == 0) return there;
    alignas(kLaneBytes) static constexpr auto kMasks = masks();
    const auto mask = hn::LoadDup128(hn::Repartition<uint8_t, D>(), kMasks[place].data());
    return hn::IfThenElse(hn::MaskFromVec(hn::BitCast(D(), mask)), there, elsewhere);
  }

 public:
  // From one vector of each row to lanes of pixels, in order.
  static HWY_INLINE void interleave(Vec (&v)[kRows]) {
    alignas(kLaneBytes) static constexpr auto kShuffles = to_places();
    Vec wide[kWideRows][kGroup];
    RESTRIDE_UNROLL
    for (int i = 0; i < kRows; ++i) wide[i / kGroup][i % kGroup] = v[i];
    RESTRIDE_UNROLL
    for (int row = 0; row < kWideRows; ++row) {
      riffle<kGroup>(D(), wide[row]);
      if constexpr (kBlends > 1) {
        RESTRIDE_UNROLL
        for (Vec& part : wide[row]) part = shuffle_lanes(D(), part, kShuffles[row].data());
      }
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < kRows; ++i) {
      RESTRIDE_UNROLL
      for (int place = 0; place < kBlends; ++place) {
        v[i] = blend(place, wide[row_at(i % kWideRows, place)][i / kWideRows], v[i]);
      }
    }
  }

  static HWY_INLINE void deinterleave(Vec (&v)[kRows]) {
    alignas(kLaneBytes) static constexpr auto kShuffles = from_places();
    Vec wide[kWideRows][kGroup] = {};
    RESTRIDE_UNROLL
    for (int place = 0; place < kBlends; ++place) {
      RESTRIDE_UNROLL
      for (int i = 0; i < kRows; ++i) {
        Vec& part = wide[row_at(i % kWideRows, place)][i / kWideRows];
        part = blend(place, v[i], part);
      }
    }
    using Chunks = hn::Repartition<hwy::UnsignedFromSize<kLaneBytes / std::max(kGroup, 2)>, D>;
    RESTRIDE_UNROLL
    for (int row = 0; row < kWideRows; ++row) {
      hn::Vec<Chunks> chunks[kGroup];
      RESTRIDE_UNROLL
      for (int i = 0; i < kGroup; ++i) {
        const Vec part = wide[row][i];
        chunks[i] = hn::BitCast(
            Chunks(), kPlaces > 1 ? shuffle_lanes(D(), part, kShuffles[row].data()) : part);
      }
      riffle<kGroup>(Chunks(), chunks);
      RESTRIDE_UNROLL
      for (int i = 0; i < kGroup; ++i) v[row * kGroup + i] = hn::BitCast(D(), chunks[i]);
    }
  }
};

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
