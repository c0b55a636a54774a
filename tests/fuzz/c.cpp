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
  oracle::Pattern parsed_repeat(const Dims& on) const {
    return answers::parsed_repeat(on, sizes[0].size, sizes[1].size);
  }

  Random& random;
  WildList shape{random, up_to(5), 1, 12};
  WildList block{random, up_to(3), 1, 3};
  WildList axes{random, up_to(4), -4, 3};
  WildList shifts{random, up_to(2), -9, 9};
  WildList steps{random, up_to(1), 1, 3};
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

// A view op writes `out` by way of its view.
#define BIND_VIEW(op, ...)                                                             \
  [=, &a](const DLTensor* out, restride_plan** plan) {                                 \
    (void)a;                                                                           \
    if (plan != nullptr) return restride_plan_##op(__VA_ARGS__, out, options, plan);   \
    restride_view view;                                                                \
    const restride_status status = restride_##op(__VA_ARGS__, &view);                  \
    return status == RESTRIDE_OK ? restride_copy(&view.tensor, out, options) : status; \
  }

// A call, and its answer for inputs of this shape.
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
  const int pairs = a.random.one_in(8) ? a.up_to(34) - 1 : x->ndim;
  const std::vector<int64_t> borders = wild_list(a.random, 2 * pairs, 0, 4);
  const char* mode =
      a.random.pick<const char*>({nullptr, "edge", "reflect", "symmetric", "WRAP", ""});
  return a.random.pick<Trial>({
      {BIND(pad, x, borders.data(), pairs, mode, mode == nullptr ? value : nullptr),
       ANSWER(Dense{oracle::pad(shape, margins_of(borders),
                                mode != nullptr ? parse_pad_mode(mode) : PadMode::Constant),
                    std::byte{value != nullptr}})},
      {BIND(roll, x, a.shifts.data(), a.shifts.count(), a.axes.data(), a.axes.count()),
       ANSWER(rolled(shape, a.shifts.dims(), a.axes.dims()))},
      {BIND(repeat, x, kRepeatPattern, a.sizes, a.size_count),
       ANSWER(Dense{oracle::rearrange(a.parsed_repeat(shape))})},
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

Trial pick_view_trial(Arguments& a, const DLTensor* x, const restride_options* options) {
  using namespace answers;
  const int64_t* axes = a.axes.data();
  const int count = a.axes.count();
  const int64_t axis = a.axis();
  const std::vector<int64_t> at = wild_list(a.random, 3, -5, 5);
  const std::vector<int64_t> order = wild_list(a.random, x->ndim, -x->ndim, x->ndim - 1);
  std::vector<int64_t> wider = wild_list(a.random, a.up_to(2), 1, 3);
  for (int i = 0; i < x->ndim; ++i) wider.push_back(x->shape[i] == 1 ? a.factor() : x->shape[i]);
  const std::optional<int64_t> stop = at[1] == 0 ? std::nullopt : std::optional(at[1]);
  return a.random.pick<Trial>({
      {BIND_VIEW(expand_dims, x, axes, count), ANSWER(expanded(shape, a.axes.dims()))},
      {BIND_VIEW(squeeze, x, axes, count), ANSWER(squeezed(shape, a.axes.dims()))},
      {BIND_VIEW(flip, x, axes, count),
       ANSWER(Dense{oracle::flip(shape, axes_of(a.axes.dims(), shape.size()))})},
      {BIND_VIEW(permute, x, order.data(), x->ndim),
       ANSWER(Dense{oracle::rearrange(oracle::permutation(shape, axes_of(order, shape.size())))})},
      {BIND_VIEW(slice, x, axis, &at[0], stop ? &*stop : nullptr, at[2]),
       ANSWER(Dense{oracle::slice(shape, axis_of(axis, shape), at[0], stop, at[2])})},
      {BIND_VIEW(broadcast_to, x, wider.data(), static_cast<int>(wider.size())),
       ANSWER(Dense{oracle::broadcast_to(shape, wider)})},
      {BIND_VIEW(windows, x, a.block.data(), a.block.count(), a.steps.data(), a.steps.count(), axes,
                 count),
       ANSWER(windowed(shape, a.block.dims(), a.steps.dims(), a.axes.dims()))},
  });
}

// The inputs are all one tensor.
Trial pick_list_trial(Arguments& a, const std::vector<DLTensor>& list,
                      const restride_options* options) {
  using namespace answers;
  const DLTensor* xs = list.data();
  const int count = a.random.one_in(16) ? a.up_to(1) - 1 : static_cast<int>(list.size());
  const int64_t axis = a.axis();
  const auto stacked = [count](const Dims& shape) { return oracle::stack(shape, count, 0); };
  return a.random.pick<Trial>({
      {BIND(concatenate, xs, count, axis),
       ANSWER(joined(oracle::concatenate(std::vector(count, shape), axis_of(axis, shape))))},
      {BIND(stack, xs, count, axis),
       ANSWER(joined(oracle::stack(shape, count, axis_of(axis, stacked(shape).shape))))},
      {BIND(rearrange_list, xs, count, a.pattern, a.sizes, a.size_count),
       ANSWER(joined(stacked(shape), oracle::rearrange(a.parsed_pattern(stacked(shape).shape))))},
      {BIND(repeat_list, xs, count, kRepeatPattern, a.sizes, a.size_count),
       ANSWER(joined(stacked(shape), oracle::rearrange(a.parsed_repeat(stacked(shape).shape))))},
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

using Inputs = std::vector<DLTensor>;

bool runs(const restride_plan* plan, const Inputs& xs, const DLTensor& out) {
  const int count = static_cast<int>(xs.size());
  return succeeds(count == 1 ? restride_plan_run(plan, xs.data(), &out, nullptr)
                             : restride_plan_run_list(plan, xs.data(), count, &out, nullptr));
}

// The plan and the op must each write the oracle's bytes, and leave the gaps between them.
void run_both(const Trial& trial, const restride_plan* plan, const Inputs& xs, DLTensor out,
              const restride_convert* convert, Random& random) {
  const Memory by_plan(out, random);
  if (!runs(plan, xs, out)) return;
  const Memory by_op(out, random);
  require(succeeds(trial.call(&out, nullptr)), "the op failed where its plan ran");
  const Memory expected(out, random);
  if (expected.bytes.empty()) return;
  const DLTensor& x = xs[0];
  const auto write = [&](const auto& answer) { return answers::write(answer, x, out, convert); };
  require(std::visit(write, trial.answer(answers::dims_of(x.shape, x.ndim))), "the shape is wrong");
  require(by_plan.bytes == expected.bytes, "the plan and the oracle disagree");
  require(by_op.bytes == expected.bytes, "the op and the oracle disagree");
}

// A plan, and the inputs from which it has made a tensor.
struct Origin {
  restride_plan* plan;
  const Inputs& inputs;
};

// Joined to the origin of its inputs, a plan must write what it writes alone.
void run_joined(const Origin& origin, const restride_plan* last, const Inputs& xs, DLTensor out,
                Random& random) {
  std::vector<restride_plan*> firsts;
  Inputs inputs;
  for (const DLTensor& x : xs) {
    firsts.push_back(random.one_in(4) ? nullptr : origin.plan);
    if (firsts.back() == nullptr) inputs.push_back(x);
    if (firsts.back() != nullptr)
      inputs.insert(inputs.end(), origin.inputs.begin(), origin.inputs.end());
  }
  restride_plan* joined = nullptr;
  require(succeeds(restride_plan_join(firsts.data(), static_cast<int>(firsts.size()), last, &out,
                                      nullptr, &joined)),
          "two plans do not join");
  const Memory alone(out, random);
  const bool ran = runs(last, xs, out);
  const Memory together(out, random);
  require(runs(joined, inputs, out) == ran, "a plan and the joined plan do not both run");
  require(alone.bytes == together.bytes, "a joined plan and its parts disagree");
  restride_plan_destroy(joined);
}

enum class Family { Dense, View, List, Sparse };

Family dense_family(Random& random) {
  return random.pick({Family::Dense, Family::Dense, Family::Dense, Family::View, Family::List});
}

Trial pick_trial(Arguments& a, Family family, const Inputs& xs, const restride_options* options) {
  if (family == Family::List) return pick_list_trial(a, xs, options);
  if (family == Family::View) return pick_view_trial(a, xs.data(), options);
  return (family == Family::Sparse ? pick_sparse_trial : pick_dense_trial)(a, xs.data(), options);
}

void try_op(Arguments& a, const DLTensor& x, Family family, const Origin* origin = nullptr);

// Calls another op on a plan's result. Few calls are valid, so it tries several.
void try_next_ops(const Origin& origin, DLTensor result, Random& random) {
  const Memory memory(result, random);
  if (memory.bytes.empty() || !runs(origin.plan, origin.inputs, result)) return;
  for (int tries = 0; tries < 4; ++tries) {
    Arguments a(random);
    try_op(a, result, dense_family(random), &origin);
  }
}

void try_op(Arguments& a, const DLTensor& x, Family family, const Origin* origin) {
  Random& random = a.random;
  // The answers scale along an axis of x, which in a view or a list is not the axis that is meant.
  std::vector<float> scale(a.up_to(family == Family::Dense ? 4 : 1));
  std::iota(scale.begin(), scale.end(), 0.5F);
  const restride_convert convert{wild_dtype(random), scale.data(),   std::ssize(scale),
                                 scale.data(),       a.up_to(2) - 1, a.axis()};
  restride_options options{};
  if (random.one_in(4) && convert.bias_count <= convert.scale_count) options.convert = &convert;
  const Inputs xs(family == Family::List ? 1 + a.up_to(3) : 1, x);
  const Trial trial = pick_trial(a, family, xs, &options);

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
  // A plan that has waited may now be refused for its boxes.
  if (!succeeds(restride_plan_explain(plan, &explanation))) return restride_plan_destroy(plan);
  run_both(trial, plan, xs, output.tensor, options.convert, random);
  if (origin != nullptr) {
    run_joined(*origin, plan, xs, output.tensor, random);
  } else if (family != Family::Sparse) {
    try_next_ops({plan, xs}, output.tensor, random);
  }
  restride_plan_destroy(plan);
}

restride_status pick_view(Arguments& a, const DLTensor* x, restride_view* view) {
  const int64_t axis = a.axis();
  const std::vector<int64_t> at = wild_list(a.random, 3, -5, 5);
  switch (a.up_to(9)) {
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
    case 7:
      return restride_broadcast_to(x, a.new_shape.data(), a.new_shape.count(), view);
    case 8:
      return restride_windows(x, a.block.data(), a.block.count(), a.steps.data(), a.steps.count(),
                              a.axes.data(), a.axes.count(), view);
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
  const Family family = is_sparse ? Family::Sparse : dense_family(random);
  restride_view view;
  if (!random.one_in(3)) return try_op(a, x, family);
  // A view that reaches out of its input is caught when the op reads it.
  if (succeeds(pick_view(a, &x, &view))) try_op(a, view.tensor, family);
}

}  // namespace restride::test
