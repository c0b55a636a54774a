#include "support/passes.hpp"

#include "support/cases.hpp"

namespace restride::test {
namespace {

using Operands = std::vector<Operand>;

Operand add_input(ChainCase& chain, DType dtype, const Placement& placement) {
  chain.inputs.push_back({dtype, placement});
  return {true, static_cast<int>(chain.inputs.size()) - 1};
}

Operand add_link(ChainCase& chain, const DenseCall& call, const Operands& operands,
                 const std::optional<Convert>& convert = {}) {
  chain.links.push_back({call, operands, convert});
  return chain.result();
}

// Now and then a Convert for the call's input.
std::optional<Convert> maybe_convert(Random& random, bool may, const DenseCall& call) {
  if (!may || random.one_in(2)) return {};
  return random_convert(random, random_result_dtype(random), call.converted_shape());
}

PadMode random_pad_mode(Random& random) {
  return random.pick({PadMode::Constant, PadMode::Constant, PadMode::Edge, PadMode::Reflect,
                      PadMode::Symmetric, PadMode::Wrap});
}

Margins random_margins(Random& random, int rank, int64_t widest) {
  Margins margins;
  for (int axis = 0; axis < rank; ++axis) {
    margins.push_back({random.between(0, widest), random.between(0, widest)});
  }
  return margins;
}

DenseCall random_permute_call(Random& random, const Dims& shape) {
  oracle::Pattern pattern{shape, {}, {}};
  const Dims order = random.permutation(shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    pattern.left.push_back({axis});
    pattern.right.push_back({order[axis]});
  }
  return rearrange_call(pattern);
}

// The same strides, at another alignment.
Placement moved(Random& random, Placement placement) {
  const int64_t bytes = random.pick({0, 0, 0, 1, 2, 4, 8, 16});
  placement.first += bytes;
  placement.buffer_size += bytes;
  return placement;
}

ChainCase with_any_output(Random& random, ChainCase chain) {
  const Dims& shape = chain.shape_of(chain.result());
  const int64_t size = chain.dtype_of(chain.result()).size;
  chain.output = random.one_in(3) ? random_placement(random, shape, size, Role::Output)
                                  : moved(random, contiguous(shape, size));
  return chain;
}

}  // namespace

ChainCase any_bundle(Random& random) {
  const int64_t count = random.pick({2, 2, 3, 3, 3, 4, 4, 5, 7, 8, 16, 17, 70, 260});
  const bool stacks = !random.one_in(3);
  const int64_t pixels = random.pick({60, 2000, 20000}) / count + 1;
  const int64_t rows = random.pick({1, 3, 20});
  Dims shape{rows, pixels / rows + random.between(1, 9)};
  if (!stacks) shape.push_back(random.between(1, 4));
  const bool converts = random.one_in(2);
  const DType from = converts ? random_convertible_dtype(random) : random_dtype(random);
  const bool converts_each = converts && random.one_in(2);
  const DType to = converts_each ? random_result_dtype(random) : from;
  const Placement placement = random_placement(random, shape, from.size, Role::Input);
  const Margins margins = random_margins(random, shape.size(), random.pick({0, 0, 2}));
  const PadMode mode = random_pad_mode(random);
  // A bundle takes scales that differ, but not in their number.
  const Convert first_convert = random_convert(random, converts ? to : float32, shape);

  ChainCase chain;
  Operands parts;
  for (int64_t i = 0; i < count; ++i) {
    std::optional<Convert> convert;
    if (converts_each) {
      convert = first_convert;
      for (float& scale : convert->scale) scale *= static_cast<float>(random.between(1, 3));
    }
    const bool has_numbers = converts_each || from == uint8 || from == float32;
    const int64_t padding = mode == PadMode::Constant && has_numbers ? i % 100 : 0;
    const Operand x = add_input(chain, from, moved(random, placement));
    parts.push_back(add_link(chain, pad_call(shape, margins, mode, padding), {x}, convert));
  }
  const Dims part = chain.shape_of(parts[0]);
  const DenseCall join =
      stacks ? stack_call(part, count, -1) : concatenate_call(std::vector(count, part), -1);
  add_link(chain, join, parts, maybe_convert(random, converts && !converts_each, join));
  return with_any_output(random, chain);
}

ChainCase any_batch(Random& random) {
  const int64_t count = random.pick({2, 5, 20, 64, 150});
  const int64_t side = count > 20 ? 12 : 40;
  const Dims shape{random.between(2, side), random.between(2, side), random.pick({1, 3, 4})};
  const bool converts = random.one_in(2);
  const bool converts_each = converts && random.one_in(2);
  const DType from = converts ? random.pick({uint8, int8, float16, float32}) : random_dtype(random);
  const Convert usual = random_convert(random, float32, shape);
  const Placement shared = random_placement(random, shape, from.size, Role::Input);

  ChainCase chain;
  Operands images;
  for (int64_t i = 0; i < count; ++i) {
    // Boxes that differ only in their source's type, or in their scales, cannot share a routine.
    const DType dtype = converts_each && from == uint8 && random.one_in(3) ? int8 : from;
    const Placement own = random.one_in(4) ? random_placement(random, shape, from.size, Role::Input)
                                           : moved(random, shared);
    images.push_back(add_input(chain, dtype, own));
    if (!converts_each) continue;
    const Convert convert = random.one_in(3) ? random_convert(random, float32, shape) : usual;
    images.back() = add_link(chain, copy_call(shape), {images.back()}, convert);
  }
  const Operand batch =
      add_link(chain, stack_call(shape, count, random.pick({0, 0, 1, 2})), images);
  const DenseCall last = random_permute_call(random, chain.shape_of(batch));
  add_link(chain, last, {batch}, maybe_convert(random, converts && !converts_each, last));
  return with_any_output(random, chain);
}

ChainCase any_thin_margins(Random& random) {
  const Dims shape{random.between(1, 3), random.between(20, 70), random.between(20, 90),
                   random.pick({1, 1, 3})};
  const bool converts = random.one_in(2);
  const DType dtype = converts ? random_convertible_dtype(random) : random_dtype(random);
  Margins margins = random_margins(random, shape.size(), random.pick({1, 3, 25}));
  margins.front() = margins.back() = {0, 0};

  ChainCase chain;
  const Operand x =
      add_input(chain, dtype, random_placement(random, shape, dtype.size, Role::Input));
  const DenseCall padding = pad_call(shape, margins, random_pad_mode(random), 0);
  const Operand padded = add_link(chain, padding, {x}, maybe_convert(random, converts, padding));
  if (random.one_in(2))
    add_link(chain, random_permute_call(random, padding.definition.shape), {padded});
  return with_any_output(random, chain);
}

ChainCase any_short_rows(Random& random) {
  const Dims shape{random.pick({4, 7, 24, 60}), random.between(1, 9), random.between(1, 20)};
  const bool converts = random.one_in(2);
  const DType dtype = converts ? random_convertible_dtype(random) : random_dtype(random);
  Margins margins = random_margins(random, shape.size(), 2);
  if (!random.one_in(5)) margins.front() = {0, 0};
  const DenseCall padding = pad_call(shape, margins, random_pad_mode(random), 0);
  const std::optional<Convert> convert = maybe_convert(random, converts, padding);
  const Placement placement = random_placement(random, shape, dtype.size, Role::Input);

  ChainCase chain;
  Operands parts;
  for (int64_t i = random.between(1, 3); i > 0; --i) {
    const Operand x = add_input(chain, dtype, moved(random, placement));
    parts.push_back(add_link(chain, padding, {x}, convert));
  }
  const int64_t axis = random.between(1, 3);
  add_link(chain, stack_call(padding.definition.shape, std::ssize(parts), axis), parts);
  return with_any_output(random, chain);
}

ChainCase any_joined_interleaves(Random& random) {
  const DType dtype = random.pick({uint8, float16, float32});
  const int64_t planes = random.pick({2, 3, 4, 8, 80});
  const int64_t rows = random.between(1, 60 / planes + 2);
  const int64_t width = random.between(260, 600);
  const bool to_pixels = random.one_in(2);
  const Dims shape = to_pixels ? Dims{planes, rows, width} : Dims{rows, width, planes};
  oracle::Pattern turn{shape, {{0}, {1}, {2}}, {{2}, {0}, {1}}};
  if (to_pixels) turn.right = {{1}, {2}, {0}};
  const DenseCall call = rearrange_call(turn);
  Margins margins = random_margins(random, shape.size(), 2);
  margins[to_pixels ? 2 : 0] = {0, 0};
  const DenseCall padding = pad_call(call.definition.shape, margins, random_pad_mode(random), 0);

  ChainCase chain;
  Operands parts;
  for (int64_t i = random.between(1, 3); i > 0; --i) {
    const Operand x = add_input(chain, dtype, moved(random, contiguous(shape, dtype.size)));
    parts.push_back(add_link(chain, padding, {add_link(chain, call, {x})}));
  }
  const int64_t axis = random.between(0, 1);
  add_link(chain, stack_call(padding.definition.shape, std::ssize(parts), axis), parts);
  return with_any_output(random, chain);
}

}  // namespace restride::test
