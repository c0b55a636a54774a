// The options of ops and plans, and which results are views.
#include <limits>
#include <string>
#include <string_view>

#include "check.hpp"

namespace {

using rs::Layout;

void view_or_copy() {
  const rs::Tensor x = iota({2, 4});
  const rs::Tensor turned = rs::permute(x, {1, 0});
  CHECK(same_place(rs::rearrange(x, "a b -> (a b)"), x) && same_place(rs::flatten(x), x));
  CHECK(same_place(rs::rearrange(turned, "b a -> a b", {}, {.copy = false}), x));
  CHECK(same_place(rs::reshape(turned, {2, 2, 2}, {.copy = false}), x));
  for (const rs::Tensor& fresh :
       {rs::copy(x), rs::rearrange(x, "a b -> b a"), rs::flatten(turned), rs::reshape(turned, {8}),
        rs::channel_shuffle(x, 1), rs::depth_to_space(x, 1, Layout::CW), rs::space_to_batch(x, {1}),
        rs::rearrange(x, "a b -> a b", {}, {.copy = true}), rs::reshape(x, {8}, {.copy = true}),
        rs::flatten(x, 0, -1, {.copy = true})}) {
    CHECK(!same_place(fresh, x) && fresh.spec().is_contiguous());
    CHECK(reinterpret_cast<uintptr_t>(fresh.data()) % 64 == 0);
  }
  REFUSED(rs::rearrange(x, "a b -> b a", {}, {.copy = false}));
  REFUSED(rs::reshape(turned, {8}, {.copy = false}));
  REFUSED(rs::flatten(turned, 0, -1, {.copy = false}));
}

void outputs() {
  const rs::Tensor canvas = iota({2, 3});
  const rs::Tensor out = rs::slice(canvas, 1, {}, {}, 2);
  CHECK(same_place(rs::rearrange(iota({2, 2}), "a b -> b a", {}, {.out = out}), out));
  CHECK(holds(canvas, {2, 3}, {0, 1, 2, 1, 4, 3}));
  rs::copy(rs::slice(canvas, 1, 1, 2), {.out = rs::flip(rs::slice(canvas, 1, 0, 1))});
  CHECK(holds(canvas, {2, 3}, {4, 1, 2, 1, 4, 3}));

  const int16_t constant[2] = {};
  REFUSED(rs::copy(iota({3, 2}), {.out = canvas}));
  REFUSED(rs::copy(iota<int32_t>({2, 3}), {.out = canvas}));
  REFUSED(rs::copy(rs::flip(canvas), {.out = canvas}));
  REFUSED(rs::copy(iota({2}), {.out = rs::Tensor::borrow(constant, {2})}));
  REFUSED(rs::copy(iota({2}), {.out = rs::Tensor::borrow(canvas.data<int16_t>(), {2}, {0})}));
  CHECK(holds(canvas, {2, 3}, {4, 1, 2, 1, 4, 3}));

  const auto allocate = [&](const rs::TensorSpec& spec) {
    return rs::Tensor::borrow(canvas.data(), spec);
  };
  CHECK(same_place(rs::rearrange(iota({3, 2}), "a b -> b a", {}, {.allocate = allocate}), canvas));
  CHECK(holds(canvas, {2, 3}, {0, 2, 4, 1, 3, 5}));
}

void conversions() {
  const rs::Tensor x = iota({2, 2});
  const rs::Convert by_column{.dtype = rs::float32, .scale = {2, 3}, .bias = {0.5f}, .axis = -1};
  CHECK(holds<float>(rs::rearrange(x, "a b -> b a", {}, {.convert = by_column}), {2, 2},
                     {0.5, 4.5, 3.5, 9.5}));
  CHECK(holds<float>(rs::copy(x, {.convert = rs::Convert{rs::float32, {}, {10, 20}, 0}}), {2, 2},
                     {10, 11, 22, 23}));
  CHECK(holds<float>(
      rs::space_to_batch(iota({1, 1}), {1}, {{1, 0}}, 9, {.convert = {{rs::float32, {2}, {1}}}}),
      {1, 2}, {9, 1}));

  const float edges[] = {0.5, 1.5, 300, -1, std::numeric_limits<float>::quiet_NaN()};
  CHECK(holds<uint8_t>(rs::copy(rs::Tensor::borrow(edges, {5}), {.convert = {{rs::uint8}}}), {5},
                       {0, 2, 255, 0, 0}));
  for (const rs::DType dtype :
       {rs::uint8, rs::int8, rs::uint16, rs::int16, rs::float16, rs::bfloat16, rs::float32}) {
    const rs::Tensor there = rs::copy(x, {.convert = rs::Convert{dtype}});
    CHECK(there.dtype() == dtype);
    CHECK(holds(rs::copy(there, {.convert = rs::Convert{rs::int16}}), {2, 2}, {0, 1, 2, 3}));
  }
  REFUSED(rs::copy(x, {.convert = rs::Convert{rs::float32, {1, 2, 3}, {}, 0}}));
}

void plans() {
  const rs::Tensor x = iota({2, 2});
  const rs::Tensor canvas = iota<float>({2, 3});
  const rs::Tensor out = rs::slice(canvas, 1, 1, {});
  const rs::Plan plan = rs::plan::rearrange(
      {rs::int16, {2, 2}}, "a b -> b a", {},
      {.out = out.spec(), .convert = rs::Convert{rs::float32, {10}}, .kernel = {}});
  CHECK(plan.input().dtype() == rs::int16 && plan.input().shape() == x.shape());
  CHECK(plan.output().byte_strides() == rs::Dims{12, 4} && plan.dense_shape() == out.shape());
  const std::vector<std::string_view> kernels = plan.kernels();
  const std::string text = plan.explain();
  CHECK(!kernels.empty() && !text.empty());

  rs::Plan other = rs::plan::copy(x.spec());
  other = plan;
  other.run(x, out, {});
  CHECK(holds<float>(canvas, {2, 3}, {0, 0, 20, 3, 10, 30}));
  rs::Plan(plan).run(x, out, {.executor = nullptr, .stream = nullptr, .check_indices = true});
  REFUSED(plan.run(iota({4}), out));
  REFUSED(plan.run(x, canvas));
}

// The order of the fields is part of the interface, since they may be given without names.
void every_option() {
  const rs::Tensor x = iota({2});
  const rs::Tensor out = iota<float>({2});
  const rs::Convert convert{rs::float32, {2}, {1}};
  rs::Executor* const pool = &rs::default_executor();
  const rs::Options named{.out = out,
                          .convert = convert,
                          .copy = true,
                          .executor = pool,
                          .stream = nullptr,
                          .check_indices = false,
                          .kernel = "",
                          .allocate = nullptr};
  const rs::Options unnamed{out, convert, true, pool, nullptr, false, "", nullptr};
  for (const rs::Options& options : {named, unnamed}) {
    CHECK(options.out && options.out->dtype() == rs::float32 && options.copy == true);
    CHECK(options.convert && options.convert->dtype == rs::float32 && !options.convert->axis &&
          options.convert->scale == std::vector<float>{2} && options.convert->bias[0] == 1);
    CHECK(options.executor == pool && !options.check_indices);
    CHECK(holds<float>(rs::reshape(x, {2}, options), {2}, {1, 3}));
  }
  const rs::Options defaults;
  CHECK(!defaults.out && !defaults.convert && !defaults.copy && !defaults.allocate);
  CHECK(!defaults.executor && !defaults.stream && defaults.check_indices &&
        defaults.kernel.empty());

  const rs::PlanOptions planning{out.spec(), convert, ""};
  const rs::RunOptions running{pool, nullptr, false};
  CHECK(planning.out && planning.convert && planning.kernel.empty());
  CHECK(running.executor == pool && !running.stream && rs::RunOptions{}.check_indices);
  rs::plan::copy(x.spec(), planning).run(x, rs::flip(rs::flip(out)), running);
  CHECK(holds<float>(rs::copy(x, {out, rs::Convert{rs::float32}}), {2}, {0, 1}));
}

}  // namespace

int main() {
  view_or_copy();
  outputs();
  conversions();
  plans();
  every_option();
}
