#include "support/oracle.hpp"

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

Dims Pattern::shape_of(const std::vector<Dims>& side) const {
  Dims shape;
  for (const Dims& factors : side) {
    int64_t size = 1;
    for (const int64_t factor : factors) size *= extents[factor];
    shape.push_back(size);
  }
  return shape;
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
