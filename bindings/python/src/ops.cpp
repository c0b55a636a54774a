#include "ops.hpp"

#include <string_view>

#include "base/check.hpp"
#include "gil.hpp"
#include "ops/call.hpp"
#include "restride/ops.hpp"
#include "restride/sparse.hpp"
#include "restride/views.hpp"

namespace restride::python {
namespace {

// Less than this is moved in microseconds, and getting the GIL back can take milliseconds.
constexpr int64_t kLargeBytes = int64_t{128} << 10;

template <class Work>
auto without_gil_if_large(const Call& call, const Work& work) {
  const auto& out = call.options.out;
  const int64_t bytes = out ? out->spec().byte_count() : call.x.spec().byte_count();
  if (bytes < kLargeBytes) return work();
  const ReleasedGil released;
  return work();
}

Tensor without_memory(const Plan& plan, Call& call) {
  call.dense_shape = plan.dense_shape();
  return placeholder(plan.output());
}

// Runs a copying op by its twin that plans. The arguments are C++ values by now.
template <class Twin, class... Arguments>
Tensor run(Call& call, Twin twin, const Arguments&... arguments) {
  const Plan plan = twin(call.x.spec(), arguments..., planning(call.options));
  if (call.dry_run) return without_memory(plan, call);
  remember_plan(*call.key, plan);
  return without_gil_if_large(call, [&] { return execute(plan, call.x, call.options); });
}

template <class Twin, class... Arguments>
Tensor run_sparse(Call& call, nb::handle check_indices, Twin twin, const Arguments&... arguments) {
  const Plan plan = twin(call.x.spec(), arguments..., planning(call.options));
  if (call.dry_run) return without_memory(plan, call);
  call.dense_shape = plan.dense_shape();
  call.options.check_indices = !check_indices.is(Py_False);
  return without_gil_if_large(call, [&] { return execute(plan, call.x, call.options); });
}

// The op itself chooses between a view and a copy. After a copy, its plan is kept for next time.
template <class Op, class Twin, class... Arguments>
Tensor view_or_run(Call& call, Op op, Twin twin, const Arguments&... arguments) {
  const Options& options = call.options;
  if (call.dry_run) return run(call, twin, arguments...);
  Tensor result = without_gil_if_large(call, [&] { return op(call.x, arguments..., options); });
  const bool copied = options.out || result.address().handle != call.x.address().handle;
  if (!copied || !call.key->usable()) return result;
  try {
    remember_plan(*call.key, twin(call.x.spec(), arguments..., planning(options)));
  } catch (const Error&) {
    return result;  // A reshape that took two passes has no plan.
  }
  return result;
}

template <auto Twin>
Tensor depth_space(Call& call) {
  const nb::tuple& a = call.arguments;
  return run(call, Twin, IntOrDims(to_dims(a[0], "block")), parse_layout(to_text(a[1], "layout")),
             parse_order(to_text(a[2], "order")));
}

template <auto Twin>
Tensor pixels(Call& call) {
  return run(call, Twin, to_integer(call.arguments[0], "factor"));
}

struct NamedOp {
  std::string_view name;
  Tensor (*function)(Call&);
};

constexpr NamedOp kMoves[] = {
    {"depth_to_space", depth_space<plan::depth_to_space>},
    {"space_to_depth", depth_space<plan::space_to_depth>},
    {"pixel_shuffle", pixels<plan::pixel_shuffle>},
    {"pixel_unshuffle", pixels<plan::pixel_unshuffle>},
    {"rearrange",
     [](Call& c) {
       return view_or_run(c, rearrange, plan::rearrange, to_text(c.arguments[0], "pattern"),
                          to_sizes(c.arguments[1]));
     }},
    {"reshape",
     [](Call& c) {
       return view_or_run(c, reshape, plan::reshape, to_dims(c.arguments[0], "shape"));
     }},
    {"flatten",
     [](Call& c) {
       return view_or_run(c, flatten, plan::flatten, to_integer(c.arguments[0], "start"),
                          to_integer(c.arguments[1], "end"));
     }},
    {"copy", [](Call& c) { return run(c, plan::copy); }},
    {"channel_shuffle",
     [](Call& c) {
       return run(c, plan::channel_shuffle, to_integer(c.arguments[0], "groups"),
                  to_integer(c.arguments[1], "axis"));
     }},
    {"reorder_channels",
     [](Call& c) {
       const nb::tuple& a = c.arguments;
       return run(c, plan::reorder_channels, to_dims(a[0], "block"), to_integer(a[1], "axis"),
                  parse_order(to_text(a[2], "source")), parse_order(to_text(a[3], "target")));
     }},
    {"space_to_batch",
     [](Call& c) {
       return run(c, plan::space_to_batch, to_dims(c.arguments[0], "block"),
                  to_margins(c.arguments[1], "paddings"), to_scalar(c.arguments[2]));
     }},
    {"batch_to_space",
     [](Call& c) {
       return run(c, plan::batch_to_space, to_dims(c.arguments[0], "block"),
                  to_margins(c.arguments[1], "crops"));
     }},
    {"sparse_reshape",
     [](Call& c) {
       return run_sparse(c, c.arguments[2], plan::sparse_reshape, to_dims(c.arguments[0], "shape"),
                         to_dims(c.arguments[1], "new_shape"));
     }},
    {"sparse_rearrange",
     [](Call& c) {
       return run_sparse(c, c.arguments[3], plan::sparse_rearrange,
                         to_dims(c.arguments[0], "shape"), to_text(c.arguments[1], "pattern"),
                         to_sizes(c.arguments[2]));
     }},
};

constexpr NamedOp kViews[] = {
    {"expand_dims", [](Call& c) { return expand_dims(c.x, to_dims(c.arguments[0], "axis")); }},
    {"permute", [](Call& c) { return permute(c.x, to_dims(c.arguments[0], "axes")); }},
    {"squeeze",
     [](Call& c) {
       const nb::object axes = c.arguments[0];
       return axes.is_none() ? squeeze(c.x) : squeeze(c.x, to_dims(axes, "axes"));
     }},
    {"flip",
     [](Call& c) {
       const nb::object axes = c.arguments[0];
       return axes.is_none() ? flip(c.x) : flip(c.x, to_dims(axes, "axes"));
     }},
    {"slice",
     [](Call& c) {
       const nb::tuple& a = c.arguments;
       return slice(c.x, to_integer(a[0], "axis"), to_optional_integer(a[1], "start"),
                    to_optional_integer(a[2], "stop"), to_integer(a[3], "step"));
     }},
};

}  // namespace

Tensor placeholder(const TensorSpec& spec) {
  static char never_read;
  return {spec, Address{&never_read, 0}};
}

Tensor run_op(nb::handle name, Call& call) {
  const std::string_view wanted = to_text(name, "op");
  for (const NamedOp& view : kViews) {
    if (view.name == wanted) return view.function(call);
  }
  const PlanKey key(wanted, call.x.spec(), call.arguments, call.options);
  if (const std::optional<Plan> plan = call.dry_run ? std::nullopt : recall_plan(key)) {
    return without_gil_if_large(call, [&] { return execute(*plan, call.x, call.options); });
  }
  call.key = &key;
  for (const NamedOp& move : kMoves) {
    if (move.name == wanted) return move.function(call);
  }
  fail("there is no op named {}", quote(wanted));
}

nb::object with_dense_shape(nb::object result, const Call& call) {
  if (!call.dense_shape) return result;
  return nb::make_tuple(result, to_tuple(*call.dense_shape));
}

}  // namespace restride::python
