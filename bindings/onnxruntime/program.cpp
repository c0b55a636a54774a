#include "onnxruntime/program.hpp"

#include <algorithm>
#include <string>

#include "base/check.hpp"
#include "restride/ops.hpp"

namespace restride::onnxruntime {
namespace {

// The session's own threads. It does not tell how many they are, so the work is cut as for all the
// processors, and a smaller pool takes the tasks in turn.
class SessionThreads final : public Executor {
 public:
  explicit SessionThreads(Ort::KernelContext context) : context_(context) {}

  int concurrency() const override { return num_threads(); }
  void run(int count, Task task) override {
    const auto call = [](void* which, size_t index) {
      (*static_cast<Task*>(which))(static_cast<int>(index));
    };
    context_.ParallelFor(call, count, 0, &task);
  }

 private:
  Ort::KernelContext context_;
};

Tensor borrow(Ort::ConstValue value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const std::optional<DType> dtype = dtype_of_code(info.GetElementType());
  if (!dtype) fail("an input has ONNX's element type {}", static_cast<int>(info.GetElementType()));
  return Tensor::borrow(value.GetTensorRawData(), {*dtype, info.GetShape()});
}

Parameter read_parameter(Ort::ConstValue value) {
  const Tensor numbers = borrow(value);
  if (numbers.rank() != 1) {
    fail("sizes and places must have one axis, but have the shape {}", to_string(numbers.shape()));
  }
  const int64_t count = numbers.shape()[0];
  if (numbers.dtype() == int32) {
    return {numbers.data<const int32_t>(), numbers.data<const int32_t>() + count};
  }
  return {numbers.data<const int64_t>(), numbers.data<const int64_t>() + count};
}

// Adds the item unless it is there, and returns its place.
template <class T>
size_t place_in(std::vector<T>& items, const T& item) {
  const size_t place = std::find(items.begin(), items.end(), item) - items.begin();
  if (place == items.size()) items.push_back(item);
  return place;
}

}  // namespace

Program::Program(const Operator& op, Attributes attributes)
    : data_inputs_{0}, nodes_{{&op, std::move(attributes), {0}, {}}} {}

Program::Program(Ort::ConstGraph group, Ort::ConstNode fused) {
  std::vector<std::string> inputs;
  for (const Ort::ConstValueInfo& input : fused.GetInputs()) inputs.push_back(input.GetName());
  const std::vector<Ort::ConstNode> nodes = group.GetNodes();
  std::vector<std::string> values;
  for (const Ort::ConstNode& node : nodes) {
    for (const Ort::ConstValueInfo& input : data_of(node)) {
      const auto found = std::find(inputs.begin(), inputs.end(), input.GetName());
      if (found != inputs.end() && place_in(values, *found) == data_inputs_.size()) {
        data_inputs_.push_back(found - inputs.begin());
      }
    }
  }
  for (const Ort::ConstNode& node : nodes) {
    Node& added = nodes_.emplace_back(Node{find_operator(node), attributes_of(node), {}, {}});
    for (const Ort::ConstValueInfo& input : node.GetInputs()) {
      if (added.op->takes_list || added.data.empty()) {
        added.data.push_back(place_in(values, input.GetName()));
      } else if (input == nullptr) {
        added.parameters.emplace_back();
      } else {
        added.parameters.emplace_back(place_in(inputs, input.GetName()));
      }
    }
    values.push_back(node.GetOutputs()[0].GetName());
  }
}

void Program::run(Ort::KernelContext context) const {
  std::vector<Tensor> data;
  std::vector<TensorSpec> specs;
  data.reserve(data_inputs_.size());
  specs.reserve(data_inputs_.size());
  for (const size_t i : data_inputs_) {
    specs.push_back(data.emplace_back(borrow(context.GetInput(i))).spec());
  }
  const Plan plan =
      plan::fuse(specs, [&](const std::vector<Tensor>& xs) { return apply(xs, context); });
  const Dims& shape = plan.output().shape();
  void* const out = context.GetOutput(0, shape.begin(), shape.size()).GetTensorMutableRawData();
  SessionThreads threads(context);
  plan.run(data, Tensor::borrow(out, plan.output()), {.executor = &threads});
}

Tensor Program::apply(std::vector<Tensor> values, Ort::KernelContext context) const {
  values.reserve(values.size() + nodes_.size());
  for (const Node& node : nodes_) {
    std::vector<Tensor> data;
    std::vector<Parameter> parameters;
    data.reserve(node.data.size());
    parameters.reserve(node.parameters.size());
    for (const size_t value : node.data) data.push_back(values[value]);
    for (const auto place : node.parameters) {
      parameters.push_back(place ? read_parameter(context.GetInput(*place)) : Parameter());
    }
    values.push_back(node.op->apply(data, parameters, node.attributes));
  }
  return values.back();
}

}  // namespace restride::onnxruntime
