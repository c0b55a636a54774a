// Takes each tensor of a checkpoint through the transforms that pick it.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "io/output_file.hpp"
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

  // A checkpoint's integers are often counters, indices, masks or packed weights, which a
  // conversion ruins.
  void note_converted_integers() const;

 private:
  // What one transform has done so far.
  struct Tally {
    int64_t picked = 0;
    int64_t converted_integers = 0;
    std::string first_integer;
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

  void check_globs(const Transform& transform) const;
  Move plan(const Shard& shard, const io::CheckpointEntry& old, std::vector<Tally>& tallies) const;
  Layout lay_out(const Shard& shard);

  const std::vector<Transform>& transforms_;
  const std::vector<Shard>& shards_;
  std::vector<Tally> tallies_;
  std::vector<Layout> layouts_;
  int64_t total_bytes_ = 0;
  int64_t added_elements_ = 0;
};

}  // namespace restride::cli
