// The passes that make some of a chain's values, prepared for a device.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/passes.hpp"
#include "runtime/prepared_pass.hpp"

namespace restride {

// The device of the inputs whose elements go into these values. Refuses more than one.
const Device& device_of(const Chain& chain, const NodeIds& results,
                        std::span<const TensorSpec> inputs);

// Checks the indices of a take, and makes each its place on the axis, or -1 for the fill.
void to_table_entries(std::span<int64_t> indices, int64_t axis_size, bool has_fill);

class Program {
 public:
  Program(const Chain& chain, const NodeIds& results, std::span<const TensorSpec> inputs,
          std::span<const TensorSpec> outputs, std::string_view kernel, PastLimit past_limit);

  // Writes nothing to the outputs if an index is out of range.
  void run(std::span<const Address> inputs, std::span<const Address> outputs,
           const RunOptions& options) const;

  std::vector<std::string_view> kernels() const;
  std::string explain(size_t input_count) const;
  Alternatives alternatives() const { return stages_.back().prepared->alternatives(); }
  int64_t footprint() const;
  bool has_temporaries() const { return stages_.size() > 1 || !index_lists_.empty(); }

 private:
  struct Stage {
    Pass outline;  // Without its copies.
    std::unique_ptr<PreparedPass> prepared;
  };

  // The indices of one take.
  struct IndexList {
    int64_t count;
    int64_t axis_size;
    bool has_fill;
    std::vector<int64_t> constants;
    std::unique_ptr<Program> program;  // Writes them as `dtype`, if they are no constants.
    DType dtype = int64;

    void fill(std::span<const Address> inputs, int64_t* entries, const RunOptions& options) const;
  };

  // Whether the indices go from the inputs to the device's table without leaving it.
  bool stays_on_device(const IndexList& list) const;
  void fill_on_device(const IndexList& list, std::span<const Address> inputs, Address entries,
                      const RunOptions& options) const;
  void run_passes(const PassArgs& args, const RunOptions& options) const;

  const Device* device_;
  bool has_registered_kernels_;  // They get their indices from the host.
  std::vector<IndexList> index_lists_;
  SmallVector<Stage, 1> stages_;
};

}  // namespace restride
