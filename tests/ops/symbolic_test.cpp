// A chain that was traced with symbolic sizes serves all other sizes that its assumptions allow.
#include "chain_of.hpp"

namespace restride::test {
namespace {

// Runs a symbolic chain on other sizes, as a host library does: it checks the assumptions,
// evaluates each size, and refuses a step that does not suit its operands.
class Replay {
 public:
  struct Refusal {};

  Replay(const Chain& traced, const std::vector<Dims>& shapes) : traced_(traced), shapes_(shapes) {}

  Chain run() {
    for (const Node& node : traced_.nodes()) {
      check_assumptions(node.assumption_count);
      values_.push_back(std::visit([&](const auto& step) { return add(step, node); }, node.step));
    }
    check_assumptions(traced_.symbols()->assumptions().size());
    chain_.set_result(values_[traced_.result()]);
    return std::move(chain_);
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Refusal{};
  }

  void check_assumptions(size_t count) {
    for (; checked_ < count; ++checked_) {
      require(evaluate(traced_.symbols()->assumptions()[checked_]) != 0);
    }
  }

  int64_t evaluate(const Expression& expression) const {
    using enum Expression::Kind;
    const int64_t a = evaluate(expression.left);
    const int64_t b = evaluate(expression.right);
    const Expression::Kind kind = expression.kind;
    if (kind == Axis) return values_.at(a).extents()[b];
    if (kind == Add || kind == Subtract) return kind == Add ? a + b : a - b;
    if (kind == Multiply) return a * b;
    if (kind == Equal || kind == NotEqual) return (a == b) == (kind == Equal);
    if (kind == Less || kind == NotLess) return (a < b) == (kind == Less);
    EXPECT_TRUE((kind == Divide || kind == Modulo) && a >= 0 && b > 0) << a << " and " << b;
    return kind == Divide ? a / b : a % b;
  }

  int64_t evaluate(Size size) const {
    return size.expression() != nullptr ? evaluate(*size.expression()) : size.value();
  }

  Dims evaluate(const Shape& shape) const {
    Dims sizes;
    for (const Size size : shape) sizes.push_back(evaluate(size));
    return sizes;
  }

  Value first(const Node& node) const { return values_[node.operands[0]]; }

  Value add(const step::Input& input, const Node& node) {
    return chain_.add_input(node.dtype, shapes_[input.index]);
  }
  Value add(const step::Reshape& reshape, const Node& node) const {
    require(product(evaluate(reshape.shape)) == product(Dims(first(node).extents())));
    return first(node).reshape(evaluate(reshape.shape));
  }
  Value add(const step::Permute& permute, const Node& node) const {
    return first(node).permute(permute.axes);
  }
  Value add(const step::Slice& slice, const Node& node) const {
    const auto bound = [&](const std::optional<Size>& size) {
      return size ? std::optional<Size>(evaluate(*size)) : size;
    };
    return first(node).slice(slice.axis, bound(slice.start), bound(slice.stop), slice.stride);
  }
  Value add(const step::Broadcast& broadcast, const Node& node) const {
    const Dims shape = evaluate(broadcast.shape);
    for (int axis = 0; axis < shape.size(); ++axis) {
      require(first(node).extents()[axis] == 1 || first(node).extents()[axis] == shape[axis]);
    }
    return first(node).broadcast(shape);
  }
  Value add(const step::Window& window, const Node& node) const {
    return first(node).window(window.axis, evaluate(window.size), evaluate(window.stride));
  }
  Value add(const step::Pad& pad, const Node& node) const {
    MarginList margins;
    for (const auto& [before, after] : pad.margins) {
      const bool is_empty = first(node).extents()[margins.size()] == 0;
      require(pad.mode == PadMode::Constant || !is_empty || evaluate(before + after) == 0);
      margins.push_back({evaluate(before), evaluate(after)});
    }
    return first(node).pad(margins, pad.mode, pad.value);
  }
  Value add(const step::Roll& roll, const Node& node) const {
    return first(node).roll(roll.axis, evaluate(roll.shift));
  }
  Value add(const step::Concatenate& join, const Node& node) const {
    std::vector<Value> parts;
    for (const int operand : node.operands) {
      Extents shape = parts.emplace_back(values_[operand]).extents();
      shape[join.axis] = first(node).extents()[join.axis];
      require(shape == first(node).extents());
    }
    return concatenate(parts, join.axis);
  }
  Value add(const step::Convert& convert, const Node& node) const {
    const auto axis = convert.axis < 0 ? std::nullopt : std::optional<int64_t>(convert.axis);
    return first(node).convert({convert.dtype, {}, {}, axis, convert.scale, convert.bias});
  }
  [[noreturn]] Value add(const step::Take& /*take*/, const Node& /*node*/) const {
    throw Refusal{};
  }

  const Chain& traced_;
  const std::vector<Dims>& shapes_;
  Chain chain_;
  std::vector<Value> values_;
  size_t checked_ = 0;
};

std::optional<Chain> replayed(const Chain& traced, const std::vector<Dims>& shapes) {
  try {
    return Replay(traced, shapes).run();
  } catch (const Replay::Refusal&) {
    return std::nullopt;
  }
}

// Changes one or two sizes, wherever they stand, so that the parts of a list still fit.
std::vector<Dims> resized(Random& random, std::vector<Dims> shapes) {
  for (int64_t changes = random.between(1, 2); changes > 0 && !shapes[0].empty(); --changes) {
    const int64_t old = shapes[0][random.between(0, shapes[0].size() - 1)];
    const auto size = random.pick<int64_t>({0, 1, old + 1, old + 6, 2 * old, 3 * old, old / 2});
    for (Dims& shape : shapes) std::replace(shape.begin(), shape.end(), old, size);
  }
  return shapes;
}

std::vector<Tensor> random_inputs(Random& random, const ChainCase& c,
                                  const std::vector<Dims>& shapes) {
  std::vector<Tensor> xs;
  for (const PlacedInput& input : c.inputs) {
    const Placement placement = contiguous(shapes[xs.size()], input.dtype.size);
    xs.push_back(
        upload(random_bytes(random, placement.buffer_size), placement, input.dtype, host()));
  }
  return xs;
}

// The shape of an op's result on `other`, if it was traced on `shape` and still holds.
std::optional<Dims> shape_when_replayed(const char* op, Arguments arguments, const Dims& shape,
                                        const Dims& other,
                                        const std::optional<Convert>& convert = {}) {
  Chain traced(Chain::Sizing::Symbolic);
  traced.set_result(add_call(find_op(op), traced.add_input(uint8, shape), arguments, convert));
  const std::optional<Chain> chain = replayed(traced, {other});
  if (!chain) return std::nullopt;
  return Dims(chain->nodes()[chain->result()].shape);
}

}  // namespace

TEST(SymbolicChains, EqualConcreteOnesWhereverTheirAssumptionsHold) {
  int compared = 0;
  for (int seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    ChainCase c = chain_case(random, uint8, 500, seed % 3 == 0);
    if (c.has_operands()) continue;  // Noise would be no indices.
    c.others.clear();
    SCOPED_TRACE(describe(c.as_call()));
    const Chain traced = chain_of(c, input_shapes(c), Chain::Sizing::Symbolic);
    ASSERT_TRUE(replayed(traced, input_shapes(c)));
    const std::vector<Dims> shapes = resized(random, input_shapes(c));
    std::optional<Chain> chain = replayed(traced, shapes);
    if (!chain || shapes == input_shapes(c)) continue;
    ++compared;
    const std::vector<Tensor> xs = random_inputs(random, c, shapes);
    const Tensor expected = run_chain(chain_of(c, shapes), xs);
    const Tensor actual = run_chain(std::move(*chain), xs);
    ASSERT_EQ(actual.shape(), expected.shape()) << "on " << to_string(shapes[0]);
    ASSERT_TRUE(packed_bytes(actual) == packed_bytes(expected)) << "on " << to_string(shapes[0]);
  }
  EXPECT_GT(compared, 700);
}

TEST(SymbolicChains, FixOnlyTheSizesThatTheirStepsDependOn) {
  const std::optional<Dims> none;
  const auto factor = with(int64_t{2});
  EXPECT_EQ(shape_when_replayed("pixel_shuffle", factor, {1, 4, 1, 3}, {5, 8, 2, 0}),
            Dims({5, 2, 4, 0}));
  EXPECT_EQ(shape_when_replayed("pixel_shuffle", factor, {1, 4, 1, 3}, {1, 6, 1, 3}), none);
  EXPECT_EQ(shape_when_replayed("reshape", with(Dims{-1, 2}), {2, 3}, {4, 5}), Dims({10, 2}));
  EXPECT_EQ(shape_when_replayed("squeeze", with(std::nullopt), {1, 3}, {1, 7}), Dims({7}));
  EXPECT_EQ(shape_when_replayed("squeeze", with(std::nullopt), {2, 3}, {1, 3}), none);
  const Convert per_column{float32, {1, 2, 3}, {}, 1};
  EXPECT_EQ(shape_when_replayed("copy", {}, {2, 3}, {9, 3}, per_column), Dims({9, 3}));
  EXPECT_EQ(shape_when_replayed("copy", {}, {2, 3}, {2, 1}, per_column), none);
}

}  // namespace restride::test
