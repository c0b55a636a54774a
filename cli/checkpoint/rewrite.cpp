#include "checkpoint/rewrite.hpp"

#include <algorithm>
#include <unordered_set>

#include "checkpoint/groups.hpp"
#include "checkpoint/line_steps.hpp"

namespace restride::cli {
namespace {

using Owned = std::unique_ptr<NamedTensor>;

constexpr size_t kMaxNewTensors = 1'000'000;
constexpr std::string_view kLeaveOut = "leave out the weight and its scales with --except";

[[noreturn]] void refuse_foreign(const NamedTensor& tensor) {
  fail("its quantisation is {}, so it can only be renamed, dropped and sharded anew; {}",
       (tensor.weight != nullptr ? *tensor.weight : tensor).kind, kLeaveOut);
}

bool is_foreign(const NamedTensor& tensor) {
  return tensor.role == Role::ForeignWeight || tensor.role == Role::Foreign;
}

// The core's messages count a join's inputs from 0.
std::string describe(const Group& group) {
  const auto input = [&](size_t i) {
    return text("{} (input {})", quote(group.members[i]->name), i);
  };
  const size_t count = group.members.size();
  std::string words = group.members[0]->describe();
  if (count > 1) words += ", joined with " + input(1);
  if (count > 2) words += " to " + input(count - 1);
  return words;
}

// Runs one line. The method for each kind returns whether it found anything to do.
class LineRunner {
 public:
  LineRunner(const Transform& line, const Quantization& quantization, Contents& contents,
             Model& model, Dropped& dropped)
      : line_(line),
        quantization_(quantization),
        steps_(line, contents, quantization),
        model_(model),
        dropped_(dropped) {}

  void run() {
    const Op& op = line_.operation.op();
    if (line_.operation.needs_own_scales()) {
      return require(dequantize(), "there is no quantised weight among the tensors that it picks");
    }
    if (line_.goes_by_name()) {
      return require(&op == &kRename ? rename() : regroup(),
                     text("--from {} matches no tensor", quote(line_.from[0].text())));
    }
    const bool has_found = &op == &kDrop ? drop() : change_each();
    require(has_found || line_.choice.first_flag().empty(),
            "the choice of tensors matches no tensor");
  }

 private:
  // A line that does nothing is a mistake.
  void require(bool has_found, std::string_view otherwise) const {
    if (!has_found && !line_.is_optional) fail("{}; `restride info FILE` lists them", otherwise);
  }

  template <class Work>
  void in_tensor(const NamedTensor& tensor, const Work& work) const {
    const bool picks_all = line_.from.empty() && line_.choice.first_flag().empty();
    const char* const hint =
        picks_all && tensor.role == Role::Plain ? " (--tensor picks some)" : "";
    in_call([&] { return tensor.describe() + hint; }, work);
  }

  // A companion that the pattern matches takes the name that it is given.
  bool rename() {
    std::map<NamedTensor*, std::string> names;
    std::vector<NamedTensor*> in_order;
    for (const auto& [members, fields] : find_matches(line_, model_)) {
      const auto [named, is_new] = names.insert_or_assign(members[0], line_.into[0].fill(fields));
      if (is_new) in_order.push_back(members[0]);
      for (NamedTensor* companion : members[0]->companions) {
        if (names.emplace(companion, name_beside(*companion, named->second)).second)
          in_order.push_back(companion);
      }
    }
    std::vector<Owned> renamed;
    renamed.reserve(in_order.size());
    for (NamedTensor* tensor : in_order) renamed.push_back(model_.take_out(*tensor));
    for (Owned& tensor : renamed) {
      const std::string old = std::exchange(tensor->name, std::move(names[tensor.get()]));
      in_call([&] { return "tensor " + quote(old); }, [&] { model_.add(std::move(tensor)); });
    }
    return !renamed.empty();
  }

  bool drop() {
    std::vector<NamedTensor*> chosen = model_.chosen_by(line_);
    const std::unordered_set<NamedTensor*> all(chosen.begin(), chosen.end());
    std::erase_if(chosen, [&](const NamedTensor* tensor) { return all.contains(tensor->weight); });
    for (NamedTensor* tensor : chosen) {
      if (tensor->weight != nullptr) {
        if (tensor->role != Role::Activation)
          fail("{}: it can be dropped only with its weight", tensor->describe());
        std::erase(tensor->weight->companions, tensor);
      }
      for (const NamedTensor* companion : tensor->companions) drop(*companion);
      drop(*tensor);
    }
    return !chosen.empty();
  }

  void drop(const NamedTensor& tensor) {
    dropped_.emplace_back(tensor.name, tensor.content);
    model_.take_out(tensor);
  }

  bool dequantize() {
    std::vector<NamedTensor*> weights = model_.chosen_by(line_);
    std::erase_if(weights, [](const NamedTensor* tensor) {
      return tensor->role == Role::Plain || tensor->weight != nullptr;
    });
    for (NamedTensor* weight : weights) {
      in_tensor(*weight, [&] {
        if (is_foreign(*weight)) refuse_foreign(*weight);
        weight->content = steps_.dequantized(*weight);
      });
      weight->role = Role::Plain;
      for (const NamedTensor* companion : std::exchange(weight->companions, {})) {
        companion->role == Role::Activation ? drop(*companion) : void(model_.take_out(*companion));
      }
    }
    return !weights.empty();
  }

  // An op of one tensor, which keeps its name.
  bool change_each() {
    const std::vector<NamedTensor*> chosen = model_.chosen_by(line_);
    // This much suits packed tensors too.
    const bool only_copies =
        line_.operation.op().name == "copy" && !line_.convert && line_.flipped_axes.empty();
    if (only_copies) return !chosen.empty();
    std::unordered_set<const NamedTensor*> weights;
    for (const NamedTensor* tensor : chosen) {
      if (tensor->role == Role::Weight) weights.insert(tensor);
    }
    for (NamedTensor* tensor : chosen) {
      in_tensor(*tensor, [&] {
        const bool converts = should_convert(*tensor);
        if (!weights.contains(tensor->weight)) change(*tensor, converts);
      });
    }
    if (!chosen.empty() && spared_ == chosen.size() && !line_.is_optional) {
      fail(
          "--dtype would convert nothing: integers and bools become floats only if --tensor gives "
          "their exact names");
    }
    return !chosen.empty();
  }

  // A checkpoint's integers are often counters, indices, masks or packed weights, which a
  // conversion ruins.
  bool should_convert(const NamedTensor& tensor) {
    const DType dtype = io::parse_safetensors_dtype(tensor.content->dtype);
    if (!line_.converts(dtype)) return false;
    const bool is_unnamed_integer = is_integer(dtype) && !is_named(tensor);
    if (is_unnamed_integer && line_.convert && !is_integer(line_.convert->dtype)) {
      ++spared_;
      return false;
    }
    if (is_foreign(tensor)) refuse_foreign(tensor);
    if (tensor.role != Role::Plain)
      fail("converting it would change the model; dequantize it first, or {}", kLeaveOut);
    if (is_unnamed_integer && line_.choice.globs.empty() && line_.from.empty()) {
      fail("it holds integers or bools; pick it with --tensor, or leave it out with --floats");
    }
    return true;
  }

  bool is_named(const NamedTensor& tensor) const {
    const std::vector<std::string>& words = line_.choice.globs;
    return std::find(words.begin(), words.end(), tensor.name) != words.end() ||
           (!line_.from.empty() && line_.from[0].field_names().empty());
  }

  void change(NamedTensor& tensor, bool converts) {
    const Chain& steps = steps_.steps_for({&tensor}, converts);
    const ContentList result = steps_.apply(steps, {&tensor});
    if (result[0] == tensor.content) return;
    if (is_foreign(tensor)) refuse_foreign(tensor);
    if (tensor.weight != nullptr)
      fail("moving it would part it from its weight; pick the weight, which it follows");
    tensor.content = result[0];
    for (NamedTensor* companion : tensor.companions) {
      std::tie(companion->content, companion->block) = steps_.follow(steps, result, {companion})[0];
    }
    if (line_.operation.op().name == "quantize") add_given_scales(tensor);
  }

  void add_given_scales(NamedTensor& weight) {
    weight.role = Role::Weight;
    for (const Content* content : steps_.given_scales()) {
      const bool is_scale = weight.companions.empty();
      Owned companion =
          made_of(weight, weight.name + (is_scale ? "_scale" : "_zero_point"), content);
      companion->role = is_scale ? Role::Scale : Role::ZeroPoint;
      companion->block = quantization_.block_of(*weight.content, *content)
                             .value_or(Block(weight.content->rank(), kUnknownSize));
      (companion->weight = &weight)->companions.push_back(companion.get());
      model_.add(std::move(companion));
    }
  }

  // A line that cuts or joins. All the old names are free for its results.
  bool regroup() {
    const std::vector<Group> groups = find_groups(line_, model_);
    std::vector<std::vector<Owned>> results;
    std::unordered_set<const NamedTensor*> used;
    for (const Group& group : groups) {
      in_call([&] { return describe(group); }, [&] { results.push_back(results_of(group)); });
      for (const NamedTensor* member : group.members) {
        used.insert(member);
        used.insert(member->companions.begin(), member->companions.end());
      }
    }
    std::vector<Owned> old;
    old.reserve(used.size());
    for (const NamedTensor* tensor : used) old.push_back(model_.take_out(*tensor));
    for (size_t i = 0; i < groups.size(); ++i) {
      for (Owned& tensor : results[i])
        in_tensor(*groups[i].members[0], [&] { model_.add(std::move(tensor)); });
    }
    return !groups.empty();
  }

  std::vector<Owned> results_of(const Group& group) {
    const TensorList members(group.members.begin(), group.members.end());
    bool converts = false;
    for (const NamedTensor* member : members) {
      if (is_foreign(*member)) refuse_foreign(*member);
      if (member->role != members[0]->role)
        fail("of it and {}, only one is quantised", quote(member->name));
      converts = should_convert(*member);
    }
    const Chain& steps = steps_.steps_for(members, converts);
    const ContentList contents = steps_.apply(steps, members);
    const std::vector<std::string> names =
        names_of_results(line_.into, group.fields, contents.size());
    std::vector<Owned> results;
    for (size_t i = 0; i < names.size(); ++i)
      results.push_back(made_of(*members[0], names[i], contents[i]));
    for (const TensorList& companions : like_companions(members)) {
      size_t i = 0;
      for (auto& [content, block] : steps_.follow(steps, contents, companions)) {
        NamedTensor& weight = *results[i++];
        NamedTensor& companion = *results.emplace_back(
            made_of(*companions[0], name_beside(*companions[0], weight.name), content));
        companion.block = std::move(block);
        (companion.weight = &weight)->companions.push_back(&companion);
      }
    }
    return results;
  }

  // For each companion of the first weight, those of all the weights that mean the same.
  static std::vector<TensorList> like_companions(const TensorList& weights) {
    const NamedTensor& first = *weights[0];
    std::vector<TensorList> lists(first.companions.size());
    for (const NamedTensor* weight : weights) {
      const auto is_like = [&](const NamedTensor* own, const NamedTensor* other) {
        return own->role == other->role &&
               (own->role != Role::Activation || name_beside(*own, first.name) == other->name);
      };
      if (!std::equal(weight->companions.begin(), weight->companions.end(),
                      first.companions.begin(), first.companions.end(), is_like)) {
        fail("{} has other scales and zero points", quote(weight->name));
      }
      for (size_t i = 0; i < lists.size(); ++i) lists[i].push_back(weight->companions[i]);
    }
    return lists;
  }

  Owned made_of(const NamedTensor& old, std::string name, const Content* content) {
    if (parts_ == kMaxNewTensors) fail("the line's new tensors exceed the limit of a million");
    return std::make_unique<NamedTensor>(
        NamedTensor{std::move(name), content, old.shard, old.place, ++parts_, old.role});
  }

  const Transform& line_;
  const Quantization& quantization_;
  LineSteps steps_;
  Model& model_;
  Dropped& dropped_;
  size_t spared_ = 0;  // Integers that a float dtype has left alone.
  size_t parts_ = 0;
};

// Blocks that are not square, once transposed, may give the shapes that the declared ones would.
void check_is_read_as_it_is(const NamedTensor& companion, const Quantization& quantization) {
  const Content& weight = *companion.weight->content;
  const std::optional<Block> read = quantization.block_of(weight, *companion.content);
  const auto is_unknown = [](const Block& block) {
    return std::count(block.begin(), block.end(), kUnknownSize) > 0;
  };
  if (!read || is_unknown(*read) || weight.bytes == 0 ||
      are_equivalent(*read, companion.block, weight))
    return;
  fail("{}: its blocks are no longer those that a reader would take them for; dequantize it first",
       companion.describe());
}

}  // namespace

Dropped rewrite(const std::vector<Transform>& lines, const Quantization& quantization,
                Contents& contents, Model& model) {
  Dropped dropped;
  for (const Transform& line : lines) {
    line.in_step([&] { LineRunner(line, quantization, contents, model, dropped).run(); });
  }
  for (const auto& [name, tensor] : model.tensors()) {
    const NamedTensor* const weight = tensor->weight;
    if (weight == nullptr || weight->content->move == nullptr) continue;
    weight->content->move->line->in_step(
        [&, &companion = *tensor] { check_is_read_as_it_is(companion, quantization); });
  }
  return dropped;
}

}  // namespace restride::cli
