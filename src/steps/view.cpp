#include "steps/view.hpp"

#include "geometry/shape.hpp"

namespace restride {
namespace {

// Changes the strides and the offset of `view` as one step does, or returns false. The strides of
// an empty tensor and of a unit axis are unchecked and unused, so they are never multiplied.
bool follow(const Node& node, View& view) {
  Dims& strides = view.byte_strides;
  const bool has_elements = !has_zero(node.shape);
  const Visitor steps{[&](const step::Reshape&) {
                        const auto found =
                            reshaped_strides(view.shape, strides, node.shape, node.dtype.size);
                        if (found) strides = *found;
                        return found.has_value();
                      },
                      [&](const step::Permute& permute) {
                        const Dims old = strides;
                        for (int axis = 0; axis < old.size(); ++axis)
                          strides[axis] = old[permute.axes[axis]];
                        return true;
                      },
                      [&](const step::Slice& slice) {
                        const auto [first, count] = range_of(slice, view.shape[slice.axis]);
                        if (has_elements) view.offset += first * strides[slice.axis];
                        if (has_elements && count > 1) strides[slice.axis] *= slice.stride;
                        return true;
                      },
                      [&](const step::Broadcast&) {
                        for (int axis = 0; axis < strides.size(); ++axis) {
                          if (view.shape[axis] != node.shape[axis]) strides[axis] = 0;
                        }
                        return true;
                      },
                      [&](const step::Window& window) {
                        strides.push_back(strides[window.axis]);
                        if (has_elements && node.shape[window.axis] > 1) {
                          strides[window.axis] *= window.stride.value();
                        }
                        return true;
                      },
                      [](const auto&) { return false; }};
  return std::visit(steps, node.step);
}

}  // namespace

std::optional<View> find_view(const Chain& chain, int id, const TensorSpec& input) {
  SmallVector<const Node*> path;
  for (const Node* node = &chain.nodes()[id]; !node->operands.empty();
       node = &chain.nodes()[node->operands[0]]) {
    path.push_back(node);
  }
  std::optional<View> view(std::in_place, input);
  for (int i = path.size() - 1; i >= 0 && view; --i) {
    if (path[i]->shape.size() > kMaxRank || !follow(*path[i], *view)) {
      view.reset();
    } else {
      view->shape = path[i]->shape;
    }
  }
  return view;
}

}  // namespace restride
