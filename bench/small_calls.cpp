// What a prepared plan and a whole call cost on small tensors, beside memcpy of as many bytes, and
// what planning alone costs.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <restride/restride.hpp>
#include <vector>

namespace rs = restride;

namespace {

template <class Work>
double best_nanoseconds(const Work& work, int calls = 2000, int rounds = 25) {
  double best = 1e18;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) work();
    const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
    best = std::min(best, spent.count() / calls);
  }
  return best;
}

void measure_call(const rs::Dims& shape) {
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

void measure_calls() {
  std::puts("| float32 input | bytes | `memcpy`, ns | `plan.run`, ns | the plain call, ns |");
  std::puts("| --- | --: | --: | --: | --: |");
  for (const rs::Dims& shape : {rs::Dims{1, 8, 2, 3}, rs::Dims{1, 4, 5, 5}, rs::Dims{1, 4, 8, 8},
                                rs::Dims{1, 12, 16, 16}, rs::Dims{1, 12, 64, 64}}) {
    measure_call(shape);
  }
}

void measure_single_plans() {
  const rs::Tensor tensor = rs::Tensor::empty(rs::float32, {2, 12, 6, 10});
  const rs::TensorSpec& x = tensor.spec();
  const auto row = [](const char* name, const auto& work) {
    std::printf("| %s | %.0f |\n", name, best_nanoseconds(work));
  };
  std::puts("\n| on float32 [2, 12, 6, 10] | ns |\n| --- | --: |");
  row("plan copy", [&] { rs::plan::copy(x); });
  row("plan copy to uint8", [&] { rs::plan::copy(x, {.convert = {{rs::uint8, {255}}}}); });
  row("plan depth_to_space", [&] { rs::plan::depth_to_space(x, 2, rs::Layout::NCHW); });
  row("plan pixel_unshuffle", [&] { rs::plan::pixel_unshuffle(x, 2); });
  row("plan rearrange", [&] { rs::plan::rearrange(x, "b c h w -> b (h w) c"); });
  row("plan space_to_batch", [&] { rs::plan::space_to_batch(x, {2, 2}, {{1, 1}, {0, 2}}); });
  row("view by permute", [&] { rs::permute(tensor, {0, 2, 3, 1}); });
  row("view by slice", [&] { rs::slice(tensor, 2, 1, 5); });
  row("view by reshape", [&] { rs::reshape(tensor, {24, -1}); });
}

// A data loader's job: a crop of each image, half of them mirrored, as one normalised batch.
rs::Tensor batch_of_crops(const std::vector<rs::Tensor>& images) {
  std::vector<rs::Tensor> crops;
  for (const rs::Tensor& image : images) {
    const auto corner = static_cast<int64_t>(crops.size() % 32);
    const rs::Tensor rows = rs::slice(image, 0, corner, corner + 224);
    const rs::Tensor crop = rs::slice(rows, 1, corner, corner + 224);
    crops.push_back(corner % 2 == 0 ? crop : rs::flip(crop, 1));
  }
  const rs::Convert normalise{rs::float32, {0.017F, 0.018F, 0.019F}, {-2.1F, -2, -1.8F}, -1};
  return rs::rearrange(crops, "b h w c -> b c h w", {}, {.convert = normalise});
}

void measure_plans_of_lists() {
  std::puts("\n| images | plan stack, us | plan a batch of crops, us |\n| --: | --: | --: |");
  for (const int count : {6, 64, 640, 6400, 64000}) {
    std::vector<rs::TensorSpec> alike;
    std::vector<rs::TensorSpec> ragged;
    for (int i = 0; i < count; ++i) {
      alike.emplace_back(rs::uint8, rs::Dims{224, 224, 3});
      ragged.emplace_back(rs::uint8, rs::Dims{256 + i % 97, 340 - i % 61, 3});
    }
    const int calls = std::max(640 / count, 1);
    std::printf("| %d | %.0f | %.0f |\n", count,
                best_nanoseconds([&] { rs::plan::stack(alike); }, calls, 5) / 1000,
                best_nanoseconds([&] { rs::plan::fuse(ragged, batch_of_crops); }, calls, 5) / 1000);
  }
}

}  // namespace

int main() {
  measure_calls();
  measure_single_plans();
  measure_plans_of_lists();
}
