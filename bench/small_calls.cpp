// What a prepared plan and a whole call cost on small tensors, beside memcpy of as many bytes.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <restride/restride.hpp>

namespace rs = restride;

namespace {

template <class Work>
double best_nanoseconds(const Work& work) {
  constexpr int kCalls = 2000;
  double best = 1e9;
  for (int round = 0; round < 25; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i) work();
    const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
    best = std::min(best, spent.count() / kCalls);
  }
  return best;
}

void measure(const rs::Dims& shape) {
  const rs::Tensor x = rs::Tensor::empty(rs::float32, shape);
  const auto bytes = static_cast<size_t>(x.spec().byte_count());
  std::memset(x.data(), 1, bytes);
  const rs::Plan plan = rs::plan::depth_to_space(x.spec(), 2, rs::Layout::NCHW);
  const rs::Tensor y = rs::Tensor::empty(rs::float32, plan.output().shape());

  void* (*volatile copy)(void*, const void*, size_t) = std::memcpy;  // Never optimised away.
  void* from = x.data();
  void* to = y.data();
  std::printf("| %s | %zu | %.0f | %.0f | %.0f |\n", rs::to_string(shape).c_str(), bytes,
              best_nanoseconds([&] { copy(to, from, bytes); }),
              best_nanoseconds([&] { plan.run(x, y); }), best_nanoseconds([&] {
                rs::depth_to_space(x, 2, rs::Layout::NCHW, rs::Order::DCR, {.out = y});
              }));
}

}  // namespace

int main() {
  std::puts("| float32 input | bytes | `memcpy`, ns | `plan.run`, ns | plan and run, ns |");
  std::puts("| --- | --: | --: | --: | --: |");
  for (const rs::Dims& shape : {rs::Dims{1, 8, 2, 3}, rs::Dims{1, 4, 5, 5}, rs::Dims{1, 4, 8, 8},
                                rs::Dims{1, 12, 16, 16}, rs::Dims{1, 12, 64, 64}}) {
    measure(shape);
  }
}
