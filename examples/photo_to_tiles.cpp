// Cuts a BGR photo into overlapping RGB float tiles with a reflected border, as an upscaling
// network wants them: first one op at a time, and then fused into one pass.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <restride/restride.hpp>
#include <vector>

namespace rs = restride;

namespace {

rs::Tensor to_tiles(const rs::Tensor& photo) {
  const rs::Tensor rgb = rs::flip(photo, -1);
  const rs::Tensor padded = rs::pad(rgb, {{16, 216}, {16, 144}, {0, 0}}, rs::PadMode::Reflect);
  const rs::Tensor tiles = rs::windows(padded, 288, 256, {0, 1});
  return rs::rearrange(tiles, "y x c h w -> (y x) c h w", {},
                       {.convert = rs::Convert{rs::float32, {1 / 255.0F}}});
}

template <class Work>
void print_time(const char* name, const Work& work) {
  std::chrono::duration<double, std::milli> best(1e9);
  for (int i = 0; i < 10; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%6.1f ms  %s\n", best.count(), name);
}

}  // namespace

int main() {
  std::vector<uint8_t> pixels(size_t{1080} * 1920 * 3);
  std::iota(pixels.begin(), pixels.end(), 0);
  const rs::Tensor photo = rs::Tensor::borrow(pixels.data(), {1080, 1920, 3});

  const rs::Plan plan = rs::plan::fuse(photo.spec(), to_tiles);
  const rs::Tensor tiles = rs::Tensor::empty(rs::float32, plan.output().shape());
  std::printf("flip, pad, windows, rearrange and convert: uint8 %s -> float32 %s\n\n",
              rs::to_string(photo.shape()).c_str(), rs::to_string(tiles.shape()).c_str());

  const rs::Tensor expected = to_tiles(photo);
  const auto bytes = static_cast<size_t>(tiles.spec().byte_count());
  print_time("memcpy of the result, on one thread",
             [&] { std::memcpy(tiles.data(), expected.data(), bytes); });
  std::memset(tiles.data(), 0, bytes);
  print_time("one op at a time, each into new memory", [&] { to_tiles(photo); });
  print_time("fused into one pass, with no new memory", [&] { plan.run(photo, tiles); });

  const bool agree = std::memcmp(tiles.data(), expected.data(), bytes) == 0;
  std::puts(agree ? "\nThe two results are equal to the bit." : "\nThe two results differ!");
  return agree ? 0 : 1;
}
