#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "restride/dims.hpp"

namespace restride::test {

// SplitMix64. The distributions of <random> differ between standard libraries, and a seed has to
// name the same case everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}
  // For a fuzzer: each two bytes steer one choice and no other. Plain randomness follows them.
  explicit Random(std::string_view steering) : state_(steering.size()), steering_(steering) {}

  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    if (steering_.size() >= 2) {
      z = static_cast<uint8_t>(steering_[0]) << 8 | static_cast<uint8_t>(steering_[1]);
      steering_.remove_prefix(2);
    }
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }

  bool one_in(int64_t count) { return between(1, count) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  Dims permutation(int count) {
    Dims order;
    for (int i = 0; i < count; ++i) {
      order.push_back(i);
      std::swap(order[i], order[between(0, i)]);
    }
    return order;
  }

 private:
  uint64_t state_;
  std::string_view steering_;
};

}  // namespace restride::test
