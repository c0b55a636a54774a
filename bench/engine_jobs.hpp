// An inference engine's moves, each as calls of the C interface and as a loop.
#pragma once

#include <restride/restride.h>

#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "engine_loops.hpp"

namespace engine {

using Shape = std::vector<int64_t>;

// One op. `call` fills the tensor that `out` describes, or describes a view there.
struct Step {
  std::function<restride_status(const DLTensor* xs, restride_plan** plan)> plan;
  std::function<restride_status(const DLTensor* xs, restride_view* out)> call;
};

template <class T>
struct Job {
  std::vector<Shape> inputs;
  std::vector<Step> steps;
  std::function<void(const T* const* xs, T* y)> loop;
};

struct Plane {
  int64_t h;
  int64_t w;
};

// Draws sizes, for a result of about `elements`.
struct Sizes {
  std::mt19937& random;
  int64_t elements;

  int64_t one_of(const Shape& choices) const { return choices[random() % choices.size()]; }

  // One of the rising `choices`, which leaves room for 6 x 6 pixels if any does.
  int64_t channels(Shape choices) const {
    while (choices.size() > 1 && choices.back() * 36 > elements) choices.pop_back();
    return one_of(choices);
  }

  // For a result that has `depth` elements for each pixel.
  Plane plane(int64_t depth) const {
    const auto side = static_cast<int64_t>(std::sqrt(elements / depth));
    const int64_t width = side + static_cast<int64_t>(random() % (side / 3 + 1));
    return {elements / depth / width, width};
  }
};

// An op that fills `out`, and its twin. `with` hands either of them its own arguments.
template <auto kCall, auto kPlan>
Step copying(auto with) {
  return {[=](const DLTensor* xs, restride_plan** plan) {
            return with([&](auto... own) { return kPlan(xs, own..., nullptr, nullptr, plan); });
          },
          [=](const DLTensor* xs, restride_view* out) {
            return with([&](auto... own) { return kCall(xs, own..., &out->tensor, nullptr); });
          }};
}

inline Step depth_to_space(int64_t block, const char* layout, const char* order) {
  return copying<restride_depth_to_space, restride_plan_depth_to_space>(
      [=](auto op) { return op(&block, 1, layout, order); });
}

// `block`, unless 0, is the size of the axis `b`.
inline Step rearrange(const char* pattern, int64_t block = 0) {
  return copying<restride_rearrange, restride_plan_rearrange>(
      [=, b = restride_size{"b", block}](auto op) { return op(pattern, &b, block > 0 ? 1 : 0); });
}

inline Step pad(const Shape& margins) {
  return copying<restride_pad, restride_plan_pad>([=](auto op) {
    return op(margins.data(), static_cast<int>(margins.size() / 2), nullptr, nullptr);
  });
}

inline Step concatenate(int64_t axis) {
  return copying<restride_concatenate, restride_plan_concatenate>(
      [=](auto op) { return op(2, axis); });
}

inline Step windows(const Shape& size, int64_t step) {
  return {[=](const DLTensor* x, restride_plan** plan) {
            return restride_plan_windows(x, size.data(), 2, &step, 1, nullptr, 0, nullptr, nullptr,
                                         plan);
          },
          [=](const DLTensor* x, restride_view* out) {
            return restride_windows(x, size.data(), 2, &step, 1, nullptr, 0, out);
          }};
}

// Pads an axis to whole blocks, where it needs that, and splits it.
inline std::vector<Step> blocked(const Shape& shape, size_t axis, int64_t block,
                                 const char* pattern) {
  if (shape[axis] % block == 0) return {rearrange(pattern, block)};
  Shape margins(2 * shape.size());
  margins[2 * axis + 1] = block - shape[axis] % block;
  return {pad(margins), rearrange(pattern, block)};
}

template <class T>
Job<T> shuffle_nchw(Sizes sizes) {
  const int64_t r = sizes.one_of({2, 2, 3, 4});
  const int64_t c = sizes.channels({r * r, 3 * r * r, 16 * r * r}) / (r * r);
  const Plane p = sizes.plane(c * r * r);
  return {{{1, c * r * r, p.h, p.w}}, {depth_to_space(r, "NCHW", "CRD")}, [=](auto xs, T* y) {
            loops::pixel_shuffle(xs[0], y, c, p.h, p.w, r);
          }};
}

template <class T>
Job<T> shuffle_nhwc(Sizes sizes) {
  const int64_t r = sizes.one_of({2, 2, 3, 4});
  const int64_t c = sizes.channels({3 * r * r, 16 * r * r, 32 * r * r}) / (r * r);
  const Plane p = sizes.plane(c * r * r);
  return {{{1, p.h, p.w, c * r * r}}, {depth_to_space(r, "NHWC", "DCR")}, [=](auto xs, T* y) {
            loops::depth_to_space_nhwc(xs[0], y, c, p.h, p.w, r);
          }};
}

inline int64_t feature_channels(Sizes sizes) {
  return sizes.channels({3, 16, 24, 32, 40, 64, 96, 128, 256});
}

template <class T>
Job<T> to_nhwc(Sizes sizes) {
  const int64_t c = feature_channels(sizes);
  const Plane p = sizes.plane(c);
  return {{{1, c, p.h, p.w}}, {rearrange("n c h w -> n h w c")}, [=](auto xs, T* y) {
            loops::transpose(xs[0], y, c, p.h * p.w);
          }};
}

template <class T>
Job<T> to_nchw(Sizes sizes) {
  const int64_t c = feature_channels(sizes);
  const Plane p = sizes.plane(c);
  return {{{1, p.h, p.w, c}}, {rearrange("n h w c -> n c h w")}, [=](auto xs, T* y) {
            loops::transpose(xs[0], y, p.h * p.w, c);
          }};
}

template <class T>
Job<T> transpose(Sizes sizes) {
  const Plane p = sizes.plane(1);
  return {{{p.h, p.w}}, {rearrange("h w -> w h")}, [=](auto xs, T* y) {
            loops::transpose(xs[0], y, p.h, p.w);
          }};
}

template <class T>
Job<T> pad_nchw(Sizes sizes) {
  const int64_t c = feature_channels(sizes);
  const int64_t m = sizes.one_of({1, 1, 2});
  const Plane p = sizes.plane(c);
  return {{{1, c, p.h - 2 * m, p.w - 2 * m}}, {pad({0, 0, 0, 0, m, m, m, m})}, [=](auto xs, T* y) {
            loops::pad(xs[0], y, c, p.h - 2 * m, p.w - 2 * m, m, m);
          }};
}

template <class T>
Job<T> pad_nhwc(Sizes sizes) {
  const int64_t c = feature_channels(sizes);
  const int64_t m = sizes.one_of({1, 1, 2});
  const Plane p = sizes.plane(c);
  return {{{1, p.h - 2 * m, p.w - 2 * m, c}}, {pad({0, 0, m, m, m, m, 0, 0})}, [=](auto xs, T* y) {
            loops::pad(xs[0], y, 1, p.h - 2 * m, (p.w - 2 * m) * c, m, m * c);
          }};
}

template <class T, bool kChannelsLast>
Job<T> join(Sizes sizes) {
  const int64_t a = feature_channels({sizes.random, sizes.elements / 2});
  const int64_t b = feature_channels({sizes.random, sizes.elements / 2});
  const Plane p = sizes.plane(a + b);
  if (kChannelsLast) {
    return {{{1, p.h, p.w, a}, {1, p.h, p.w, b}}, {concatenate(3)}, [=](auto xs, T* y) {
              loops::concatenate(xs[0], xs[1], y, p.h * p.w, a, b);
            }};
  }
  return {{{1, a, p.h, p.w}, {1, b, p.h, p.w}}, {concatenate(1)}, [=](auto xs, T* y) {
            loops::concatenate(xs[0], xs[1], y, 1, a * p.h * p.w, b * p.h * p.w);
          }};
}

template <class T, int64_t kBlock>
Job<T> channel_blocks(Sizes sizes, int64_t c) {
  const Plane p = sizes.plane((c + kBlock - 1) / kBlock * kBlock);
  const Shape shape{1, c, p.h, p.w};
  return {{shape}, blocked(shape, 1, kBlock, "n (c b) h w -> n c h w b"), [=](auto xs, T* y) {
            loops::block_rows<kBlock>(xs[0], y, c, p.h * p.w);
          }};
}

template <class T, int64_t kBlock>
Job<T> ragged_blocks(Sizes sizes) {
  return channel_blocks<T, kBlock>(sizes, sizes.channels({3, 10, 17, 21, 30, 58, 85, 255}));
}

template <class T>
Job<T> image_blocks(Sizes sizes) {
  return channel_blocks<T, 16>(sizes, 3);
}

template <class T, int64_t kBlock>
Job<T> row_panels(Sizes sizes) {
  const Plane p = sizes.plane(1);
  return {{{p.h, p.w}}, blocked({p.h, p.w}, 0, kBlock, "(m b) k -> m k b"), [=](auto xs, T* y) {
            loops::block_rows<kBlock>(xs[0], y, p.h, p.w);
          }};
}

template <class T, int64_t kBlock>
Job<T> column_panels(Sizes sizes) {
  const Plane p = sizes.plane(1);
  return {{{p.h, p.w}}, blocked({p.h, p.w}, 1, kBlock, "k (n b) -> n k b"), [=](auto xs, T* y) {
            loops::block_columns<kBlock>(xs[0], y, p.h, p.w);
          }};
}

template <class T>
Job<T> im2col(Sizes sizes) {
  const int64_t stride = sizes.one_of({1, 1, 2});
  const int64_t c = feature_channels({sizes.random, sizes.elements / 9});
  const Plane p = sizes.plane(c * 9);
  return {
      {{1, c, p.h * stride, p.w * stride}},
      {pad({0, 0, 0, 0, 1, 1, 1, 1}), windows({3, 3}, stride),
       rearrange("n c h w p q -> n (c p q) (h w)")},
      [=](auto xs, T* y) { loops::im2col(xs[0], y, c, p.h * stride, p.w * stride, 3, stride); }};
}

template <class T>
constexpr std::pair<const char*, Job<T> (*)(Sizes)> kJobs[] = {
    {"depth_to_space_nchw", shuffle_nchw<T>},
    {"depth_to_space_nhwc", shuffle_nhwc<T>},
    {"to_nhwc", to_nhwc<T>},
    {"to_nchw", to_nchw<T>},
    {"transpose", transpose<T>},
    {"pad_nchw", pad_nchw<T>},
    {"pad_nhwc", pad_nhwc<T>},
    {"join_nchw", join<T, false>},
    {"join_nhwc", join<T, true>},
    {"nc4hw4", ragged_blocks<T, 4>},
    {"nchw8c", ragged_blocks<T, 8>},
    {"rgb_to_nchw16c", image_blocks<T>},
    {"row_panels", row_panels<T, 6>},
    {"column_panels", column_panels<T, 16>},
    {"vnni", row_panels<T, sizeof(T) == 1 ? 4 : 2>},
    {"im2col", im2col<T>}};

}  // namespace engine
