#include "geometry.hpp"

#include <algorithm>
#include <vector>

#include "base/check.hpp"
#include "geometry/depth_space.hpp"
#include "geometry/pattern.hpp"
#include "geometry/pattern_syntax.hpp"
#include "geometry/shape.hpp"
#include "ops.hpp"

namespace restride::python {
namespace {

nb::tuple dry_run(nb::handle op, nb::handle dtype, nb::handle shape, nb::tuple arguments,
                  nb::handle convert) {
  const TensorSpec spec(to_dtype(dtype), to_dims(shape, "shape"));
  const Tensor x = placeholder(spec);
  Options options{.convert = to_convert(convert)};
  Call call{x, std::move(arguments), options, true};
  const Tensor result = run_op(op, call);
  return nb::make_tuple(to_tuple(result.shape()), to_str(to_string(result.dtype())),
                        to_tuple(call.dense_shape.value_or(result.shape())));
}

bool can_view(nb::handle shape, nb::handle strides, nb::handle new_shape) {
  return reshaped_strides(to_dims(shape, "shape"), to_dims(strides, "strides"),
                          to_dims(new_shape, "shape"), 1)
      .has_value();
}

// A pattern's factors stand in the order of its left side, with the ellipsis spelled out.
std::vector<std::string_view> factor_names(std::string_view pattern, size_t count) {
  std::vector<std::string_view> names;
  for (const Token& token : parse_pattern(pattern).left) {
    if (token.kind == Token::Name || token.kind == Token::Ellipsis) names.push_back(token.text);
  }
  if (auto dots = std::find(names.begin(), names.end(), kEllipsis); dots != names.end()) {
    const size_t hidden = count + 1 - names.size();
    dots = names.erase(dots);
    names.insert(dots, hidden, kEllipsis);
  }
  return names;
}

nb::tuple to_python(const AxisMap& map, const std::vector<std::string_view>& names = {}) {
  nb::list factors;
  for (size_t i = 0; i < map.factors.size(); ++i) {
    const Factor& f = map.factors[i];
    const std::string_view name = names.empty() ? "" : names.at(i);
    factors.append(nb::make_tuple(f.size, f.from_axis, f.to_axis, f.to_step, to_str(name)));
  }
  return nb::make_tuple(map.to_shape.size(), factors);
}

nb::tuple axis_map(nb::handle op, nb::handle input_shape, const nb::tuple& a) {
  const std::string_view name = to_text(op, "op");
  const Dims shape = to_dims(input_shape, "shape");
  if (name == "rearrange") {
    const std::string_view pattern = to_text(a[0], "pattern");
    const AxisMap map = pattern_map(shape, pattern, to_sizes(a[1]));
    return to_python(map, factor_names(pattern, map.factors.size()));
  }
  if (name != "depth_to_space" && name != "space_to_depth") fail("{} has no map", quote(name));
  const auto make = name == "depth_to_space" ? depth_to_space_map : space_to_depth_map;
  return to_python(make(shape, to_dims(a[0], "block"), parse_layout(to_text(a[1], "layout")),
                        parse_order(to_text(a[2], "order"))));
}

}  // namespace

void bind_geometry(nb::module_& module) {
  module.def("dry_run", dry_run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("can_view", can_view);
  module.def("axis_map", axis_map);
}

}  // namespace restride::python
