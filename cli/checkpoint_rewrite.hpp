// Takes each tensor of a checkpoint through the transforms that pick it.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/quantization.hpp"
#include "io/safetensors.hpp"
#include "transform.hpp"

namespace restride::cli {

// One .safetensors file. It is the whole checkpoint unless there is an index.
struct Shard {
  explicit Shard(io::InputFile& input);

  io::InputFile* file;
  io::Checkpoint content;
};

// "up.weight F32 [12, 4, 3, 3]", with nothing in it that could steer a terminal.
std::string describe_entry(const io::CheckpointEntry& entry);

// Plans are made once to lay out the headers and again to run, so that memory does not grow with
// them.
class CheckpointRewrite {
 public:
  // Checks everything. Both arguments must outlive it.
  CheckpointRewrite(const std::vector<Transform>& transforms, const std::vector<Shard>& shards);

  int64_t total_bytes() const { return total_bytes_; }
  int64_t added_elements() const { return added_elements_; }

  // Each tensor's old and new dtype and shape.
  void print_changes() const;

  // Fills the files, one for each shard, but does not commit them.
  void write(std::deque<io::OutputFile>& outputs) const;

 private:
  // What one transform has done so far.
  struct Tally {
    int64_t picked = 0;
    int64_t spared_integers = 0;
  };

  struct Move {
    io::CheckpointEntry entry;  // Its bytes start at 0.
    std::vector<Pass> passes;
  };

  struct Layout {
    std::vector<io::CheckpointEntry> entries;
    std::vector<const io::CheckpointEntry*> old_entries;  // In the same order.
    int64_t data_bytes = 0;
  };

  static void check_tally(const Transform& transform, const Tally& tally);
  void find_quantized_weights();
  const io::QuantizedWeight* quantized_of(const io::CheckpointEntry& old) const;
  std::string describe_tensor(const io::CheckpointEntry& old, const Transform& transform) const;
  Value add_step(Value x, const io::CheckpointEntry& old, size_t step, Tally& tally) const;
  Move plan(const Shard& shard, const io::CheckpointEntry& old, std::vector<Tally>& tallies) const;
  Layout lay_out(const Shard& shard);

  const std::vector<Transform>& transforms_;
  const std::vector<Shard>& shards_;
  std::vector<ChosenTensors> chosen_;  // One for each transform, as the tallies.
  std::vector<Tally> tallies_;
  std::vector<io::QuantizedWeight> quantized_;
  std::map<const io::CheckpointEntry*, size_t> quantized_of_;  // For weights, scales and the like.
  std::vector<Layout> layouts_;
  int64_t total_bytes_ = 0;
  int64_t added_elements_ = 0;
};

}  // namespace restride::cli
