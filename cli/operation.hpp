// An op of the table with its arguments, as a command line or a file of workloads gives them.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "array_file.hpp"
#include "ops/call.hpp"

namespace restride::cli {

// The parameters that a user gives. A sparse op's first, the shape, comes with its input instead.
std::span<const Parameter> own_parameters(const Op& op);

// Ops of the command alone, which add no steps.
extern const Op kRename;
extern const Op kDrop;

// Whether a parameter names the result's dtype, as that of quantize does. Such an op takes no
// Convert.
bool converts_by_itself(const Op& op);

class Operation {
 public:
  Operation() = default;
  explicit Operation(const Op& op) : op_(&op) {}

  const Op& op() const { return *op_; }
  bool is_sparse() const { return op_->takes == Takes::Indices; }
  // Whether it is a dequantize with no scale but those that a checkpoint holds.
  bool needs_own_scales() const { return op_->name == "dequantize" && word_of("scale").empty(); }

  // Refuses a word that is no value of the parameter's type. A list may be given in parts.
  void give(const Parameter& parameter, std::string word);
  // The last word that was given for the parameter of this name, if any.
  std::string_view word_of(std::string_view parameter) const;
  // Whether it must be given.
  bool needs(const Parameter& parameter) const;
  // The first such parameter that has no word, or null.
  const Parameter* missing() const;

  // The .npy files that arguments name, which are opened at the first call. The steps take them as
  // inputs after the first. Indices are no such input, but are read at once.
  const std::vector<FileArray>& operands() const { return files().operands; }
  const std::deque<io::InputFile>& open_files() const { return files().inputs; }
  std::vector<Argument> arguments() const;

  Plan plan_dense(Inputs<TensorSpec> inputs, const PlanOptions& options = {}) const;
  Plan plan_sparse(const TensorSpec& indices, const Dims& shape,
                   const PlanOptions& options = {}) const;
  // Adds the steps to the chain of the inputs. A sparse op's are those of the dense op that it
  // mirrors. The second takes an op with several results too.
  Value add_steps(Inputs<Value> inputs, const std::optional<Convert>& convert = {}) const;
  std::vector<Value> add_all_steps(Inputs<Value> inputs,
                                   const std::optional<Convert>& convert = {}) const;

 private:
  struct Files {
    std::deque<io::InputFile> inputs;
    std::vector<FileArray> operands;
    std::optional<Tensor> indices;
  };

  size_t place_of(const Parameter& parameter) const { return &parameter - op_->slots.data(); }
  const Files& files() const;

  const Op* op_ = nullptr;
  // Kept as text, since an Argument only refers to its text.
  std::array<std::vector<std::string>, kMaxParameters> words_;
  mutable std::shared_ptr<const Files> files_;
};

// An operation on inputs that are only described, for explain and bench.
struct Call {
  Operation operation;
  // One for each input, or for a sparse op the one that its indices refer to.
  std::vector<Dims> shapes;
  std::optional<DType> dtype = {};
  std::optional<int> copies = {};       // Makes the input a list with this many of each shape.
  std::optional<int64_t> entries = {};  // Of a sparse tensor.

  DType input_dtype() const { return dtype.value_or(operation.is_sparse() ? int64 : float32); }
  bool is_list() const;
  // The operation's operands come last.
  std::vector<TensorSpec> inputs(const Device& device = host()) const;
  Plan plan(const Device& device = host(), std::string_view kernel = {}) const;
};

}  // namespace restride::cli
