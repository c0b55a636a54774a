#include "ops.hpp"

#include <string_view>

#include "base/check.hpp"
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
  const nb::gil_scoped_release released;
  return work();
}

Tensor keep_dense_shape(Tensor result, Call& /*call*/) { return result; }
Tensor keep_dense_shape(const SparseResult& result, Call& call) {
  call.dense_shape = result.shape;
  return result.indices;
}

// Runs a copying op, or its twin that only plans. The arguments are C++ values by now.
template <class Op, class Twin, class... Arguments>
Tensor run(Call& call, Op op, Twin twin, const Arguments&... arguments) {
  if (call.dry_run) {
    const Plan plan = twin(call.x.spec(), arguments..., {.convert = call.options.convert});
    call.dense_shape = plan.dense_shape();
    return {plan.output(), Address{}};
  }
  const auto work = [&] { return op(call.x, arguments..., call.options); };
  return keep_dense_shape(without_gil_if_large(call, work), call);
}

template <auto Op, auto Twin>
Tensor depth_space(Call& call) {
  const nb::tuple& a = call.arguments;
  return run(call, Op, Twin, IntOrDims(to_dims(a[0], "block")),
             parse_layout(to_text(a[1], "layout")), parse_order(to_text(a[2], "order")));
}

template <auto Op, auto Twin>
Tensor pixels(Call& call) {
  return run(call, Op, Twin, to_integer(call.arguments[0], "factor"));
}

struct NamedOp {
  std::string_view name;
  Tensor (*function)(Call&);
};

constexpr NamedOp kOps[] = {
    {"depth_to_space", depth_space<depth_to_space, plan::depth_to_space>},
    {"space_to_depth", depth_space<space_to_depth, plan::space_to_depth>},
    {"pixel_shuffle", pixels<pixel_shuffle, plan::pixel_shuffle>},
    {"pixel_unshuffle", pixels<pixel_unshuffle, plan::pixel_unshuffle>},
    {"rearrange",
     [](Call& c) {
       return run(c, rearrange, plan::rearrange, to_text(c.arguments[0], "pattern"),
                  to_sizes(c.arguments[1]));
     }},
    {"reshape",
     [](Call& c) { return run(c, reshape, plan::reshape, to_dims(c.arguments[0], "shape")); }},
    {"flatten",
     [](Call& c) {
       return run(c, flatten, plan::flatten, to_integer(c.arguments[0], "start"),
                  to_integer(c.arguments[1], "end"));
     }},
    {"copy", [](Call& c) { return run(c, copy, plan::copy); }},
    {"channel_shuffle",
     [](Call& c) {
       return run(c, channel_shuffle, plan::channel_shuffle, to_integer(c.arguments[0], "groups"),
                  to_integer(c.arguments[1], "axis"));
     }},
    {"reorder_channels",
     [](Call& c) {
       const nb::tuple& a = c.arguments;
       return run(c, reorder_channels, plan::reorder_channels, to_dims(a[0], "block"),
                  to_integer(a[1], "axis"), parse_order(to_text(a[2], "source")),
                  parse_order(to_text(a[3], "target")));
     }},
    {"space_to_batch",
     [](Call& c) {
       return run(c, space_to_batch, plan::space_to_batch, to_dims(c.arguments[0], "block"),
                  to_margins(c.arguments[1], "paddings"), to_scalar(c.arguments[2]));
     }},
    {"batch_to_space",
     [](Call& c) {
       return run(c, batch_to_space, plan::batch_to_space, to_dims(c.arguments[0], "block"),
                  to_margins(c.arguments[1], "crops"));
     }},
    {"sparse_reshape",
     [](Call& c) {
       c.options.check_indices = !c.arguments[2].is(nb::handle(Py_False));
       return run(c, sparse_reshape, plan::sparse_reshape, to_dims(c.arguments[0], "shape"),
                  to_dims(c.arguments[1], "new_shape"));
     }},
    {"sparse_rearrange",
     [](Call& c) {
       c.options.check_indices = !c.arguments[3].is(nb::handle(Py_False));
       return run(c, sparse_rearrange, plan::sparse_rearrange, to_dims(c.arguments[0], "shape"),
                  to_text(c.arguments[1], "pattern"), to_sizes(c.arguments[2]));
     }},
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

Tensor run_op(nb::handle name, Call& call) {
  const std::string_view wanted = to_text(name, "op");
  for (const NamedOp& op : kOps) {
    if (op.name == wanted) return op.function(call);
  }
  fail("there is no op named {}", quote(wanted));
}

nb::object with_dense_shape(nb::object result, const Call& call) {
  if (!call.dense_shape) return result;
  return nb::make_tuple(result, to_tuple(*call.dense_shape));
}

}  // namespace restride::python
