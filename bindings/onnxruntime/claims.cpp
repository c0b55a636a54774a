#include "onnxruntime/claims.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string_view>

#include "onnxruntime/operators.hpp"
#include "restride/dims.hpp"

namespace restride::onnxruntime {
namespace {

using Node = Ort::ConstNode;
using Nodes = std::vector<Node>;
using Names = std::initializer_list<std::string_view>;

bool is_one_of(Node node, Names names) {
  return std::find(names.begin(), names.end(), node.GetOperatorType()) != names.end();
}

int64_t count_of(const Nodes& nodes, Names names) {
  return std::count_if(nodes.begin(), nodes.end(), [&](Node n) { return is_one_of(n, names); });
}

Ort::ConstValueInfo result_of(Node node) { return node.GetOutputs()[0]; }

// Null for an input of the graph, or a constant.
Node producer_of(Ort::ConstValueInfo value) {
  if (value == nullptr || value.IsFromOuterScope() || value.IsConstantInitializer() ||
      value.IsRequiredGraphInput() || value.IsOptionalGraphInput()) {
    return Node(nullptr);
  }
  return value.GetProducerNode().node;
}

Nodes producers_of(const std::vector<Ort::ConstValueInfo>& values) {
  Nodes nodes;
  for (const Ort::ConstValueInfo& value : values) {
    if (const Node producer = producer_of(value); producer != nullptr) nodes.push_back(producer);
  }
  return nodes;
}

Nodes consumers_of(Node node) {
  Nodes nodes;
  for (const auto& use : result_of(node).GetConsumers()) nodes.push_back(use.node);
  return nodes;
}

// The runtime runs these in a layout of its own.
bool is_convolution(Node node) {
  return is_one_of(node, {"Conv", "QLinearConv", "ConvInteger", "MaxPool", "AveragePool"});
}

// The runtime folds the activations below into a convolution.
bool follows_convolution(Node node, int depth = 0) {
  if (is_convolution(node)) return true;
  const bool is_folded = is_one_of(node, {"Add", "Relu", "LeakyRelu", "Clip", "Sigmoid", "Tanh",
                                          "HardSigmoid", "Mul", "BatchNormalization"});
  if (depth > 0 && (!is_folded || depth > 3)) return false;
  const Nodes before = producers_of(node.GetInputs());
  return std::any_of(before.begin(), before.end(),
                     [&](Node producer) { return follows_convolution(producer, depth + 1); });
}

// The runtime folds a change of layout into a convolution, and a swap of the last axis into a
// product of matrices.
bool is_folded_transpose(Node node) {
  const std::vector<int64_t> perm = attributes_of(node).perm;
  const Nodes after = consumers_of(node);
  if (perm == std::vector<int64_t>{0, 2, 3, 1} && follows_convolution(node)) return true;
  if (perm == std::vector<int64_t>{0, 3, 1, 2} &&
      std::any_of(after.begin(), after.end(), is_convolution)) {
    return true;
  }
  const bool keeps_last = !perm.empty() && perm.back() == std::ssize(perm) - 1;
  const bool keeps_batch = perm.size() < 3 || std::is_sorted(perm.begin(), perm.end() - 2);
  return !keeps_last && keeps_batch && count_of(after, {"MatMul", "Gemm"}) > 0;
}

// The runtime drops such a pair, and moves the quantized values. By now it has put a pair around
// each move that it can treat so.
bool is_between_quantized(Node node) {
  return count_of(producers_of(data_of(node)), {"DequantizeLinear"}) > 0 &&
         count_of(consumers_of(node), {"QuantizeLinear"}) > 0;
}

// A concatenation alone is a few calls of memcpy. It gains only where it saves its slices' copies.
bool joins_only_slices(Node node) {
  const Nodes before = producers_of(node.GetInputs());
  return before.size() == node.GetInputs().size() &&
         std::all_of(before.begin(), before.end(), [](Node slice) {
           return is_one_of(slice, {"Slice"}) && find_operator(slice) != nullptr &&
                  consumers_of(slice).size() == 1 && !result_of(slice).IsGraphOutput();
         });
}

std::optional<DType> dtype_of_value(Ort::ConstValueInfo value) {
  const Ort::ConstTypeInfo type = value.TypeInfo();
  if (type == nullptr || type.GetONNXType() != ONNX_TYPE_TENSOR) return std::nullopt;
  return dtype_of_code(type.GetTensorTypeAndShapeInfo().GetElementType());
}

bool can_take(Node node) {
  if (find_operator(node) == nullptr || !node.GetEpName().empty()) return false;
  if (!dtype_of_value(result_of(node))) return false;
  if (is_between_quantized(node)) return false;
  if (is_one_of(node, {"Transpose"})) return !is_folded_transpose(node);
  return !is_one_of(node, {"Concat"}) || joins_only_slices(node);
}

// With free sizes, a tensor counts as large unless it has the rank of a list of sizes.
bool is_large(Ort::ConstValueInfo value, int64_t min_bytes) {
  const auto info = value.TypeInfo().GetTensorTypeAndShapeInfo();
  if (!info.HasShape()) return true;
  const std::vector<int64_t> shape = info.GetShape();
  if (std::ssize(shape) > kMaxRank) return false;
  auto bytes = static_cast<double>(dtype_of_value(value).value_or(uint8).size);
  for (const int64_t size : shape) {
    if (size < 0) return shape.size() > 1 || min_bytes == 0;
    bytes *= static_cast<double>(size);
  }
  return bytes >= static_cast<double>(min_bytes);
}

class Grouping {
 public:
  Grouping(int64_t min_bytes, bool may_fuse) : min_bytes_(min_bytes), may_fuse_(may_fuse) {}

  // Must see each node before those that it reads from.
  void visit(Node node) {
    if (taken_.contains(node.GetId()) || !can_take(node)) return;
    if (!is_large(result_of(node), min_bytes_)) return;
    // A fused node whose result is unused would have no output to write.
    if (consumers_of(node).empty() && !result_of(node).IsGraphOutput()) return;
    Group group = grow_from(node);
    if (!may_fuse_ || !is_worth_fusing(group)) group = {node};
    if (group.size() == 1 && !find_operator(node)->is_kernel) return;
    if (changes_rounding(group)) return;
    for (const Node& member : group) taken_.insert(member.GetId());
    groups.push_back(std::move(group));
  }

  std::vector<Group> groups;

 private:
  static bool has(const Group& group, Node node) {
    return std::any_of(group.begin(), group.end(),
                       [&](Node member) { return member.GetId() == node.GetId(); });
  }

  // Whether only the group uses the node's result, and only as data.
  static bool serves_only(Node node, const Group& group) {
    const auto uses = result_of(node).GetConsumers();
    return !result_of(node).IsGraphOutput() &&
           std::all_of(uses.begin(), uses.end(), [&](const auto& use) {
             return has(group, use.node) && (use.index == 0 || find_operator(use.node)->takes_list);
           });
  }

  // A node that several members read is tried again with each of them.
  static Group grow_from(Node last) {
    Group group{last};
    for (size_t i = 0; i < group.size(); ++i) {
      for (const Node& producer : producers_of(data_of(group[i]))) {
        if (!has(group, producer) && can_take(producer) && serves_only(producer, group)) {
          group.push_back(producer);
        }
      }
    }
    return group;
  }

  // A Reshape beside a single move costs nothing, and the runtime looks for such pairs when it
  // fuses attention. It never looks for one on each side.
  static bool is_worth_fusing(const Group& group) {
    const int64_t reshapes = count_of(group, {"Reshape"});
    const int64_t copies = std::ssize(group) - reshapes;
    if (copies == count_of(group, {"Slice"})) return false;
    return copies > 1 ||
           (is_one_of(group.front(), {"Reshape"}) && is_one_of(group.back(), {"Reshape"}));
  }

  // After this choice, the runtime's InsertCastTransformer runs a float16 node in float32 if it has
  // no float16 kernel, or if none of its neighbours has. It then drops the casts between such
  // nodes, the model's own too. So a move of ours changes where its neighbours round, and whether
  // they do.
  static bool changes_rounding(const Group& group) {
    if (dtype_of_value(result_of(group[0])) != float16) return false;
    const auto reads_another_node = [&](Node member) {
      const Nodes before = producers_of(data_of(member));
      return !std::all_of(before.begin(), before.end(), [&](Node n) { return has(group, n); });
    };
    return !consumers_of(group[0]).empty() ||
           std::any_of(group.begin(), group.end(), reads_another_node);
  }

  int64_t min_bytes_;
  bool may_fuse_;
  std::set<size_t> taken_;
};

}  // namespace

std::vector<Group> find_groups(Ort::ConstGraph graph, int64_t min_bytes) {
  // The runtime numbers fused nodes from 0 in each branch and loop, and then their names clash.
  Grouping grouping(min_bytes, graph.GetParentNode() == nullptr);
  const Nodes nodes = graph.GetNodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) grouping.visit(*node);
  return std::move(grouping.groups);
}

}  // namespace restride::onnxruntime
