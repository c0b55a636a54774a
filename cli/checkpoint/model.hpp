// A checkpoint's tensors by their names, as the lines so far have left them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/contents.hpp"

namespace restride::cli {

enum class Role {
  Plain,
  Weight,         // Quantised, in a way that is understood.
  ForeignWeight,  // Quantised in another way, or packed.
  // A weight's companions:
  Scale,
  ZeroPoint,
  Activation,  // A scale or a zero point for the numbers that the weight meets.
  Foreign,
};

// For each axis of a weight, how many indices share one number of a companion.
using Block = std::vector<int64_t>;
inline constexpr int64_t kWholeAxis = INT64_MAX;
inline constexpr int64_t kUnknownSize = 0;

struct NamedTensor {
  std::string name;
  const Content* content;
  // Where it goes: to the shard and the place of the first old tensor that it is made of.
  size_t shard;
  size_t place;
  size_t part = 0;  // Orders those of one place.

  Role role = Role::Plain;
  std::string_view kind = {};                 // A foreign weight's, for messages.
  std::vector<NamedTensor*> companions = {};  // A weight's, with its scale first.
  NamedTensor* weight = nullptr;              // A companion's.
  Block block = {};

  // "tensor 'w', which is quantised with the scale 'w_scale'"
  std::string describe() const;
};

class Model {
 public:
  using Tensors = std::map<std::string_view, std::unique_ptr<NamedTensor>>;

  const Tensors& tensors() const { return tensors_; }

  // Refuses a name that is taken, or that no file can hold.
  NamedTensor& add(std::unique_ptr<NamedTensor> tensor);
  // Only then may its name change.
  std::unique_ptr<NamedTensor> take_out(const NamedTensor& tensor);

  // These two give the tensors in the order of their names.
  std::vector<NamedTensor*> starting_with(std::string_view prefix) const;
  // A word that is a tensor's name means only that one, even if it has characters that are special
  // in a glob. Refuses a word that matches nothing, unless the line is optional.
  std::vector<NamedTensor*> chosen_by(const Transform& line) const;

 private:
  std::vector<NamedTensor*> matching(const std::string& word) const;

  Tensors tensors_;
};

}  // namespace restride::cli
