#include "checkpoint/contents.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "runtime/program.hpp"

namespace restride::cli {
namespace {

// The moves that lead to these contents, each after those of its inputs.
std::vector<const Move*> moves_of(ContentList waiting) {
  std::map<size_t, const Move*> found;
  while (!waiting.empty()) {
    const Move* const move = waiting.back()->move;
    waiting.pop_back();
    if (move == nullptr || !found.emplace(move->number, move).second) continue;
    waiting.insert(waiting.end(), move->inputs.begin(), move->inputs.end());
  }
  std::vector<const Move*> moves;
  moves.reserve(found.size());
  for (const auto& [number, move] : found) moves.push_back(move);
  return moves;
}

io::FilePlace place_of(const Content& content) {
  return content.old != nullptr ? content.old_data->moved_on(content.old->begin) : io::FilePlace();
}

std::string bytes_in(const Content& content) {
  const Composition composition({&content});
  std::deque<std::string> buffers;
  std::vector<Address> inputs;
  std::vector<TensorSpec> specs;
  for (const auto& [spec, place] : composition.inputs()) {
    std::string& buffer = buffers.emplace_back(spec.byte_count(), '\0');
    io::Descriptor holder;
    place.opened(holder).read(0, buffer);
    inputs.push_back({buffer.data(), 0});
    specs.push_back(spec);
  }
  if (content.move == nullptr || content.bytes == 0) return buffers[0].substr(0, content.bytes);
  const Chain& chain = composition.chain();
  const TensorSpec spec(chain.nodes()[chain.result()].dtype, content.shape);
  std::string bytes(content.bytes, '\0');
  Program(chain, chain.results(), specs, {&spec, 1}, "", PastLimit::AddPass)
      .run(inputs, std::array{Address{bytes.data(), 0}}, {});
  return bytes;
}

}  // namespace

bool Content::is_one_number() const { return std::count(shape.begin(), shape.end(), 1) == rank(); }

Value Content::add_as_input(Chain& chain) const {
  return chain.add_input(io::parse_safetensors_dtype(dtype), shape);
}

const Content* Contents::add_old(const io::CheckpointEntry& entry, const io::FilePlace& data) {
  return &contents_.emplace_back(Content{.dtype = entry.dtype,
                                         .shape = entry.shape,
                                         .bytes = entry.end - entry.begin,
                                         .old = &entry,
                                         .old_data = &data});
}

const Content* Contents::nothing() {
  static constexpr std::array<int64_t, 1> kShape = {0};
  static constexpr Content kNothing{"F32", kShape};
  return &kNothing;
}

ContentList Contents::add_move(const Chain& steps, const Transform& line,
                               const ContentList& inputs) {
  std::vector<Fills> fills;
  for (const Content* input : inputs) fills.push_back(input->fills ? *input->fills : Fills());
  fills = check_fills_overflow(steps, Saturates::Scaled, fills);
  const Move* move = nullptr;
  ContentList results;
  for (const int id : steps.results()) {
    const Node& node = steps.nodes()[id];
    const auto* input = std::get_if<step::Input>(&node.step);
    if (input && input->index < std::ssize(inputs)) {
      results.push_back(inputs[input->index]);
      continue;
    }
    if (move == nullptr) move = &moves_.emplace_back(Move{&steps, &line, inputs, moves_.size()});
    const Fills& own = fills[results.size()];
    results.push_back(
        &contents_.emplace_back(Content{io::safetensors_dtype(node.dtype),
                                        {node.shape.begin(), node.shape.end()},
                                        TensorSpec(node.dtype, node.shape).byte_count(),
                                        move,
                                        id,
                                        own.empty() ? nullptr : &fills_.emplace_back(own)}));
  }
  return results;
}

ContentList sources_of(const Content& content) {
  if (content.move == nullptr) return {&content};
  ContentList sources;
  std::set<const void*> seen;
  for (ContentList waiting = {&content}; !waiting.empty();) {
    const Content* const next = waiting.back();
    waiting.pop_back();
    if (next->move == nullptr) {
      if (next->old != nullptr && seen.insert(next).second) sources.push_back(next);
    } else if (seen.insert(next->move).second) {
      std::reverse_copy(next->move->inputs.begin(), next->move->inputs.end(),
                        std::back_inserter(waiting));
    }
  }
  return sources;
}

std::vector<std::vector<size_t>> group_by_moves(const ContentList& contents) {
  // Each content leads to an earlier one of its group, or to itself.
  std::vector<size_t> earlier(contents.size());
  const auto first_of = [&](size_t i) {
    while (earlier[i] != i) i = earlier[i] = earlier[earlier[i]];
    return i;
  };
  std::unordered_map<const Move*, size_t> first_user;
  for (size_t i = 0; i < contents.size(); ++i) {
    earlier[i] = i;
    for (ContentList waiting = {contents[i]}; !waiting.empty();) {
      const Move* const move = waiting.back()->move;
      waiting.pop_back();
      if (move == nullptr) continue;
      const auto [user, is_new] = first_user.emplace(move, i);
      if (is_new) waiting.insert(waiting.end(), move->inputs.begin(), move->inputs.end());
      const auto [low, high] = std::minmax({first_of(user->second), first_of(i)});
      earlier[high] = low;
    }
  }
  std::vector<std::vector<size_t>> groups(contents.size());
  for (size_t i = 0; i < contents.size(); ++i) groups[first_of(i)].push_back(i);
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

Composition::Composition(const ContentList& results) {
  if (const Content& only = *results[0]; only.move == nullptr) {
    chain_.set_result(add_input(&only, {{uint8, {only.bytes}}, place_of(only)}));  // Of any dtype.
    return;
  }
  std::map<const Move*, std::vector<int>> ids;  // Of the nodes of each move's steps.
  std::map<const Content*, int> old_ids;
  const auto id_of = [&](const Content* content) {
    if (content->move != nullptr) return ids.at(content->move)[content->node];
    const auto [old, is_new] = old_ids.emplace(content, 0);
    if (!is_new) return old->second;
    const TensorSpec spec(io::parse_safetensors_dtype(content->dtype), content->shape);
    return old->second = add_input(content, {spec, place_of(*content)}).id();
  };
  for (const Move* move : moves_of(results)) {
    std::vector<int>& own = ids[move];
    for (Node node : move->steps->nodes()) {
      if (const auto* input = std::get_if<step::Input>(&node.step)) {
        const auto operand = input->index - std::ssize(move->inputs);
        own.push_back(
            operand < 0
                ? id_of(move->inputs[input->index])
                : add_input(nullptr, move->line->operation.operands()[operand].tensor).id());
        continue;
      }
      for (int& operand : node.operands) operand = own[operand];
      own.push_back(
          chain_.add(std::move(node.step), node.operands, node.dtype, std::move(node.shape)).id());
      lines_.push_back(move->line);
    }
  }
  std::vector<Value> values;
  for (const Content* result : results) values.emplace_back(chain_, id_of(result));
  chain_.set_results(values);
}

Value Composition::add_input(const Content* old, io::StoredTensor tensor) {
  const TensorSpec& spec = inputs_.emplace_back(std::move(tensor)).spec;
  sources_.push_back(old != nullptr ? old->old : nullptr);
  lines_.push_back(nullptr);
  return chain_.add_input(spec.dtype(), spec.shape());
}

const io::CheckpointEntry* Composition::source(int input) const {
  return input < std::ssize(sources_) ? sources_[input] : nullptr;
}

const Transform* Composition::converting_line(int input, DType dtype) const {
  std::vector<bool> is_reached;
  for (const Node& node : chain_.nodes()) {
    const auto* start = std::get_if<step::Input>(&node.step);
    const bool reached = start ? start->index == input || source(input) == nullptr
                               : std::any_of(node.operands.begin(), node.operands.end(),
                                             [&](int id) { return is_reached[id]; });
    if (reached && node.dtype == dtype && std::holds_alternative<step::Convert>(node.step)) {
      return lines_[is_reached.size()];
    }
    is_reached.push_back(reached);
  }
  return nullptr;
}

bool are_equal(const Content& a, const Content& b) {
  return &a == &b || (a.dtype == b.dtype && a.bytes == b.bytes && bytes_in(a) == bytes_in(b));
}

}  // namespace restride::cli
