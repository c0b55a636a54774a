#include "restride/views.hpp"

#include "arguments.hpp"
#include "restride/ops.hpp"
#include "status.hpp"
#include "tensors.hpp"

namespace rs = restride;
using namespace restride::c;

namespace {

template <class Op>
restride_status make_view(const DLTensor* x, restride_view* view, const Op& op) {
  return guarded([&] {
    const rs::Tensor result = op(to_tensor(x, "x"));
    describe(result.spec(), *x, required(view, "view"));
    // DLPack's offset is unsigned, and a view may start below its input's data.
    const rs::Address address = result.address();
    view->tensor.data = address.offset < 0 ? address.pointer() : address.handle;
    view->tensor.byte_offset = address.offset < 0 ? 0 : address.offset;
  });
}

std::optional<int64_t> if_given(const int64_t* value) {
  return value == nullptr ? std::nullopt : std::optional(*value);
}

}  // namespace

restride_status restride_expand_dims(const DLTensor* x, const int64_t* axes, int axis_count,
                                     restride_view* view) {
  return make_view(x, view, [&](const rs::Tensor& t) {
    return rs::expand_dims(t, to_dims(axes, axis_count, "axes"));
  });
}

restride_status restride_squeeze(const DLTensor* x, const int64_t* axes, int axis_count,
                                 restride_view* view) {
  return make_view(x, view, [&](const rs::Tensor& t) {
    return axes == nullptr ? rs::squeeze(t) : rs::squeeze(t, to_dims(axes, axis_count, "axes"));
  });
}

restride_status restride_flip(const DLTensor* x, const int64_t* axes, int axis_count,
                              restride_view* view) {
  return make_view(x, view, [&](const rs::Tensor& t) {
    return axes == nullptr ? rs::flip(t) : rs::flip(t, to_dims(axes, axis_count, "axes"));
  });
}

restride_status restride_permute(const DLTensor* x, const int64_t* axes, int axis_count,
                                 restride_view* view) {
  return make_view(x, view, [&](const rs::Tensor& t) {
    return rs::permute(t, to_dims(axes, axis_count, "axes"));
  });
}

restride_status restride_slice(const DLTensor* x, int64_t axis, const int64_t* start,
                               const int64_t* stop, int64_t step, restride_view* view) {
  return make_view(x, view, [&](const rs::Tensor& t) {
    return rs::slice(t, axis, if_given(start), if_given(stop), step);
  });
}

restride_status restride_rearrange_view(const DLTensor* x, const char* pattern,
                                        const restride_size* sizes, int size_count,
                                        restride_view* view) {
  return make_view(x, view, [&](const rs::Tensor& t) {
    return rs::rearrange(t, to_text(pattern, "pattern"), to_sizes(sizes, size_count),
                         {.copy = false});
  });
}

restride_status restride_reshape_view(const DLTensor* x, const int64_t* shape, int rank,
                                      restride_view* view) {
  return make_view(x, view, [&](const rs::Tensor& t) {
    return rs::reshape(t, to_dims(shape, rank, "shape"), {.copy = false});
  });
}

restride_status restride_flatten_view(const DLTensor* x, int64_t start, int64_t end,
                                      restride_view* view) {
  return make_view(
      x, view, [&](const rs::Tensor& t) { return rs::flatten(t, start, end, {.copy = false}); });
}
