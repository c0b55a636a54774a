// The input steers calls of the C interface. Each must succeed, or fail with a message.
#include <functional>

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

  Random& random;
  WildList shape{random, up_to(5), 1, 12};
  WildList block{random, up_to(3), 1, 3};
  WildList axes{random, up_to(4), -4, 3};
  WildList dense_shape{random, up_to(3), 2, 6};
  WildList new_shape{random, up_to(4), -1, 12};
  const char* layout = random.pick<const char*>({"NCHW", "nhwc", "CW", "HWC", "NCDHW", nullptr});
  const char* pattern =
      random.pick<const char*>({"... (p q) -> q ... p", "(a p) ... (b q) -> (q a) (... p b)",
                                "p q ... -> (... q) 1 p", nullptr});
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

Call pick_call(Arguments& a, const DLTensor* x, const restride_options* options) {
  static const std::vector<char> value(1 << 20, 1);  // As long as the longest element.
  const int64_t* block = a.block.data();
  const int blocks = a.block.count();
  const std::vector<int64_t> margins = wild_list(a.random, 2 * blocks, 0, 3);
  const char* order = a.order();
  const char* target = a.order();
  const int64_t factor = a.factor();
  const int64_t axis = a.axis();
  const int64_t end = a.axis();
  return a.random.pick<Call>(
      {BIND(depth_to_space, x, block, blocks, a.layout, order),
       BIND(space_to_depth, x, block, blocks, a.layout, order), BIND(pixel_shuffle, x, factor),
       BIND(pixel_unshuffle, x, factor), BIND(channel_shuffle, x, factor, axis),
       BIND(reorder_channels, x, block, blocks, axis, order, target),
       BIND(space_to_batch, x, block, blocks, margins.data(), axis < 0 ? value.data() : nullptr),
       BIND(batch_to_space, x, block, blocks, margins.data()), BIND(copy, x),
       BIND(rearrange, x, a.pattern, a.sizes, a.size_count),
       BIND(reshape, x, a.new_shape.data(), a.new_shape.count()), BIND(flatten, x, axis, end),
       BIND(sparse_reshape, x, a.dense_shape.data(), a.dense_shape.count(), a.new_shape.data(),
            a.new_shape.count()),
       BIND(sparse_rearrange, x, a.dense_shape.data(), a.dense_shape.count(), a.pattern, a.sizes,
            a.size_count)});
}

// The op and its plan must write the same bytes.
void run_both(const Call& call, const restride_plan* plan, const DLTensor& x, DLTensor out,
              Random& random) {
  const Memory by_plan(out, random);
  if (!succeeds(restride_plan_run(plan, &x, &out, nullptr))) return;
  const Memory by_op(out, random);
  require(succeeds(call(&out, nullptr)), "the op failed where its plan ran");
  require(by_op.bytes == by_plan.bytes, "the op and its plan disagree");
}

void try_op(Arguments& a, const DLTensor& x) {
  Random& random = a.random;
  std::vector<float> scale(a.up_to(4), 0.5F);
  const restride_convert convert{wild_dtype(random), scale.data(),   std::ssize(scale),
                                 scale.data(),       a.up_to(2) - 1, a.axis()};
  restride_options options{};
  if (random.one_in(4) && convert.bias_count <= convert.scale_count) options.convert = &convert;
  const Call call = pick_call(a, &x, &options);

  restride_plan* plan = nullptr;
  if (!succeeds(call(nullptr, &plan))) return;
  restride_view output;
  require(succeeds(restride_plan_output(plan, &output)), "a plan has no output");
  if (random.one_in(2)) {
    restride_plan_destroy(plan);
    for (int axis = 0; axis < output.tensor.ndim; ++axis) {
      if (random.one_in(2)) output.strides[axis] = wild_number(random, -200, 200);
    }
    if (!succeeds(call(&output.tensor, &plan))) return;
  }
  const char* explanation = nullptr;
  require(succeeds(restride_plan_explain(plan, &explanation)), "a plan has no explanation");
  run_both(call, plan, x, output.tensor, random);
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
  const Memory memory(x, random);
  restride_view view;
  if (!random.one_in(3)) return try_op(a, x);
  // A view that reaches out of its input is caught when the op reads it.
  if (succeeds(pick_view(a, &x, &view))) try_op(a, view.tensor);
}

}  // namespace restride::test
