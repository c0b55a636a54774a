#include "support/calls.hpp"

#include <algorithm>
#include <stdexcept>

#include "support/drafts.hpp"

namespace restride::test {
namespace {

Dims either_way(Random& random, Dims axes, int rank) {
  for (int64_t& axis : axes) axis = either_way(random, axis, rank);
  return axes;
}

// Equal numbers as one, and any others as a list.
IntOrDims shortened(const Dims& numbers) {
  if (std::count(numbers.begin(), numbers.end(), numbers[0]) == numbers.size()) return numbers[0];
  return numbers;
}

Dims random_block(Random& random, int64_t rank) {
  const int64_t largest = rank > 2 ? 3 : 4;
  const int64_t common = random.one_in(2) ? random.between(1, largest) : 0;
  Dims block;
  for (int i = 0; i < rank; ++i) block.push_back(common > 0 ? common : random.between(1, largest));
  return block;
}

// A block whose volume divides one axis.
Dims block_within(Draft& x, int64_t axis, int64_t rank) {
  Dims block = random_block(x.random, rank);
  while (!x.divides(axis, product(block))) --*std::max_element(block.begin(), block.end());
  return block;
}

Order random_order(Random& random) { return random.pick({Order::DCR, Order::CRD}); }

Maybe depth_and_space(Draft& x, bool to_space) {
  if (!x.has_rank(2, 5) || x.rank() > 5) return {};
  Layout layout{};
  do {
    layout = static_cast<Layout>(x.random.between(0, static_cast<int>(Layout::DHWC)));
  } while (std::ssize(to_string(layout)) != x.rank());
  const std::string_view axes = to_string(layout);
  const int spatial_axes = x.rank() - (axes[0] == 'N' ? 2 : 1);
  const Order order = random_order(x.random);
  if (to_space) {
    const Dims block = block_within(x, static_cast<int>(axes.find('C')), spatial_axes);
    return depth_to_space_call(x.shape, block, layout, order);
  }
  Dims block = random_block(x.random, spatial_axes);
  for (int i = 0; i < spatial_axes; ++i) {
    while (!x.divides(static_cast<int>(axes.find_first_of("DHW")) + i, block[i])) --block[i];
  }
  return space_to_depth_call(x.shape, block, layout, order);
}

Maybe any_depth_to_space(Draft& x) { return depth_and_space(x, true); }
Maybe any_space_to_depth(Draft& x) { return depth_and_space(x, false); }

std::string pixel_axes(int rank) { return std::string(rank - 3, 'N') + "CHW"; }

Maybe any_pixel_shuffle(Draft& x) {
  if (!x.has_rank(3, 5)) return {};
  int64_t factor = x.random.between(1, 4);
  while (!x.divides(x.rank() - 3, factor * factor)) --factor;
  return {{RESTRIDE_BIND(pixel_shuffle, xs[0], factor),
           {x.shape},
           oracle::depth_to_space(x.shape, {factor, factor}, pixel_axes(x.rank()), Order::CRD)}};
}

Maybe any_pixel_unshuffle(Draft& x) {
  if (!x.has_rank(3, 5)) return {};
  int64_t factor = x.random.between(1, 4);
  while (!x.divides(x.rank() - 2, factor) || !x.divides(x.rank() - 1, factor)) --factor;
  return {{RESTRIDE_BIND(pixel_unshuffle, xs[0], factor),
           {x.shape},
           oracle::space_to_depth(x.shape, {factor, factor}, pixel_axes(x.rank()), Order::CRD)}};
}

Maybe any_channel_shuffle(Draft& x) {
  if (!x.has_rank(1, 4)) return {};
  const int place = x.any_axis();
  const int64_t axis = either_way(x.random, place, x.rank());
  const int64_t groups = product(block_within(x, place, x.random.between(1, 2)));
  return {{RESTRIDE_BIND(channel_shuffle, xs[0], groups, axis),
           {x.shape},
           oracle::channel_shuffle(x.shape, groups, place)}};
}

Maybe any_reorder_channels(Draft& x) {
  if (!x.has_rank(1, 4)) return {};
  const int place = x.any_axis();
  const int64_t axis = either_way(x.random, place, x.rank());
  const Dims block = block_within(x, place, x.random.between(1, 3));
  const Order source = random_order(x.random);
  const Order target = random_order(x.random);
  return {{RESTRIDE_BIND(reorder_channels, xs[0], block, axis, source, target),
           {x.shape},
           oracle::reorder_channels(x.shape, block, place, source, target)}};
}

int64_t count_spatial_axes(Draft& x) { return x.random.between(1, std::min(3, x.rank() - 1)); }

Maybe any_space_to_batch(Draft& x) {
  if (!x.has_rank(2, 5)) return {};
  const Dims block = random_block(x.random, count_spatial_axes(x));
  Margins paddings;
  for (int i = 0; i < block.size(); ++i) {
    const auto before = x.random.pick<int64_t>({0, 0, 1, 2, 5});
    const int64_t missing = (block[i] - (before + x.shape[1 + i]) % block[i]) % block[i];
    paddings.push_back({before, missing + (x.random.one_in(4) ? block[i] : 0)});
  }
  const Scalar padding = x.padding_or_colour(block.size() == x.rank() - 1);
  return {{RESTRIDE_BIND(space_to_batch, xs[0], block, paddings, padding),
           {x.shape},
           oracle::space_to_batch(x.shape, block, paddings),
           padding}};
}

Maybe any_batch_to_space(Draft& x) {
  if (!x.has_rank(2, 5)) return {};
  const Dims block = block_within(x, 0, count_spatial_axes(x));
  Margins crops;
  for (int i = 0; i < block.size(); ++i) {
    const int64_t size = x.shape[1 + i] * block[i];
    const int64_t most = x.random.one_in(25) ? size : std::clamp<int64_t>(size - 1, 0, 7);
    const int64_t cropped = x.random.between(0, most);
    const int64_t before = x.random.between(0, cropped);
    crops.push_back({before, cropped - before});
  }
  return {{RESTRIDE_BIND(batch_to_space, xs[0], block, crops),
           {x.shape},
           oracle::batch_to_space(x.shape, block, crops)}};
}

Maybe any_pad(Draft& x) {
  x.has_rank(0, 4);
  const auto mode = static_cast<PadMode>(x.random.pick({0, 0, 1, 2, 3, 4}));
  Margins margins(x.rank(), {0, 0});
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape[axis];
    if (x.random.one_in(3) || (size == 0 && mode != PadMode::Constant)) continue;
    for (int64_t& margin : margins[axis]) {
      margin = x.random.between(0, x.random.one_in(2 * x.rank()) ? 4 * size + 3 : 3);
    }
  }
  if (mode != PadMode::Constant) return pad_call(x.shape, margins, mode, 0);
  const bool pads_last_axis = x.rank() > 0 && margins.back()[0] + margins.back()[1] > 0;
  return pad_call(x.shape, margins, mode, x.padding_or_colour(pads_last_axis));
}

Maybe any_roll(Draft& x) {
  x.has_rank(0, 4);
  Dims places;
  Dims shifts;
  const int64_t count = x.rank() == 0 ? 0 : x.random.between(0, 3);
  for (int i = 0; i < std::max<int64_t>(count, 1); ++i) {
    if (i < count) places.push_back(x.any_axis());
    shifts.push_back(i > 0 && x.random.one_in(2) ? shifts[0] : x.random.between(-40, 40));
  }
  const IntOrDims shift = shortened(shifts);
  const OptionalAxes axes = count == 0 ? OptionalAxes() : either_way(x.random, places, x.rank());
  return {
      {RESTRIDE_BIND(roll, xs[0], shift, axes), {x.shape}, oracle::roll(x.shape, shifts, places)}};
}

// Gives a free input axes that can be split.
void enrich(Draft& x) {
  x.has_rank(0, 4);
  for (int axis = 0; axis < x.rank(); ++axis) x.divides(axis, x.random.pick({1, 1, 2, 3, 4}));
}

Maybe by_pattern(Draft& x, bool repeats) {
  enrich(x);
  const int64_t count = x.random.one_in(4) ? x.random.between(1, 4) : 0;
  std::optional<oracle::Join> stack;
  if (count > 0) stack = oracle::stack(x.shape, count, 0);
  const oracle::Pattern pattern = random_pattern_for(x.random, stack ? stack->shape : x.shape,
                                                     repeats ? x.random.between(0, 2) : 0);
  const WrittenPattern w = write(pattern);
  const Call one = repeats ? RESTRIDE_BIND(repeat, xs[0], w.text, w.sizes)
                           : RESTRIDE_BIND(rearrange, xs[0], w.text, w.sizes);
  if (!stack) return {{one, {x.shape}, oracle::rearrange(pattern)}};
  const Call list = repeats ? RESTRIDE_BIND(repeat, xs, w.text, w.sizes)
                            : RESTRIDE_BIND(rearrange, xs, w.text, w.sizes);
  return {{list, std::vector(count, x.shape), oracle::rearrange(pattern), 0, stack}};
}

Maybe any_rearrange(Draft& x) { return by_pattern(x, false); }
Maybe any_repeat(Draft& x) { return by_pattern(x, true); }

Maybe any_reshape(Draft& x) {
  enrich(x);
  const oracle::Pattern pattern = random_pattern_for(x.random, x.shape);
  const Dims new_shape = pattern.shape_of(pattern.right);
  Dims asked = new_shape;
  if (!asked.empty() && product(asked) > 0 && x.random.one_in(2)) {
    asked[x.random.between(0, asked.size() - 1)] = -1;
  }
  return {{RESTRIDE_BIND(reshape, xs[0], asked), {x.shape}, oracle::reshape(x.shape, new_shape)}};
}

Maybe any_flatten(Draft& x) {
  if (!x.has_rank(1, 5)) return {};
  const int64_t first = x.any_axis();
  const int64_t last = x.random.between(first, x.rank() - 1);
  Dims merged;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis <= first || axis > last) merged.push_back(1);
    merged[merged.size() - 1] *= x.shape[axis];
  }
  const int64_t start = either_way(x.random, first, x.rank());
  const int64_t end = either_way(x.random, last, x.rank());
  return {{RESTRIDE_BIND(flatten, xs[0], start, end), {x.shape}, oracle::reshape(x.shape, merged)}};
}

Maybe any_copy(Draft& x) {
  x.has_rank(0, 5);
  return copy_call(x.shape);
}

int64_t count_parts(Random& random) { return random.between(1, random.pick({3, 3, 5, 17})); }

Maybe any_concatenate(Draft& x) {
  if (!x.has_rank(1, 4)) return {};
  const int place = x.any_axis();
  const int64_t axis = either_way(x.random, place, x.rank());
  std::vector<Dims> shapes(count_parts(x.random), x.shape);
  const int64_t kept = x.random.between(0, std::ssize(shapes) - 1);
  for (int i = 0; i < std::ssize(shapes); ++i) {
    if (i != kept && x.random.one_in(2)) shapes[i][place] = x.random.between(0, 5);
  }
  return concatenate_call(shapes, axis);
}

Maybe any_stack(Draft& x) {
  x.has_rank(0, 4);
  const auto place = static_cast<int>(x.random.between(0, x.rank()));
  const int64_t axis = either_way(x.random, place, x.rank() + 1);
  return stack_call(x.shape, count_parts(x.random), axis);
}

Maybe any_expand_dims(Draft& x) {
  x.has_rank(0, 4);
  std::vector<int64_t> sizes(x.shape.begin(), x.shape.end());
  Dims places;
  for (int64_t left = x.random.between(1, 2), from = 0; left > 0; --left) {
    places.push_back(x.random.between(from, std::ssize(sizes)));
    from = places[places.size() - 1] + 1;
    sizes.insert(sizes.begin() + from - 1, 1);
  }
  const IntOrDims axes = either_way(x.random, places, static_cast<int>(sizes.size()));
  return {{RESTRIDE_BIND_VIEW(expand_dims, axes), {x.shape}, oracle::reshape(x.shape, sizes)}};
}

// Gives a free input some unit axes.
void add_unit_axes(Draft& x) {
  x.has_rank(0, 4);
  for (int64_t& size : x.shape) size = x.is_free && x.random.one_in(2) ? 1 : size;
}

Maybe any_squeeze(Draft& x) {
  add_unit_axes(x);
  const bool takes_all = x.random.one_in(2);
  Dims places;
  Dims kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool goes = x.shape[axis] == 1 && (takes_all || places.empty() || x.random.one_in(2));
    goes ? places.push_back(axis) : kept.push_back(x.shape[axis]);
  }
  const IntOrDims axes = either_way(x.random, places, x.rank());
  const Call all{"squeeze", {Given()}, [](const auto& xs, const auto&) { return squeeze(xs[0]); }};
  return {{takes_all || axes.empty() ? all : RESTRIDE_BIND_VIEW(squeeze, axes),
           {x.shape},
           oracle::reshape(x.shape, kept)}};
}

Maybe any_permute(Draft& x) {
  x.has_rank(0, 5);
  const Dims order = x.random.permutation(x.rank());
  const Dims axes = either_way(x.random, order, x.rank());
  return {{RESTRIDE_BIND_VIEW(permute, axes),
           {x.shape},
           oracle::rearrange(oracle::permutation(x.shape, order))}};
}

Maybe any_flip(Draft& x) {
  if (!x.has_rank(1, 4)) return {};
  const Dims places = x.some_axes(1);
  const IntOrDims axes = either_way(x.random, places, x.rank());
  const Call all{"flip", {Given()}, [](const auto& xs, const auto&) { return flip(xs[0]); }};
  return {{places.size() == x.rank() && x.random.one_in(2) ? all : RESTRIDE_BIND_VIEW(flip, axes),
           {x.shape},
           oracle::flip(x.shape, places)}};
}

Maybe any_slice(Draft& x) {
  if (!x.has_rank(1, 4)) return {};
  const int place = x.any_axis();
  const int64_t axis = either_way(x.random, place, x.rank());
  const int64_t size = x.shape[place];
  const auto any_end = [&] {
    return x.random.one_in(4) ? std::nullopt : std::optional(x.random.between(-size - 2, size + 2));
  };
  // Half of all slices are empty, and would end most chains.
  for (int64_t tries = x.random.one_in(25) ? 1 : 20;; --tries) {
    const std::optional<int64_t> start = any_end();
    const std::optional<int64_t> stop = any_end();
    const auto step = x.random.pick<int64_t>({1, 1, 1, 2, 3, 5, -1, -2, -3});
    const oracle::Definition definition = oracle::slice(x.shape, place, start, stop, step);
    if (tries > 1 && definition.shape[place] < std::min<int64_t>(size, 2)) continue;
    return {{RESTRIDE_BIND_VIEW(slice, axis, start, stop, step), {x.shape}, definition}};
  }
}

Maybe any_broadcast_to(Draft& x) {
  add_unit_axes(x);
  Dims shape = random_shape(x.random, x.random.pick({0, 0, 1, 1, 2}));
  for (const int64_t size : x.shape) shape.push_back(size == 1 ? x.random.between(1, 4) : size);
  return {
      {RESTRIDE_BIND_VIEW(broadcast_to, shape), {x.shape}, oracle::broadcast_to(x.shape, shape)}};
}

Maybe any_windows(Draft& x) {
  if (!x.has_rank(1, 3)) return {};
  Dims places = x.some_axes(1);
  const bool takes_the_last = x.random.one_in(3);
  Dims sizes;
  Dims steps;
  for (int i = 0; i < places.size(); ++i) {
    if (takes_the_last) places[i] = x.rank() - places.size() + i;
    const int64_t most = std::min(x.shape[places[i]], x.random.pick<int64_t>({3, 4, 40}));
    sizes.push_back(x.random.between(most == 0 || x.random.one_in(50) ? 0 : 1, most));
    steps.push_back(x.random.between(1, x.random.pick<int64_t>({2, 4, most + 2})));
  }
  const OptionalAxes axes =
      takes_the_last ? OptionalAxes() : either_way(x.random, places, x.rank());
  const IntOrDims size = takes_the_last ? IntOrDims(sizes) : shortened(sizes);
  const IntOrDims step = shortened(steps);
  return {{RESTRIDE_BIND_VIEW(windows, size, step, axes),
           {x.shape},
           oracle::windows(x.shape, sizes, steps, places)}};
}

struct Generator {
  std::string_view op;
  Maybe (*generate)(Draft&);
};

constexpr Generator kGenerators[] = {
    {"depth_to_space", any_depth_to_space},
    {"space_to_depth", any_space_to_depth},
    {"pixel_shuffle", any_pixel_shuffle},
    {"pixel_unshuffle", any_pixel_unshuffle},
    {"channel_shuffle", any_channel_shuffle},
    {"reorder_channels", any_reorder_channels},
    {"space_to_batch", any_space_to_batch},
    {"batch_to_space", any_batch_to_space},
    {"pad", any_pad},
    {"roll", any_roll},
    {"rearrange", any_rearrange},
    {"repeat", any_repeat},
    {"reshape", any_reshape},
    {"flatten", any_flatten},
    {"copy", any_copy},
    {"concatenate", any_concatenate},
    {"stack", any_stack},
    {"expand_dims", any_expand_dims},
    {"squeeze", any_squeeze},
    {"permute", any_permute},
    {"flip", any_flip},
    {"slice", any_slice},
    {"broadcast_to", any_broadcast_to},
    {"windows", any_windows},
    {"split", any_split},
    {"unstack", any_unstack},
    {"take", any_take},
    {"quantize", any_quantize},
    {"dequantize", any_dequantize},
};

Maybe generate(std::string_view op, Draft x) {
  for (const Generator& generator : kGenerators) {
    if (generator.op == op) return generator.generate(x);
  }
  throw std::invalid_argument("tests/support/calls.cpp has no generator for " + std::string(op));
}

struct Describer {
  std::string operator()(std::monostate /*none*/) const { return "none"; }
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(const Dims& numbers) const { return to_string(numbers); }
  std::string operator()(const std::string& text) const { return "'" + text + "'"; }
  std::string operator()(const Scalar& value) const {
    const auto* number = std::get_if<int64_t>(&value);
    return number != nullptr ? std::to_string(*number) : "a colour";
  }
  std::string operator()(GivenTensor given) const {
    return given.input < 0 ? std::to_string(given.number) : "input " + std::to_string(given.input);
  }
  std::string operator()(const Sizes& sizes) const {
    std::string text = "{";
    for (const auto& [name, size] : sizes) text += " " + name + "=" + std::to_string(size);
    return text + " }";
  }
  std::string operator()(const Margins& margins) const {
    std::string text = "[";
    for (const auto& pair : margins) text += to_string(Dims(pair));
    return text + "]";
  }
};

}  // namespace

std::string describe(const Call& call) {
  std::string text = call.name;
  for (const Given& argument : call.arguments) {
    text.append(" ").append(std::visit(Describer(), argument));
  }
  return text;
}

Dims random_shape(Random& random, int64_t rank) {
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(random.between(1, rank > 3 ? 4 : 9));
  if (rank > 0 && random.one_in(25)) shape[random.between(0, rank - 1)] = 0;
  return shape;
}

std::vector<std::string_view> dense_op_names() {
  std::vector<std::string_view> names;
  for (const Generator& generator : kGenerators) names.push_back(generator.op);
  return names;
}

bool has_operands(std::string_view op) { return op == "take" || computes(op); }

bool computes(std::string_view op) { return op == "quantize" || op == "dequantize"; }

DenseCall random_call(Random& random, std::string_view op, DType dtype) {
  Maybe call = generate(op, {random, dtype, {}, true});
  if (!call) throw std::logic_error("the generator of " + std::string(op) + " refused any shape");
  return *call;
}

Maybe random_call(Random& random, std::string_view op, DType dtype, const Dims& shape) {
  return generate(op, {random, dtype, shape, false});
}

DenseCall depth_to_space_call(const Dims& shape, const Dims& block, Layout layout, Order order) {
  return {RESTRIDE_BIND(depth_to_space, xs[0], shortened(block), layout, order),
          {shape},
          oracle::depth_to_space(shape, block, to_string(layout), order)};
}

DenseCall space_to_depth_call(const Dims& shape, const Dims& block, Layout layout, Order order) {
  return {RESTRIDE_BIND(space_to_depth, xs[0], shortened(block), layout, order),
          {shape},
          oracle::space_to_depth(shape, block, to_string(layout), order)};
}

DenseCall rearrange_call(const oracle::Pattern& pattern) {
  const WrittenPattern w = write(pattern);
  return {RESTRIDE_BIND(rearrange, xs[0], w.text, w.sizes),
          {pattern.shape_of(pattern.left)},
          oracle::rearrange(pattern)};
}

DenseCall copy_call(const Dims& shape) {
  return {bound(
              "copy", {}, [](const auto& xs, const Options& o) { return copy(xs[0], o); },
              [](const auto& xs, const PlanOptions& o) { return plan::copy(xs[0], o); }),
          {shape},
          oracle::copy(shape)};
}

DenseCall pad_call(const Dims& shape, const Margins& margins, PadMode mode, const Scalar& padding) {
  return {RESTRIDE_BIND(pad, xs[0], margins, mode, padding),
          {shape},
          oracle::pad(shape, margins, mode),
          padding};
}

DenseCall concatenate_call(const std::vector<Dims>& shapes, int64_t axis) {
  const auto place = static_cast<int>(axis < 0 ? axis + shapes[0].size() : axis);
  const oracle::Join join = oracle::concatenate(shapes, place);
  return {RESTRIDE_BIND(concatenate, xs, axis), shapes, oracle::copy(join.shape), 0, join};
}

DenseCall stack_call(const Dims& shape, int64_t count, int64_t axis) {
  const auto place = static_cast<int>(axis < 0 ? axis + shape.size() + 1 : axis);
  const oracle::Join join = oracle::stack(shape, count, place);
  return {RESTRIDE_BIND(stack, xs, axis), std::vector(count, shape), oracle::copy(join.shape), 0,
          join};
}

}  // namespace restride::test
