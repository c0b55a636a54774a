// The input steers calls of the C interface. Each must give the oracle's answer, or fail with a
// message.
#include <functional>

#include "c_answers.hpp"
#include "fuzz.hpp"
#include "wild_arguments.hpp"

namespace restride::test {
namespace {

bool succeeds(restride_status status) {
  if (status == RESTRIDE_OK) return true;
  require(status == RESTRIDE_ERROR, restride_last_error());
  check_message(restride_last_error());
  return false;
}

// Enough for any op; each takes those that it needs.
struct Arguments {
  explicit Arguments(Random& r) : random(r) {}

  int up_to(int most) { return static_cast<int>(random.between(0, most)); }
  int64_t axis() { return wild_number(random, -4, 3); }
  int64_t factor() { return wild_number(random, 1, 4); }
  const char* order() { return random.pick<const char*>({"DCR", "crd", nullptr, "\n"}); }
  oracle::Pattern parsed_pattern(const Dims& on) const {
    return answers::parsed(pattern, on, sizes[0].size, sizes[1].size);
  }

  Random& random;
  WildList shape{random, up_to(5), 1, 12};
  WildList block{random, up_to(3), 1, 3};
  WildList axes{random, up_to(4), -4, 3};
  WildList dense_shape{random, up_to(3), 2, 6};
  WildList new_shape{random, up_to(4), -1, 12};
  const char* layout = random.pick<const char*>({"NCHW", "nhwc", "CW", "HWC", "NCDHW", nullptr});
  const char* pattern = random.pick<const char*>(
      {answers::kPatterns[0], answers::kPatterns[1], answers::kPatterns[2], nullptr});
  restride_size sizes[3] = {{"p", factor()}, {"q", factor()}, {nullptr, 1}};
  int size_count = up_to(4) - 1;
};

std::vector<int64_t> wild_list(Random& random, int count, int64_t low, int64_t high) {
  std::vector<int64_t> values(std::max(count, 0));
  for (int64_t& value : values) value = wild_number(random, low, high);
  return values;
}

// One call, as its twin in `plan` if there is a place for the plan, and otherwise as the op.
using Call = std::function<restride_status(const DLTensor* out, restride_plan** plan)>;

#define BIND(op, ...)                                                                  \
  [=, &a](const DLTensor* out, restride_plan** plan) {                                 \
    (void)a;                                                                           \
    return plan != nullptr ? restride_plan_##op(__VA_ARGS__, out, options, plan)       \
                           : ignoring_shape(restride_##op, __VA_ARGS__, out, options); \
  }

// The sparse ops take one more argument.
template <class Op, class... Values>
restride_status ignoring_shape(Op op, Values... values) {
  if constexpr (std::is_invocable_v<Op, Values...>) {
    return op(values...);
  } else {
    restride_shape shape;
    return op(values..., &shape);
  }
}

// A call, and its answer for an input of this shape.
struct Trial {
  Call call;
  std::function<answers::Answer(const Dims& shape)> answer;
};

#define ANSWER(...)                                                \
  [=, &a]([[maybe_unused]] const Dims& shape) -> answers::Answer { \
    (void)a;                                                       \
    return __VA_ARGS__;                                            \
  }

Trial pick_dense_trial(Arguments& a, const DLTensor* x, const restride_options* options) {
  using namespace answers;
  static const std::vector<char> ones(1 << 20, 1);  // As long as the longest element.
  const int64_t* block = a.block.data();
  const int blocks = a.block.count();
  const std::vector<int64_t> margins = wild_list(a.random, 2 * blocks, 0, 3);
  const char* order = a.order();
  const char* target = a.order();
  const int64_t factor = a.factor();
  const int64_t axis = a.axis();
  const int64_t end = a.axis();
  const char* value = axis < 0 ? ones.data() : nullptr;
  return a.random.pick<Trial>({
      {BIND(depth_to_space, x, block, blocks, a.layout, order),
       ANSWER(depth_op(oracle::depth_to_space, shape, a.block.dims(), a.layout, order_of(order)))},
      {BIND(space_to_depth, x, block, blocks, a.layout, order),
       ANSWER(depth_op(oracle::space_to_depth, shape, a.block.dims(), a.layout, order_of(order)))},
      {BIND(pixel_shuffle, x, factor), ANSWER(pixel_op(oracle::depth_to_space, shape, factor))},
      {BIND(pixel_unshuffle, x, factor), ANSWER(pixel_op(oracle::space_to_depth, shape, factor))},
      {BIND(channel_shuffle, x, factor, axis),
       ANSWER(Dense{oracle::channel_shuffle(shape, factor, axis_of(axis, shape))})},
      {BIND(reorder_channels, x, block, blocks, axis, order, target),
       ANSWER(Dense{oracle::reorder_channels(shape, a.block.dims(), axis_of(axis, shape),
                                             order_of(order), order_of(target))})},
      {BIND(space_to_batch, x, block, blocks, margins.data(), value),
       ANSWER(Dense{oracle::space_to_batch(shape, a.block.dims(), margins_of(margins)),
                    std::byte{value != nullptr}})},
      {BIND(batch_to_space, x, block, blocks, margins.data()),
       ANSWER(Dense{oracle::batch_to_space(shape, a.block.dims(), margins_of(margins))})},
      {BIND(copy, x), ANSWER(Dense{oracle::reshape(shape, shape)})},
      {BIND(rearrange, x, a.pattern, a.sizes, a.size_count),
       ANSWER(Dense{oracle::rearrange(a.parsed_pattern(shape))})},
      {BIND(reshape, x, a.new_shape.data(), a.new_shape.count()),
       ANSWER(Dense{oracle::reshape(shape, resolved(shape, a.new_shape.dims()))})},
      {BIND(flatten, x, axis, end),
       ANSWER(Dense{oracle::reshape(shape, flattened(shape, axis, end))})},
  });
}

answers::Sparse sparse_reshape_answer(const Dims& shape, const Dims& asked) {
  return {asked.size(), [shape, new_shape = answers::resolved(shape, asked)](const Dims& index) {
            return oracle::sparse_reshape(index, shape, new_shape);
          }};
}

answers::Sparse sparse_rearrange_answer(const oracle::Pattern& pattern) {
  return {static_cast<int>(pattern.right.size()),
          [pattern](const Dims& index) { return oracle::sparse_rearrange(index, pattern); }};
}

Trial pick_sparse_trial(Arguments& a, const DLTensor* x, const restride_options* options) {
  const int64_t* sizes = a.dense_shape.data();
  const int rank = a.dense_shape.count();
  return a.random.pick<Trial>({
      {BIND(sparse_reshape, x, sizes, rank, a.new_shape.data(), a.new_shape.count()),
       ANSWER(sparse_reshape_answer(a.dense_shape.dims(), a.new_shape.dims()))},
      {BIND(sparse_rearrange, x, sizes, rank, a.pattern, a.sizes, a.size_count),
       ANSWER(sparse_rearrange_answer(a.parsed_pattern(a.dense_shape.dims())))},
  });
}

// The plan and the op must each write the oracle's bytes, and leave the gaps between them.
void run_both(const Trial& trial, const restride_plan* plan, const DLTensor& x, DLTensor out,
              const restride_convert* convert, Random& random) {
  const Memory by_plan(out, random);
  if (!succeeds(restride_plan_run(plan, &x, &out, nullptr))) return;
  const Memory by_op(out, random);
  require(succeeds(trial.call(&out, nullptr)), "the op failed where its plan ran");
  const Memory expected(out, random);
  if (expected.bytes.empty()) return;
  const auto write = [&](const auto& answer) { return answers::write(answer, x, out, convert); };
  require(std::visit(write, trial.answer(answers::dims_of(x.shape, x.ndim))), "the shape is wrong");
  require(by_plan.bytes == expected.bytes, "the plan and the oracle disagree");
  require(by_op.bytes == expected.bytes, "the op and the oracle disagree");
}

void try_op(Arguments& a, const DLTensor& x, bool is_sparse) {
  Random& random = a.random;
  std::vector<float> scale(a.up_to(4));
  std::iota(scale.begin(), scale.end(), 0.5F);
  const restride_convert convert{wild_dtype(random), scale.data(),   std::ssize(scale),
                                 scale.data(),       a.up_to(2) - 1, a.axis()};
  restride_options options{};
  if (random.one_in(4) && convert.bias_count <= convert.scale_count) options.convert = &convert;
  const Trial trial = (is_sparse ? pick_sparse_trial : pick_dense_trial)(a, &x, &options);

  restride_plan* plan = nullptr;
  if (!succeeds(trial.call(nullptr, &plan))) return;
  restride_view output;
  require(succeeds(restride_plan_output(plan, &output)), "a plan has no output");
  if (random.one_in(2)) {
    restride_plan_destroy(plan);
    for (int axis = 0; axis < output.tensor.ndim; ++axis) {
      if (random.one_in(2)) output.strides[axis] = wild_number(random, -200, 200);
    }
    if (!succeeds(trial.call(&output.tensor, &plan))) return;
  }
  const char* explanation = nullptr;
  require(succeeds(restride_plan_explain(plan, &explanation)), "a plan has no explanation");
  run_both(trial, plan, x, output.tensor, options.convert, random);
  restride_plan_destroy(plan);
}

restride_status pick_view(Arguments& a, const DLTensor* x, restride_view* view) {
  const int64_t axis = a.axis();
  const std::vector<int64_t> at = wild_list(a.random, 3, -5, 5);
  switch (a.up_to(7)) {
    case 0:
      return restride_expand_dims(x, a.axes.data(), a.axes.count(), view);
    case 1:
      return restride_squeeze(x, a.axes.data(), a.axes.count(), view);
    case 2:
      return restride_flip(x, a.axes.data(), a.axes.count(), view);
    case 3:
      return restride_permute(x, a.axes.data(), a.axes.count(), view);
    case 4:
      return restride_slice(x, axis, &at[0], at[1] == 0 ? nullptr : &at[1], at[2], view);
    case 5:
      return restride_rearrange_view(x, a.pattern, a.sizes, a.size_count, view);
    case 6:
      return restride_reshape_view(x, a.new_shape.data(), a.new_shape.count(), view);
    default:
      return restride_flatten_view(x, axis, at[0], view);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  Random random(input);
  Arguments a(random);
  std::vector<int64_t> strides = wild_list(random, a.shape.count(), -40, 40);
  DLTensor x{};
  x.device.device_type = random.one_in(50) ? random.pick({kDLCUDA, kDLMetal}) : kDLCPU;
  x.dtype = wild_dtype(random);
  x.ndim = a.shape.count();
  x.shape = a.shape.data();
  x.strides = random.one_in(2) ? strides.data() : nullptr;
  const bool is_sparse = random.one_in(4);
  std::array<int64_t, 2> matrix = {a.up_to(5), a.dense_shape.count()};
  if (is_sparse && !random.one_in(4)) {
    x.dtype = {kDLInt, random.pick<uint8_t>({32, 64}), 1};
    x.ndim = 2;
    x.shape = matrix.data();
    x.strides = nullptr;
  }
  Memory memory(x, random);
  if (is_sparse) memory.fill_with_indices();
  restride_view view;
  if (!random.one_in(3)) return try_op(a, x, is_sparse);
  // A view that reaches out of its input is caught when the op reads it.
  if (succeeds(pick_view(a, &x, &view))) try_op(a, view.tensor, is_sparse);
}

}  // namespace restride::test
