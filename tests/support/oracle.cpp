#include "support/oracle.hpp"

#include <algorithm>
#include <span>

#include "support/placement.hpp"

namespace restride::test::oracle {
namespace {

// The channel axis of a depth-to-space input: each of `depth` channels at each of `area` places.
struct BlockChannels {
  int64_t depth;
  int64_t area;
  Order order;

  int64_t join(int64_t channel, int64_t place) const {
    return order == Order::DCR ? place * depth + channel : channel * area + place;
  }
  int64_t channel(int64_t joined) const {
    return order == Order::DCR ? joined % depth : joined / area;
  }
  int64_t place(int64_t joined) const {
    return order == Order::DCR ? joined / depth : joined % area;
  }
};

int channel_axis(std::string_view layout) { return static_cast<int>(layout.find('C')); }
int first_spatial_axis(std::string_view layout) {
  return static_cast<int>(layout.find_first_of("DHW"));
}

Dims regroup(const Dims& index, const Dims& extents, const std::vector<Dims>& from,
             const std::vector<Dims>& to) {
  Dims digits = extents;
  int axis = 0;
  for (const Dims& factors : from) {
    int64_t rest = index[axis++];
    for (int i = factors.size() - 1; i >= 0; --i) {
      digits[factors[i]] = rest % extents[factors[i]];
      rest /= extents[factors[i]];
    }
  }
  Dims result;
  for (const Dims& factors : to) {
    int64_t joined = 0;
    for (const int64_t factor : factors) joined = joined * extents[factor] + digits[factor];
    result.push_back(joined);
  }
  return result;
}

int64_t modulo(int64_t a, int64_t b) { return (a % b + b) % b; }

// The index that stands for `at`, which lies outside an axis of this size.
int64_t extend(int64_t at, int64_t size, PadMode mode) {
  if (mode == PadMode::Edge || size == 1) return at < 0 ? 0 : size - 1;
  if (mode == PadMode::Wrap) return modulo(at, size);
  if (mode == PadMode::Reflect) return size - 1 - std::abs(modulo(at, 2 * size - 2) - (size - 1));
  return std::min(modulo(at, 2 * size), modulo(-1 - at, 2 * size));
}

// A natural number of any size, least significant word first.
class BigNumber {
 public:
  void multiply_add(uint64_t factor, uint64_t addend) {
    __uint128_t carry = addend;
    for (uint64_t& word : words_) {
      carry += static_cast<__uint128_t>(word) * factor;
      word = static_cast<uint64_t>(carry);
      carry >>= 64;
    }
    if (carry != 0) words_.push_back(static_cast<uint64_t>(carry));
  }

  // Returns the remainder.
  int64_t divide(uint64_t divisor) {
    __uint128_t rest = 0;
    for (auto word = words_.rbegin(); word != words_.rend(); ++word) {
      rest = rest << 64 | *word;
      *word = static_cast<uint64_t>(rest / divisor);
      rest %= divisor;
    }
    return static_cast<int64_t>(rest);
  }

 private:
  std::vector<uint64_t> words_;
};

}  // namespace

Definition depth_to_space(const Dims& shape, const Dims& block, std::string_view layout,
                          Order order) {
  const int c = channel_axis(layout);
  const int s = first_spatial_axis(layout);
  const BlockChannels channels{shape[c] / product(block), product(block), order};
  Dims result = shape;
  result[c] = channels.depth;
  for (int i = 0; i < block.size(); ++i) result[s + i] *= block[i];
  return {result, [=](const Dims& out, Dims& in) {
            in = out;
            int64_t place = 0;
            for (int i = 0; i < block.size(); ++i) {
              in[s + i] = out[s + i] / block[i];
              place = place * block[i] + out[s + i] % block[i];
            }
            in[c] = channels.join(out[c], place);
            return true;
          }};
}

Definition space_to_depth(const Dims& shape, const Dims& block, std::string_view layout,
                          Order order) {
  const int c = channel_axis(layout);
  const int s = first_spatial_axis(layout);
  const BlockChannels channels{shape[c], product(block), order};
  Dims result = shape;
  result[c] = channels.depth * channels.area;
  for (int i = 0; i < block.size(); ++i) result[s + i] /= block[i];
  return {result, [=](const Dims& out, Dims& in) {
            in = out;
            in[c] = channels.channel(out[c]);
            int64_t place = channels.place(out[c]);
            for (int i = block.size() - 1; i >= 0; --i) {
              in[s + i] = out[s + i] * block[i] + place % block[i];
              place /= block[i];
            }
            return true;
          }};
}

Definition channel_shuffle(const Dims& shape, int64_t groups, int axis) {
  return {shape, [=](const Dims& out, Dims& in) {
            in = out;
            in[axis] = out[axis] % groups * (shape[axis] / groups) + out[axis] / groups;
            return true;
          }};
}

Definition reorder_channels(const Dims& shape, const Dims& block, int axis, Order source,
                            Order target) {
  const BlockChannels before{shape[axis] / product(block), product(block), source};
  const BlockChannels after{before.depth, before.area, target};
  return {shape, [=](const Dims& out, Dims& in) {
            in = out;
            in[axis] = before.join(after.channel(out[axis]), after.place(out[axis]));
            return true;
          }};
}

Definition space_to_batch(const Dims& shape, const Dims& block, const Margins& paddings) {
  Dims result = shape;
  result[0] = shape[0] * product(block);
  for (int i = 0; i < block.size(); ++i) {
    result[1 + i] = (shape[1 + i] + paddings[i][0] + paddings[i][1]) / block[i];
  }
  return {result, [=](const Dims& out, Dims& in) {
            in = out;
            in[0] = out[0] % shape[0];
            int64_t place = out[0] / shape[0];
            for (int i = block.size() - 1; i >= 0; --i) {
              in[1 + i] = out[1 + i] * block[i] + place % block[i] - paddings[i][0];
              if (in[1 + i] < 0 || in[1 + i] >= shape[1 + i]) return false;
              place /= block[i];
            }
            return true;
          }};
}

Definition batch_to_space(const Dims& shape, const Dims& block, const Margins& crops) {
  Dims result = shape;
  result[0] = shape[0] / product(block);
  for (int i = 0; i < block.size(); ++i) {
    result[1 + i] = shape[1 + i] * block[i] - crops[i][0] - crops[i][1];
  }
  return {result, [=](const Dims& out, Dims& in) {
            in = out;
            int64_t place = 0;
            for (int i = 0; i < block.size(); ++i) {
              const int64_t uncropped = out[1 + i] + crops[i][0];
              in[1 + i] = uncropped / block[i];
              place = place * block[i] + uncropped % block[i];
            }
            in[0] = place * result[0] + out[0];
            return true;
          }};
}

Definition copy(const Dims& shape) {
  return {shape, [](const Dims& out, Dims& in) {
            in = out;
            return true;
          }};
}

Definition reshape(const Dims& shape, const Dims& new_shape) {
  return {new_shape, [=](const Dims& out, Dims& in) {
            int64_t flat = 0;
            for (int axis = 0; axis < out.size(); ++axis) flat = flat * new_shape[axis] + out[axis];
            in = shape;
            for (int axis = shape.size() - 1; axis >= 0; --axis) {
              in[axis] = flat % shape[axis];
              flat /= shape[axis];
            }
            return true;
          }};
}

Definition pad(const Dims& shape, const Margins& margins, PadMode mode) {
  Dims result = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    result[axis] += margins[axis][0] + margins[axis][1];
  }
  return {result, [=](const Dims& out, Dims& in) {
            in = out;
            for (int axis = 0; axis < shape.size(); ++axis) {
              in[axis] -= margins[axis][0];
              if (in[axis] >= 0 && in[axis] < shape[axis]) continue;
              if (mode == PadMode::Constant) return false;
              in[axis] = extend(in[axis], shape[axis], mode);
            }
            return true;
          }};
}

Definition roll(const Dims& shape, const Dims& shifts, const Dims& axes) {
  if (axes.empty()) {
    const Dims flat{product(shape)};
    const Definition unflatten = reshape(flat, shape);
    const Definition rolled = roll(flat, shifts, std::vector<int>(shifts.size(), 0));
    const Definition flatten = reshape(shape, flat);
    return {shape, [=](const Dims& out, Dims& in) {
              Dims to;
              Dims from;
              return unflatten.source(out, to) && rolled.source(to, from) &&
                     flatten.source(from, in);
            }};
  }
  return {shape, [=](const Dims& out, Dims& in) {
            in = out;
            for (int i = 0; i < axes.size(); ++i) {
              const int64_t size = shape[axes[i]];
              in[axes[i]] = modulo(in[axes[i]] - shifts[i] % size, size);
            }
            return true;
          }};
}

Definition flip(const Dims& shape, const Dims& axes) {
  return {shape, [=](const Dims& out, Dims& in) {
            in = out;
            for (const int64_t axis : axes) in[axis] = shape[axis] - 1 - out[axis];
            return true;
          }};
}

Definition slice(const Dims& shape, int64_t axis, std::optional<int64_t> start,
                 std::optional<int64_t> stop, int64_t step) {
  // Walks the axis in the step's direction, and takes every step-th index between the bounds.
  const int64_t size = shape[axis];
  const auto has_reached = [&](int64_t at, int64_t bound) {
    if (bound < 0) bound += size;
    return step > 0 ? at >= bound : at <= bound;
  };
  std::vector<int64_t> taken;
  for (int64_t i = 0, passed = 0; i < size; ++i) {
    const int64_t at = step > 0 ? i : size - 1 - i;
    if ((start && !has_reached(at, *start)) || (stop && has_reached(at, *stop))) continue;
    if (passed++ % step == 0) taken.push_back(at);
  }
  Dims result = shape;
  result[axis] = std::ssize(taken);
  return {result, [=](const Dims& out, Dims& in) {
            in = out;
            in[axis] = taken[out[axis]];
            return true;
          }};
}

Definition broadcast_to(const Dims& shape, const Dims& new_shape) {
  return {new_shape, [=](const Dims& out, Dims& in) {
            in = shape;
            for (int axis = 0; axis < shape.size(); ++axis) {
              in[axis] = shape[axis] == 1 ? 0 : out[out.size() - shape.size() + axis];
            }
            return true;
          }};
}

Definition windows(const Dims& shape, const Dims& sizes, const Dims& steps, const Dims& axes) {
  Dims result = shape;
  for (int i = 0; i < axes.size(); ++i) {
    result[axes[i]] = (shape[axes[i]] - sizes[i]) / steps[i] + 1;
    result.push_back(sizes[i]);
  }
  return {result, [=](const Dims& out, Dims& in) {
            in = std::span(out.begin(), shape.size());
            for (int i = 0; i < axes.size(); ++i) {
              in[axes[i]] = out[axes[i]] * steps[i] + out[shape.size() + i];
            }
            return true;
          }};
}

Definition take(const Dims& shape, const Array& indices, int axis, bool fills) {
  std::vector<int64_t> taken(shape.begin(), shape.end());
  taken.insert(taken.erase(taken.begin() + axis), indices.shape.begin(), indices.shape.end());
  return {taken, [=](const Dims& out, Dims& in) {
            const std::span place(out.begin() + axis, indices.shape.size());
            const auto index = static_cast<int64_t>(indices.at(place));
            in = shape;
            std::copy_n(out.begin(), axis, in.begin());
            std::copy(out.begin() + axis + place.size(), out.end(), in.begin() + axis + 1);
            in[axis] = index < 0 && !fills ? index + shape[axis] : index;
            return in[axis] >= 0 && in[axis] < shape[axis];
          }};
}

Join concatenate(const std::vector<Dims>& shapes, int axis) {
  Dims result = shapes[0];
  result[axis] = 0;
  for (const Dims& shape : shapes) result[axis] += shape[axis];
  return {result, [=](const Dims& out, Dims& in) {
            in = out;
            int part = 0;
            while (in[axis] >= shapes[part][axis]) in[axis] -= shapes[part++][axis];
            return part;
          }};
}

Join stack(const Dims& shape, int64_t count, int axis) {
  std::vector<int64_t> result(shape.begin(), shape.end());
  result.insert(result.begin() + axis, count);
  return {result, [=](const Dims& out, Dims& in) {
            in = shape;
            for (int i = 0; i < shape.size(); ++i) in[i] = out[i < axis ? i : i + 1];
            return static_cast<int>(out[axis]);
          }};
}

Dims Pattern::shape_of(const std::vector<Dims>& side) const {
  Dims shape;
  for (const Dims& factors : side) {
    int64_t size = 1;
    for (const int64_t factor : factors) size *= extents[factor];
    shape.push_back(size);
  }
  return shape;
}

Pattern permutation(const Dims& shape, const Dims& axes) {
  Pattern pattern{shape, {}, {}};
  for (int axis = 0; axis < shape.size(); ++axis) {
    pattern.left.push_back({axis});
    pattern.right.push_back({axes[axis]});
  }
  return pattern;
}

Definition rearrange(const Pattern& pattern) {
  return {pattern.shape_of(pattern.right), [=](const Dims& out, Dims& in) {
            in = regroup(out, pattern.extents, pattern.right, pattern.left);
            return true;
          }};
}

Dims sparse_reshape(const Dims& index, const Dims& shape, const Dims& new_shape) {
  BigNumber flat;
  for (int axis = 0; axis < shape.size(); ++axis) flat.multiply_add(shape[axis], index[axis]);
  Dims result = new_shape;
  for (int axis = result.size() - 1; axis >= 0; --axis) result[axis] = flat.divide(new_shape[axis]);
  return result;
}

Dims sparse_rearrange(const Dims& index, const Pattern& pattern) {
  return regroup(index, pattern.extents, pattern.left, pattern.right);
}

}  // namespace restride::test::oracle
