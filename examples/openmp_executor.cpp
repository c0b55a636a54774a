// Embedding: the program owns the buffers and the threads, and plans once for all its frames.
#include <omp.h>

#include <cstdio>
#include <numeric>
#include <restride/restride.hpp>
#include <vector>

namespace rs = restride;

class OpenMpExecutor final : public rs::Executor {
 public:
  int concurrency() const override { return omp_get_max_threads(); }

  void run(int count, rs::Task task) override {
#pragma omp parallel for schedule(dynamic)
    for (int index = 0; index < count; ++index) task(index);
  }
};

int main() {
  constexpr int64_t kHeight = 540;
  constexpr int64_t kWidth = 960;
  std::vector<float> planes(4 * kHeight * kWidth);
  std::vector<float> image(planes.size());
  const rs::Tensor x = rs::Tensor::borrow(planes.data(), {4, kHeight, kWidth});
  const rs::Tensor y = rs::Tensor::borrow(image.data(), {1, 2 * kHeight, 2 * kWidth});

  OpenMpExecutor executor;
  const rs::Plan plan = rs::plan::depth_to_space(x.spec(), 2, rs::Layout::CHW);
  std::fputs(plan.explain().c_str(), stdout);

  for (int frame = 0; frame < 3; ++frame) {
    std::iota(planes.begin(), planes.end(), static_cast<float>(frame));
    plan.run(x, y, {.executor = &executor});
    // The second pixel comes from the second plane.
    if (image[1] != planes[kHeight * kWidth] || image.back() != planes.back()) return 1;
  }
  std::printf("3 frames, with %d OpenMP threads\n", executor.concurrency());
}
