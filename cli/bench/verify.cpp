#include "bench/verify.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "base/check.hpp"

namespace restride::cli {
namespace {

using Group = std::vector<std::string>;  // The names that share one axis of a tensor.
using Side = std::vector<Group>;

struct Definition {
  Side left;
  Side right;
  std::map<std::string, int64_t> sizes;
};

std::vector<std::string> words_of(std::string_view side) {
  std::vector<std::string> words;
  while (!side.empty()) {
    const size_t length =
        std::max<size_t>(1, std::min(side.find_first_of("() \t\r\n\v\f"), side.size()));
    if (static_cast<unsigned char>(side[0]) > ' ') words.emplace_back(side.substr(0, length));
    side.remove_prefix(length);
  }
  return words;
}

Side read_side(std::string_view side, int64_t ellipsis_rank) {
  Side groups;
  bool in_group = false;
  const auto add = [&](const std::string& name) {
    if (!in_group) groups.emplace_back();
    if (name != "1") groups.back().push_back(name);
  };
  for (const std::string& word : words_of(side)) {
    if (word == "(" || word == ")") {
      in_group = word == "(";
      if (in_group) groups.emplace_back();
    } else if (word == "..." || word == "\u2026") {
      for (int64_t i = 0; i < ellipsis_rank; ++i) add(text("...{}", i));
    } else {
      add(word);
    }
  }
  return groups;
}

Definition define_rearrange(const Operation& operation, int rank) {
  const std::string_view pattern = operation.pattern;
  const std::string_view left = pattern.substr(0, pattern.find("->"));
  const int64_t ellipsis_rank = rank - std::ssize(read_side(left, 0));
  Definition definition = {read_side(left, ellipsis_rank),
                           read_side(pattern.substr(left.size() + 2), ellipsis_rank),
                           {}};
  for (const AxisSize& axis : operation.sizes) definition.sizes[axis.name] = axis.size;
  return definition;
}

// In NCHW and CRD: N (C h w) H W -> N C (H h) (W w).
Definition define_depth_op(const Operation& operation) {
  const std::string_view layout = to_string(operation.layout.value());
  Definition definition;
  Group block;
  for (const char letter : layout) {
    definition.left.push_back({{letter}});
    definition.right.push_back({{letter}});
    if (letter == 'N' || letter == 'C') continue;
    const std::string name = text("block {}", letter);
    definition.sizes[name] = operation.block[operation.block.size() == 1 ? 0 : std::ssize(block)];
    definition.right.back().push_back(name);
    block.push_back(name);
  }
  Group& channels = definition.left[layout.find('C')];
  channels.insert(operation.order == Order::DCR ? channels.begin() : channels.end(), block.begin(),
                  block.end());
  if (operation.kind == Operation::Kind::SpaceToDepth) std::swap(definition.left, definition.right);
  return definition;
}

// Elements are hashed and compared as one or more words of up to 8 bytes.
int64_t word_bytes(DType dtype) { return std::gcd(dtype.size, int64_t{8}); }

template <class Work>
void with_word_type(DType dtype, const Work& work) {
  const int64_t bytes = word_bytes(dtype);
  if (bytes == 1) work(uint8_t{});
  if (bytes == 2) work(uint16_t{});
  if (bytes == 4) work(uint32_t{});
  if (bytes == 8) work(uint64_t{});
}

template <class Word>
Word hash(int64_t position) {
  const uint64_t mixed = static_cast<uint64_t>(position + 1) * 0x9e3779b97f4a7c15;
  return static_cast<Word>((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> (64 - 8 * sizeof(Word)));
}

// One loop over the output, and how many words each of its steps moves on in the input.
struct Step {
  int64_t count = 1;
  int64_t stride = 0;
};

struct Expected {
  Dims shape;
  std::vector<Step> steps = {{}, {}};  // At least two.
};

Expected expect(Definition definition, const Dims& input_shape, int64_t element_words) {
  std::map<std::string, Step> steps;
  int64_t stride = element_words;
  for (int axis = input_shape.size() - 1; axis >= 0; --axis) {
    const Group& group = definition.left.at(axis);
    int64_t unknown = input_shape[axis];
    for (const std::string& name : group) {
      if (definition.sizes.contains(name)) unknown /= definition.sizes[name];
    }
    for (auto name = group.rbegin(); name != group.rend(); ++name) {
      steps[*name] = {definition.sizes.emplace(*name, unknown).first->second, stride};
      stride *= steps[*name].count;
    }
  }
  Expected expected;
  for (const Group& group : definition.right) {
    int64_t size = 1;
    for (const std::string& name : group) size *= expected.steps.emplace_back(steps.at(name)).count;
    expected.shape.push_back(size);
  }
  if (element_words > 1) expected.steps.push_back({element_words, 1});
  return expected;
}

// Moves `next` over the words that are right. Returns whether all were.
template <class Word>
bool compare(const Step* step, const Step* last, int64_t position, const char*& next) {
  if (step + 1 != last) {
    for (int64_t i = 0; i < step->count; ++i) {
      if (!compare<Word>(step + 1, last, position + i * step->stride, next)) return false;
    }
    return true;
  }
  for (int64_t i = 0; i < step->count; ++i) {
    for (int64_t j = 0; j < last->count; ++j, next += sizeof(Word)) {
      const Word word = hash<Word>(position + i * step->stride + j * last->stride);
      if (std::memcmp(next, &word, sizeof(Word)) != 0) return false;
    }
  }
  return true;
}

}  // namespace

void fill_with_hashes(const Tensor& x) {
  char* const bytes = static_cast<char*>(x.data());
  with_word_type(x.dtype(), [&]<class Word>(Word word) {
    const int64_t count = x.spec().byte_count() / word_bytes(x.dtype());
    for (int64_t i = 0; i < count; ++i) {
      word = hash<Word>(i);
      std::memcpy(bytes + i * sizeof(Word), &word, sizeof(Word));
    }
  });
}

void verify_result(const Operation& operation, const Dims& input_shape, const Tensor& result) {
  const DType dtype = result.dtype();
  const Expected expected = expect(operation.kind == Operation::Kind::Rearrange
                                       ? define_rearrange(operation, input_shape.size())
                                       : define_depth_op(operation),
                                   input_shape, dtype.size / word_bytes(dtype));
  if (result.shape() != expected.shape) {
    fail("the result is wrong: its shape is {}, not {}", result.shape(), expected.shape);
  }
  const char* const first = static_cast<const char*>(result.data<const void>());
  const char* next = first;
  with_word_type(dtype, [&]<class Word>(Word /*type*/) {
    if (!compare<Word>(&expected.steps.front(), &expected.steps.back(), 0, next)) {
      fail("the result is wrong at element {} of {}", (next - first) / dtype.size, result.shape());
    }
  });
}

}  // namespace restride::cli
