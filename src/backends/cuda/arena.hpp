// Boxes, scales, constants and indices from the host travel as an argument of their launch. So they
// need no memory on the GPU and no transfer, and a CUDA graph owns all that it captured.
#pragma once

#include <cstddef>
#include <cstring>

#include "backends/cuda/divider.hpp"
#include "restride/error.hpp"

namespace restride::cuda {

// A launch may have 32 KiB of arguments. On an H100 up to 5 KiB cost no time, and 32 KiB triple it.
// So a kernel that may need many is compiled for two sizes of arena.
inline constexpr int kSmallArena = 3968;
inline constexpr int kLargeArena = 32000;

// An arena as the host fills it. Its parts refer to each other by their offsets.
class Arena {
 public:
  // What so many bytes take up. Every part is aligned for any number.
  static constexpr int room_for(size_t bytes) {
    return static_cast<int>(round_up(static_cast<int64_t>(bytes), 8));
  }

  int reserve(size_t bytes) {
    const int offset = size_;
    size_ += room_for(bytes);
    if (size_ > kLargeArena) throw Error("a CUDA launch has too many arguments");
    std::memset(bytes_ + offset, 0, size_ - offset);
    return offset;
  }

  template <class T>
  void set(int offset, const T& part) {
    std::memcpy(bytes_ + offset, &part, sizeof part);
  }

  int add(const void* part, size_t bytes) {
    const int offset = reserve(bytes);
    std::memcpy(bytes_ + offset, part, bytes);
    return offset;
  }

  template <class T>
  int add(const T& part) {
    return add(&part, sizeof part);
  }

  int size() const { return size_; }
  const std::byte* data() const { return bytes_; }

 private:
  int size_ = 0;
  std::byte bytes_[kLargeArena];
};

// The same as a kernel's argument.
template <int kBytes>
struct alignas(16) ArenaArgument {
  std::byte bytes[kBytes] = {};

  explicit ArenaArgument(const Arena& arena) { std::memcpy(bytes, arena.data(), arena.size()); }
};

// Calls `use` with the smaller of these two arguments that holds the arena.
template <int kSmall = kSmallArena, int kLarge = kLargeArena, class Use>
void with_argument(const Arena& arena, const Use& use) {
  if (arena.size() <= kSmall) return use(ArenaArgument<kSmall>(arena));
  use(ArenaArgument<kLarge>(arena));
}

// A part that all the threads of a block read, which the constant cache serves.
template <class T>
__device__ const T& part_at(const std::byte* arena, int offset) {
  return *reinterpret_cast<const T*>(arena + offset);
}

}  // namespace restride::cuda
