#include "steps/view.hpp"

#include "geometry/shape.hpp"

namespace restride {
namespace {

// Changes the strides and the offset of `view` as one step does to an operand of this shape, or
// returns false. The strides of an empty tensor and of a unit axis are unchecked and unused, so
// they are never multiplied.
bool follow(const Node& node, const Extents& shape, View& view) {
  Dims& strides = view.byte_strides;
  const Visitor steps{[&](const step::Reshape&) {
                        return reshape_strides(shape, node.shape, node.dtype.size, strides);
                      },
                      [&](const step::Permute& permute) {
                        const Dims old = strides;
                        for (int axis = 0; axis < old.size(); ++axis)
                          strides[axis] = old[permute.axes[axis]];
                        return true;
                      },
                      [&](const step::Slice& slice) {
                        const auto [first, count] = range_of(slice, shape[slice.axis]);
                        if (has_zero(node.shape)) return true;
                        view.offset += first * strides[slice.axis];
                        if (count > 1) strides[slice.axis] *= slice.stride;
                        return true;
                      },
                      [&](const step::Broadcast&) {
                        for (int axis = 0; axis < strides.size(); ++axis) {
                          if (shape[axis] != node.shape[axis]) strides[axis] = 0;
                        }
                        return true;
                      },
                      [&](const step::Window& window) {
                        strides.push_back(strides[window.axis]);
                        if (!has_zero(node.shape) && node.shape[window.axis] > 1) {
                          strides[window.axis] *= window.stride.value();
                        }
                        return true;
                      },
                      [](const auto&) { return false; }};
  return std::visit(steps, node.step);
}

}  // namespace

std::optional<View> find_view(const Chain& chain, int id, const TensorSpec& input) {
  SmallVector<const Node*> path{&chain.nodes()[id]};
  while (!path.back()->operands.empty()) path.push_back(&chain.nodes()[path.back()->operands[0]]);
  std::optional<View> view(std::in_place, input);
  for (int i = path.size() - 2; i >= 0 && view; --i) {
    if (path[i]->shape.size() > kMaxRank || !follow(*path[i], path[i + 1]->shape, *view))
      view.reset();
  }
  if (view) {
    for (const int64_t size : path[0]->shape) view->shape.push_back(size);
  }
  return view;
}

}  // namespace restride
