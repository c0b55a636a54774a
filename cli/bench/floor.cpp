// The host's floor shares no code with the library, so that a slow library cannot lower it.
#include "bench/floor.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

#include "bench/cuda_copy.hpp"
#include "bench/timing.hpp"
#include "restride/ops.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace restride::cli {
namespace {

constexpr size_t kLine = 64;
constexpr double kSecondsPerWay = 0.025;

using CopyBytes = void (*)(char* to, const char* from, size_t count);

void copy_plainly(char* to, const char* from, size_t count) { std::memcpy(to, from, count); }

// stream_lines writes whole, aligned cache lines past the cache.
#if defined(__x86_64__)

__attribute__((target("avx"))) void stream_avx(char* to, const char* from, size_t count) {
  auto* const out = reinterpret_cast<__m256i*>(to);
  const auto* const in = reinterpret_cast<const __m256i*>(from);
  for (size_t i = 0; i < count / sizeof(__m256i); i += 2) {
    _mm256_stream_si256(out + i, _mm256_loadu_si256(in + i));
    _mm256_stream_si256(out + i + 1, _mm256_loadu_si256(in + i + 1));
  }
}

void stream_sse2(char* to, const char* from, size_t count) {
  auto* const out = reinterpret_cast<__m128i*>(to);
  const auto* const in = reinterpret_cast<const __m128i*>(from);
  for (size_t i = 0; i < count / sizeof(__m128i); ++i) {
    _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
  }
}

void stream_lines(char* to, const char* from, size_t count) {
  (__builtin_cpu_supports("avx") ? stream_avx : stream_sse2)(to, from, count);
  _mm_sfence();
}

#elif defined(__aarch64__)

void stream_lines(char* to, const char* from, size_t count) {
  for (size_t i = 0; i < count; i += 32) {
    asm volatile("ldp q0, q1, [%0]\n\tstnp q0, q1, [%1]"
                 :
                 : "r"(from + i), "r"(to + i)
                 : "v0", "v1", "memory");
  }
}

#else

constexpr CopyBytes stream_lines = copy_plainly;

#endif

void copy_streaming(char* to, const char* from, size_t count) {
  const size_t head = std::min(count, (kLine - reinterpret_cast<uintptr_t>(to) % kLine) % kLine);
  const size_t tail = head + (count - head) / kLine * kLine;
  std::memcpy(to, from, head);
  stream_lines(to + head, from + head, tail - head);
  std::memcpy(to + tail, from + tail, count - tail);
}

// Spinning answers at once. Yielding after a while lets more threads than cores get on.
template <class Condition>
void spin_until(const Condition& holds) {
  for (int64_t spins = 0; !holds(); ++spins) {
    if (spins > 10'000) std::this_thread::yield();
#if defined(__x86_64__)
    _mm_pause();
#endif
  }
}

// Threads that each copy one part of a buffer, whenever they are told to.
class CopyTeam {
 public:
  CopyTeam(CopyBytes way, const Tensor& from, const Tensor& to, size_t threads)
      : copy_(way),
        from_(static_cast<const char*>(from.data<const void>())),
        to_(static_cast<char*>(to.data())),
        count_(from.spec().byte_count()),
        parts_(threads) {}
  CopyTeam(const CopyTeam&) = delete;
  CopyTeam& operator=(const CopyTeam&) = delete;

  ~CopyTeam() {
    round_ = kStop;
    for (std::thread& helper : helpers_) helper.join();
  }

  void copy() {
    while (helpers_.size() + 1 < parts_) {
      helpers_.emplace_back(&CopyTeam::help, this, helpers_.size() + 1);
    }
    busy_ = helpers_.size();
    ++round_;
    copy_part(0);
    spin_until([this] { return busy_ == 0; });
  }

 private:
  static constexpr int64_t kStop = -1;

  void help(size_t part) {
    for (int64_t done = 0;; ++done) {
      spin_until([&] { return round_ != done; });
      if (round_ == kStop) return;
      copy_part(part);
      --busy_;
    }
  }

  void copy_part(size_t part) const {
    const size_t share = count_ / parts_ / kLine * kLine;
    const size_t start = part * share;
    copy_(to_ + start, from_ + start, part + 1 == parts_ ? count_ - start : share);
  }

  CopyBytes copy_;
  const char* from_;
  char* to_;
  size_t count_;
  size_t parts_;
  std::atomic<int64_t> round_ = 0;
  std::atomic<size_t> busy_ = 0;
  std::vector<std::thread> helpers_;
};

double host_seconds(CopyBytes copy, const Tensor& from, const Tensor& to, size_t threads) {
  CopyTeam team(copy, from, to, threads);
  return median_seconds(kSecondsPerWay, [&] { team.copy(); });
}

double device_seconds(const Tensor& from, const Tensor& to) {
  const Plan copy = plan::reshape(from.spec(), to.shape());
  const auto seconds = [&](const std::function<void()>& way) {
    return median_seconds(4 * kSecondsPerWay, way, wait_for(to));
  };
  const double own = seconds([&] { copy.run(from, to); });
  const std::function<void()> drivers = cuda_copy(from, to);
  return drivers ? std::min(own, seconds(drivers)) : own;
}

}  // namespace

double floor_seconds(const Tensor& from, const Tensor& to) {
  if (&from.device() != &host()) return device_seconds(from, to);
  const auto best_on = [&](size_t threads) {
    return std::min(host_seconds(copy_plainly, from, to, threads),
                    host_seconds(copy_streaming, from, to, threads));
  };
  return num_threads() == 1 ? best_on(1) : std::min(best_on(1), best_on(num_threads()));
}

}  // namespace restride::cli
