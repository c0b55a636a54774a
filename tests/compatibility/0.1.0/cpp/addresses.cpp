// Programs keep ops in tables and hand them to algorithms, so each function's type is public.
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "check.hpp"

namespace {

using X = const rs::Tensor&;
using Spec = const rs::TensorSpec&;
using Dims = const rs::Dims&;
using Axes = const rs::IntOrDims&;
using Margins = const rs::Margins&;
using Sizes = const rs::Sizes&;
using Options = const rs::Options&;
using PlanOptions = const rs::PlanOptions&;
using Text = std::string_view;
using Bound = std::optional<int64_t>;

// `auto` finds a function's type only while its name has no overloads.
template <class Signature>
constexpr bool is(auto function) {
  return std::is_convertible_v<decltype(function), Signature*>;
}

template <class... Arguments>
constexpr bool is_op(auto op, auto twin) {
  return is<rs::Tensor(X, Arguments..., Options)>(op) &&
         is<rs::Plan(Spec, Arguments..., PlanOptions)>(twin);
}

static_assert(is_op<Axes, rs::Layout, rs::Order>(&rs::depth_to_space, &rs::plan::depth_to_space));
static_assert(is_op<Axes, rs::Layout, rs::Order>(&rs::space_to_depth, &rs::plan::space_to_depth));
static_assert(is_op<int64_t>(&rs::pixel_shuffle, &rs::plan::pixel_shuffle));
static_assert(is_op<int64_t>(&rs::pixel_unshuffle, &rs::plan::pixel_unshuffle));
static_assert(is_op<int64_t, int64_t>(&rs::channel_shuffle, &rs::plan::channel_shuffle));
static_assert(is_op<Dims, int64_t, rs::Order, rs::Order>(&rs::reorder_channels,
                                                         &rs::plan::reorder_channels));
static_assert(is_op<Dims, Margins, const rs::Scalar&>(&rs::space_to_batch,
                                                      &rs::plan::space_to_batch));
static_assert(is_op<Dims, Margins>(&rs::batch_to_space, &rs::plan::batch_to_space));
static_assert(is_op<>(&rs::copy, &rs::plan::copy));
static_assert(is_op<Dims>(&rs::reshape, &rs::plan::reshape));
static_assert(is_op<int64_t, int64_t>(&rs::flatten, &rs::plan::flatten));

static_assert(is<rs::SparseResult(X, Dims, Dims, Options)>(&rs::sparse_reshape));
static_assert(is<rs::SparseResult(X, Dims, Text, Sizes, Options)>(&rs::sparse_rearrange));
static_assert(is<rs::Plan(Spec, Dims, Dims, PlanOptions)>(&rs::plan::sparse_reshape));
static_assert(is<rs::Plan(Spec, Dims, Text, Sizes, PlanOptions)>(&rs::plan::sparse_rearrange));

static_assert(is<rs::Tensor(X, Axes)>(&rs::expand_dims));
static_assert(is<rs::Tensor(X, Dims)>(&rs::permute));
static_assert(is<rs::Tensor(X, int64_t, Bound, Bound, int64_t)>(&rs::slice));
static_assert(is<rs::Tensor(rs::DType, Dims, const rs::Device&)>(&rs::Tensor::empty));

static_assert(is<rs::DType(Text)>(&rs::parse_dtype));
static_assert(is<rs::Layout(Text)>(&rs::parse_layout));
static_assert(is<rs::Order(Text)>(&rs::parse_order));
static_assert(is<Text()>(&rs::version));
static_assert(is<rs::Executor&()>(&rs::default_executor));
static_assert(is<void(int)>(&rs::set_num_threads));
static_assert(is<int()>(&rs::num_threads));
static_assert(is<const rs::Device&()>(&rs::host));
static_assert(is<const rs::Device&(Text)>(&rs::find_device));
static_assert(is<std::vector<std::string>()>(&rs::list_devices));
static_assert(is<void(const rs::Device&)>(&rs::register_device));
static_assert(is<std::vector<rs::Kernel>(const rs::Device&)>(&rs::list_kernels));
static_assert(is<void(const rs::Device&, const rs::Kernel&)>(&rs::register_kernel));

static_assert(std::is_same_v<rs::CopyFunction, std::function<void(const rs::KernelArgs&)>>);
static_assert(std::is_same_v<rs::IndexFunction, std::function<int64_t(const rs::KernelArgs&)>>);

void through_pointers() {
  const rs::Tensor x = iota({4, 1, 2});
  const auto shuffle = &rs::pixel_shuffle;
  const std::function<rs::Tensor(X, int64_t, Options)> unshuffle = rs::pixel_unshuffle;
  CHECK(holds(shuffle(x, 2, {}), {1, 2, 4}, {0, 2, 1, 3, 4, 6, 5, 7}));
  CHECK(holds(unshuffle(shuffle(x, 2, {}), 2, {}), {4, 1, 2}, {0, 1, 2, 3, 4, 5, 6, 7}));
}

// The pointer's type picks one function from among those of a name.
void by_type() {
  const rs::Tensor x = iota({1, 2, 2});
  rs::Tensor (*const rearrange)(X, Text, Sizes, Options) = &rs::rearrange;
  CHECK(holds(rearrange(x, "1 a b -> b a", {}, {}), {2, 2}, {0, 2, 1, 3}));

  rs::Plan (*const plan)(Spec, Text, Sizes, PlanOptions) = &rs::plan::rearrange;
  void (rs::Plan::*const run)(X, X, const rs::RunOptions&) const = &rs::Plan::run;
  const rs::Tensor out = iota({4});
  std::invoke(run, plan(x.spec(), "1 a b -> (b a)", {}, {}), x, out, rs::RunOptions{});
  CHECK(holds(out, {4}, {0, 2, 1, 3}));

  rs::Tensor (*const of_all[])(X) = {rs::squeeze, rs::flip};
  rs::Tensor (*const of_some[])(X, Axes) = {rs::squeeze, rs::flip};
  CHECK(holds(of_all[1](of_all[0](x)), {2, 2}, {3, 2, 1, 0}));
  CHECK(holds(of_some[1](of_some[0](x, 0), 1), {2, 2}, {1, 0, 3, 2}));

  CHECK(static_cast<std::string (*)(Dims)>(rs::to_string)({1}) == "[1]");
  CHECK(static_cast<std::string (*)(rs::DType)>(rs::to_string)(rs::int8) == "int8");
  CHECK(static_cast<Text (*)(rs::Layout)>(rs::to_string)(rs::Layout::CW) == "CW");
  CHECK(static_cast<Text (*)(rs::Order)>(rs::to_string)(rs::Order::CRD) == "CRD");
}

void by_argument_dependent_lookup() {
  const rs::Tensor x = iota({2, 2});
  CHECK(holds(copy(flatten(flip(rearrange(x, "a b -> b a")))), {4}, {3, 1, 2, 0}));
}

}  // namespace

int main() {
  through_pointers();
  by_type();
  by_argument_dependent_lookup();
}
