// The op table. Every interface finds its ops here, and reads their arguments by their types, so
// that none has code for any single op.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "geometry/pattern.hpp"
#include "restride/layout.hpp"
#include "restride/plan.hpp"
#include "steps/chain.hpp"

namespace restride {

// What a parameter takes, and which alternative of Argument holds that.
enum class Type {
  Integer,       // Size
  Integers,      // Shape
  OneOrMore,     // Shape, which an interface also takes as a bare integer.
  Name,          // std::string_view: a layout, an order or a mode.
  Pattern,       // std::string_view
  AxisSizes,     // NamedSizes
  BlockMargins,  // MarginList: none, or a pair for each number of the parameter before it.
  AxisMargins,   // MarginList: a pair for each axis of the input.
  Element,       // Scalar
  Block,         // Shape, where a bare integer could mean several things, and so is refused.
  Tensor,        // TensorArgument
};

// One of the call's inputs, which follow the first in the order of their parameters. Or else a
// number, or a tensor whose values become a part of the chain.
struct TensorArgument {
  int input = -1;
  double number = 0;
  const Tensor* constant = nullptr;
};

// std::monostate is an argument that was left out. Text must outlive the call.
using Argument = std::variant<std::monostate, Size, Shape, std::string_view, NamedSizes, MarginList,
                              Scalar, TensorArgument>;
using Arguments = std::span<const Argument>;

struct Parameter {
  std::string_view name;
  Type type = Type::Integer;
  std::string_view help = {};
  // Only a parameter with one may be left out. An empty one means "none": the op gets an empty
  // optional, an empty list or zero.
  std::optional<std::string_view> default_text = {};
  // For a Name: refuses a word that the op would refuse, for an interface that has no tensor yet.
  void (*check_name)(std::string_view word) = nullptr;
  // For a Block that is not one of spatial axes: why a bare integer, {0}, is refused.
  std::string_view if_bare = {};
};

enum class Takes {
  One,
  List,       // A Convert applies to the result.
  OneOrList,  // A list is stacked first, and a Convert applies to that.
  Indices,    // A sparse tensor's.
};

// What the caller may rely on. Every interpreter of the steps keeps it.
enum class Promise {
  View,
  ReadOnlyView,
  ViewOrCopy,            // A view if some strides can show the result.
  ContiguousViewOrCopy,  // A view only if that is C-contiguous.
  Copy,                  // Fresh C-contiguous memory, or `out`.
};

inline constexpr int kMaxParameters = 4;

struct Op {
  std::string_view name;
  std::string_view summary;
  std::array<Parameter, kMaxParameters> slots;  // Those past the last parameter have no name.
  // How a message repeats the call after "NAME of SHAPE". {0} is the first argument.
  std::string_view call;
  Takes takes = Takes::One;
  Promise promise = Promise::Copy;
  // A dense op checks its arguments and adds its steps to the inputs' chain.
  Value (*steps)(Values inputs, Arguments arguments) = nullptr;
  // The same, for one that gives a list of views.
  std::vector<Value> (*list_steps)(Values inputs, Arguments arguments) = nullptr;
  // A sparse op plans the rewriting of its indices.
  Plan (*plan_indices)(const TensorSpec& indices, Arguments arguments,
                       const PlanOptions&) = nullptr;

  std::span<const Parameter> parameters() const;
  // Whether it takes `out` and `convert`, and whether it takes `copy`.
  bool may_copy() const { return promise != Promise::View && promise != Promise::ReadOnlyView; }
  bool may_view() const { return promise != Promise::Copy; }
};

using Ops = std::span<const Op* const>;

// Each file of ops lists its own.
Ops depth_space_ops();
Ops padding_ops();
Ops reshaping_ops();
Ops joining_ops();
Ops view_ops();
Ops sparse_ops();
Ops splitting_ops();
Ops take_ops();
Ops quantizing_ops();

std::vector<const Op*> all_ops();
const Op& find_op(std::string_view name);

// What the op gets for a parameter that was left out. Refuses one that has no default.
Argument default_argument(const Parameter& parameter);

// For an interface that was given a bare integer as a Block.
[[noreturn]] void refuse_bare_block(const Parameter& parameter, int64_t size);

// "depth_to_space of [1, 7, 4, 4] (NCHW), block 2", given "[1, 7, 4, 4]".
std::string describe_call(const Op& op, std::string_view inputs, Arguments arguments);

}  // namespace restride
