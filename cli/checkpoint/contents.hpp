// What a checkpoint's tensors hold: the bytes of an old one, or what lines make of other contents.
// A line's steps are listed once for all tensors of one dtype and shape, and are joined into a
// chain only to be written, so that a tensor costs little time and memory until then.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "io/file_mover.hpp"
#include "io/safetensors.hpp"
#include "overflow.hpp"
#include "transform.hpp"

namespace restride::cli {

struct Content;
using ContentList = std::vector<const Content*>;

// A line's steps on some contents. Any further inputs of the steps are the line's operands.
struct Move {
  const Chain* steps;
  const Transform* line;
  SmallVector<const Content*, 1> inputs;
  size_t number;  // It comes after those of its inputs.
};

// There is one for each tensor and line, so it only refers to what it shares with others.
struct Content {
  std::string_view dtype;  // The format's name for it.
  std::span<const int64_t> shape;
  int64_t bytes = 0;

  // A node of a move's steps,
  const Move* move = nullptr;
  int node = 0;
  const Fills* fills = nullptr;
  // or else an old tensor, and where the data of its file start.
  const io::CheckpointEntry* old = nullptr;
  const io::FilePlace* old_data = nullptr;

  int rank() const { return static_cast<int>(shape.size()); }
  bool is_one_number() const;
  // Refuses a dtype that is packed or unknown.
  Value add_as_input(Chain& chain) const;
};

class Contents {
 public:
  // Both must outlive this.
  const Content* add_old(const io::CheckpointEntry& entry, const io::FilePlace& data);

  size_t size() const { return contents_.size(); }

  // For steps that make a constant: float32 [0].
  static const Content* nothing();

  // Keeps steps for as long as the contents.
  const Chain& keep(Chain steps) { return chains_.emplace_back(std::move(steps)); }

  // One for each result of the steps, which may be one of the inputs.
  ContentList add_move(const Chain& steps, const Transform& line, const ContentList& inputs);

 private:
  std::deque<Content> contents_;
  std::deque<Move> moves_;
  std::deque<Chain> chains_;
  std::deque<Fills> fills_;
};

// The old tensors that a content is made of.
ContentList sources_of(const Content& content);

// Puts contents that have a move in common together, by their numbers, so that it is made once.
std::vector<std::vector<size_t>> group_by_moves(const ContentList& contents);

// One chain from the files to some contents.
class Composition {
 public:
  explicit Composition(const ContentList& results);

  const Chain& chain() const { return chain_; }
  const std::vector<io::StoredTensor>& inputs() const { return inputs_; }

  // For a message: the old tensor that is this input, if one is, and the line that converts it so.
  const io::CheckpointEntry* source(int input) const;
  const Transform* converting_line(int input, DType dtype) const;

 private:
  Value add_input(const Content* old, io::StoredTensor tensor);

  Chain chain_;
  std::vector<io::StoredTensor> inputs_;
  std::vector<const io::CheckpointEntry*> sources_;  // For each input.
  std::vector<const Transform*> lines_;              // For each node.
};

// Reads both, so they should be small.
bool are_equal(const Content& a, const Content& b);

}  // namespace restride::cli
