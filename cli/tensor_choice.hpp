// Which of a checkpoint's tensors a command changes.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/safetensors.hpp"

namespace restride::cli {

// The flags. Each part that is given narrows the choice.
struct TensorChoice {
  std::vector<std::string> globs;
  std::vector<std::string> excepted;
  Dims ranks;
  bool only_floats = false;

  // The first flag that was given, or nothing if this takes every tensor.
  std::string_view first_flag() const;
};

// A choice among the names of one checkpoint. A word that is one of them means only that tensor,
// even if it has characters that are special in a glob.
class ChosenTensors {
 public:
  using Names = std::set<std::string_view>;

  // Refuses a word that matches no name. The choice must outlive this.
  ChosenTensors(const TensorChoice& choice, const Names& names);

  bool picks(const io::CheckpointEntry& entry) const;
  // Whether --tensor gives this very name.
  bool is_named(const std::string& name) const { return wanted_.names.contains(name); }

 private:
  struct Words {
    Words(std::string_view flag, const std::vector<std::string>& words, const Names& all);
    bool match(const std::string& name) const;

    Names names;
    std::vector<const char*> globs;
  };

  const TensorChoice& choice_;
  Words wanted_;
  Words excepted_;
};

}  // namespace restride::cli
