#include "bench/verify.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/check.hpp"

namespace restride::cli {
namespace {

uint64_t hash(uint64_t place) {
  const uint64_t mixed = (place + 1) * 0x9e3779b97f4a7c15;
  const uint64_t remixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
  return remixed ^ remixed >> 32;
}

// `place` counts on from one tensor to the next, so that no two are alike.
void fill_with_hashes(const Tensor& x, uint64_t& place) {
  const int64_t count = x.spec().byte_count();
  std::byte* const bytes = x.data<std::byte>();
  for (int64_t at = 0; at < count; at += 8) {
    const uint64_t word = hash(place++);
    std::memcpy(bytes + at, &word, std::min<int64_t>(8, count - at));
  }
}

template <class Index>
void fill_with_indices(const Tensor& x, const Dims& shape) {
  Index* const indices = x.data<Index>();
  for (int64_t i = 0; i < x.spec().element_count(); ++i) {
    const uint64_t size =
        std::clamp<int64_t>(shape[i % shape.size()], 1, std::numeric_limits<Index>::max());
    indices[i] = static_cast<Index>(hash(i) % size);
  }
}

// Elements with strides in bytes. Unlike a Tensor it may have any rank, as a step's result may.
struct Array {
  std::shared_ptr<void> owner;
  std::byte* first;
  int64_t element_bytes;
  Extents shape;
  Extents strides;

  // Part of one axis.
  Array part(int axis, int64_t begin, int64_t count = 1) const {
    Array result = *this;
    result.first += begin * strides[axis];
    result.shape[axis] = count;
    return result;
  }
};

Extents packed_strides(const Extents& shape, int64_t stride) {
  Extents strides = shape;
  for (int axis = shape.size() - 1; axis >= 0; stride *= shape[axis--]) strides[axis] = stride;
  return strides;
}

Array array_of(const Tensor& packed, const Extents& shape) {
  const int64_t size = packed.dtype().size;
  return {packed.owner(), packed.address().pointer(), size, shape, packed_strides(shape, size)};
}

Array fresh(DType dtype, const Extents& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count = checked_mul(count, size);
  return array_of(Tensor::empty(dtype, {count}), shape);
}

// A fixed `kBytes` makes each element one move, where any other size is a call.
template <size_t kBytes>
void assign_from(const Array& to, std::byte* out, const Array& from, const std::byte* in,
                 int axis) {
  const size_t bytes = kBytes > 0 ? kBytes : to.element_bytes;
  if (to.shape.empty()) return static_cast<void>(std::memcpy(out, in, bytes));
  const int64_t out_stride = to.strides[axis];
  const int64_t in_stride = from.strides[axis];
  const bool is_last = axis + 1 == to.shape.size();
  for (int64_t i = 0, count = to.shape[axis]; i < count; ++i) {
    if (is_last) {
      std::memcpy(out + i * out_stride, in + i * in_stride, bytes);
    } else {
      assign_from<kBytes>(to, out + i * out_stride, from, in + i * in_stride, axis + 1);
    }
  }
}

void assign(const Array& to, const Array& from) {
  const int64_t size = to.element_bytes;
  const auto copy = size == 1   ? assign_from<1>
                    : size == 2 ? assign_from<2>
                    : size == 4 ? assign_from<4>
                                : assign_from<0>;
  copy(to, to.first, from, from.first, 0);
}

Array packed(const Array& x, DType dtype) {
  if (x.strides == packed_strides(x.shape, dtype.size)) return x;
  Array result = fresh(dtype, x.shape);
  assign(result, x);
  return result;
}

// The index that `at` stands for, on an axis that goes on for ever in a mode other than Constant.
int64_t extended(int64_t at, int64_t size, PadMode mode) {
  if (mode == PadMode::Edge || size == 1) return std::clamp<int64_t>(at, 0, size - 1);
  const int64_t period =
      mode == PadMode::Wrap ? size : 2 * size - (mode == PadMode::Reflect ? 2 : 0);
  const int64_t phase = (at % period + period) % period;
  return phase < size ? phase : period - phase - (mode == PadMode::Symmetric ? 1 : 0);
}

// Carries out one node of a chain, given the results of those before it.
struct StepRunner {
  const Node& node;
  const std::vector<Array>& earlier;
  const std::vector<Tensor>& inputs;

  const Array& operand() const { return earlier[node.operands[0]]; }

  Array view(const Extents& strides, int64_t offset = 0) const {
    return {operand().owner, operand().first + offset, node.dtype.size, node.shape, strides};
  }

  Array pad_axis(const Array& x, int axis, const step::Pad& pad) const {
    Extents shape = x.shape;
    shape[axis] = node.shape[axis];
    Array result = fresh(node.dtype, shape);
    const int64_t before = pad.margins[axis].before.value();
    const int64_t size = x.shape[axis];
    assign(result.part(axis, before, size), x);
    const Array constant{
        {}, const_cast<std::byte*>(pad.element.data()), 0, {}, Extents(shape.size(), 0)};
    for (int64_t i = 0; i < shape[axis] - size; ++i) {
      const int64_t at = i < before ? i : i + size;
      assign(result.part(axis, at), pad.mode == PadMode::Constant
                                        ? constant
                                        : x.part(axis, extended(at - before, size, pad.mode)));
    }
    return result;
  }

  Array operator()(const step::Input& input) const {
    return array_of(inputs[input.index], node.shape);
  }

  Array operator()(const step::Reshape& /*reshape*/) const {
    const Array x = packed(operand(), node.dtype);
    return {x.owner, x.first, x.element_bytes, node.shape,
            packed_strides(node.shape, x.element_bytes)};
  }

  Array operator()(const step::Permute& permute) const {
    Extents strides;
    for (const int axis : permute.axes) strides.push_back(operand().strides[axis]);
    return view(strides);
  }

  Array operator()(const step::Slice& slice) const {
    Extents strides = operand().strides;
    const auto [first, count] = range_of(slice, operand().shape[slice.axis]);
    const int64_t offset = count > 0 ? first * strides[slice.axis] : 0;
    if (count > 1) strides[slice.axis] *= slice.stride;
    return view(strides, offset);
  }

  Array operator()(const step::Broadcast& /*broadcast*/) const {
    Extents strides = operand().strides;
    for (int axis = 0; axis < strides.size(); ++axis) {
      if (operand().shape[axis] == 1) strides[axis] = 0;
    }
    return view(strides);
  }

  Array operator()(const step::Window& window) const {
    Extents strides = operand().strides;
    strides.push_back(strides[window.axis]);
    if (node.shape[window.axis] > 1) strides[window.axis] *= window.stride.value();
    return view(strides);
  }

  Array operator()(const step::Pad& pad) const {
    Array x = operand();
    for (int axis = 0; axis < x.shape.size(); ++axis) {
      if (x.shape[axis] != node.shape[axis]) x = pad_axis(x, axis, pad);
    }
    return x;
  }

  Array operator()(const step::Roll& roll) const {
    const int64_t size = node.shape[roll.axis];
    const int64_t shift = size > 0 ? (roll.shift.value() % size + size) % size : 0;
    Array result = fresh(node.dtype, node.shape);
    assign(result.part(roll.axis, shift, size - shift), operand());
    assign(result.part(roll.axis, 0, shift), operand().part(roll.axis, size - shift));
    return result;
  }

  Array operator()(const step::Concatenate& concatenate) const {
    Array result = fresh(node.dtype, node.shape);
    int64_t begin = 0;
    for (const int id : node.operands) {
      const int64_t size = earlier[id].shape[concatenate.axis];
      assign(result.part(concatenate.axis, std::exchange(begin, begin + size), size), earlier[id]);
    }
    return result;
  }

  template <class Other>
  Array operator()(const Other& /*step*/) const {
    fail("only moves can be checked");
  }
};

Tensor dense_answer(const Call& call, const std::vector<Tensor>& inputs) {
  Chain chain;
  std::vector<Value> values;
  values.reserve(inputs.size());
  for (const Tensor& x : inputs) values.push_back(chain.add_input(x.dtype(), x.shape()));
  const Value result = call.operation.add_steps({values, call.is_list()});
  std::vector<Array> arrays;
  for (const Node& node : chain.nodes()) {
    arrays.push_back(std::visit(StepRunner{node, arrays, inputs}, node.step));
  }
  const Array answer = packed(arrays[result.id()], result.dtype());
  return {TensorSpec(result.dtype(), answer.shape), {answer.first, 0}, answer.owner};
}

Tensor sparse_answer(const Call& call, const std::vector<Tensor>& inputs) {
  return execute(call.plan(host(), "reference"), inputs, {});
}

}  // namespace

std::vector<Tensor> make_inputs(const Call& call) {
  std::vector<Tensor> inputs;
  uint64_t place = 0;
  for (const TensorSpec& spec : call.inputs()) {
    const Tensor& x = inputs.emplace_back(Tensor::empty(spec.dtype(), spec.shape()));
    if (!call.operation.is_sparse()) {
      fill_with_hashes(x, place);
    } else {
      (x.dtype() == int32 ? fill_with_indices<int32_t>
                          : fill_with_indices<int64_t>)(x, call.shapes[0]);
    }
  }
  return inputs;
}

void verify_result(const Call& call, const std::vector<Tensor>& inputs, const Tensor& result) {
  const Tensor answer = (call.operation.is_sparse() ? sparse_answer : dense_answer)(call, inputs);
  if (result.shape() != answer.shape()) {
    fail("the result is wrong: its shape is {}, not {}", result.shape(), answer.shape());
  }
  const auto* const got = result.data<const std::byte>();
  const auto* const wanted = answer.data<const std::byte>();
  const int64_t bytes = result.spec().byte_count();
  if (std::equal(got, got + bytes, wanted)) return;
  const int64_t wrong = std::mismatch(got, got + bytes, wanted).first - got;
  fail("the result is wrong at element {} of {}", wrong / result.dtype().size, result.shape());
}

}  // namespace restride::cli
