#include "checkpoint_rewrite.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "console.hpp"
#include "files.hpp"
#include "geometry/shape.hpp"
#include "io/file_mover.hpp"
#include "io/safetensors_json.hpp"
#include "overflow.hpp"
#include "progress.hpp"

namespace restride::cli {
namespace {

using io::CheckpointEntry;

bool is_integer_or_bool(DType dtype) {
  return dtype.kind == DType::Kind::Int || dtype.kind == DType::Kind::UInt || dtype == bool8;
}

// A name as the header spells it. JSON lets DEL and the C1 controls pass, which steer terminals
// too.
std::string escaped(const std::string& words) {
  const std::string json = io::json_string(words);
  return escape(json.substr(1, json.size() - 2));
}

template <class Work>
auto in_tensor(const CheckpointEntry& entry, const Work& work) {
  return in_call([&] { return "tensor " + quote(entry.name); }, work);
}

std::vector<Pass> copy_of_bytes(int64_t count) {
  if (count == 0) return {};
  CopyPlan plan;
  plan.element_bytes = count;
  return {Pass{{BoxCopy{plan, 0}}}};
}

}  // namespace

Shard::Shard(io::InputFile& input) : file(&input) {
  const std::string_view bytes = input.map();
  content = in_file(input, [&] { return io::read_safetensors(bytes); });
}

std::string describe_entry(const CheckpointEntry& entry) {
  return text("{} {} {}", escaped(entry.name), escaped(entry.dtype), Dims(entry.shape));
}

CheckpointRewrite::CheckpointRewrite(const std::vector<Transform>& transforms,
                                     const std::vector<Shard>& shards)
    : transforms_(transforms), shards_(shards), tallies_(transforms.size()) {
  ChosenTensors::Names names;
  for (const Shard& shard : shards) {
    for (const CheckpointEntry& entry : shard.content.entries) names.insert(entry.name);
  }
  for (const Transform& transform : transforms) {
    transform.in_step([&] { chosen_.emplace_back(transform.choice, names); });
  }
  find_quantized_weights();
  for (const Shard& shard : shards) {
    layouts_.push_back(lay_out(shard));
    total_bytes_ = checked_add(total_bytes_, layouts_.back().data_bytes);
  }
  for (size_t i = 0; i < transforms.size(); ++i) {
    transforms[i].in_step([&] { check_tally(transforms[i], tallies_[i]); });
  }
}

// A line that does nothing is a mistake.
void CheckpointRewrite::check_tally(const Transform& transform, const Tally& tally) {
  if (tally.picked == 0 && !transform.choice.first_flag().empty()) {
    fail("the choice of tensors matches no tensor; `restride info FILE` lists them");
  }
  if (tally.picked > 0 && tally.spared_integers == tally.picked) {
    fail(
        "--dtype would convert nothing: integers and bools become floats only if --tensor gives "
        "their exact names");
  }
}

void CheckpointRewrite::find_quantized_weights() {
  std::vector<const CheckpointEntry*> entries;
  for (const Shard& shard : shards_) {
    for (const CheckpointEntry& entry : shard.content.entries) entries.push_back(&entry);
  }
  quantized_ = io::find_quantized_weights(std::move(entries));
  for (size_t i = 0; i < quantized_.size(); ++i) {
    quantized_of_.emplace(quantized_[i].weight, i);
    for (const CheckpointEntry* scale : quantized_[i].scales) quantized_of_[scale] = i;
    for (const CheckpointEntry* other : quantized_[i].others) quantized_of_[other] = i;
  }
}

const io::QuantizedWeight* CheckpointRewrite::quantized_of(const CheckpointEntry& old) const {
  const auto found = quantized_of_.find(&old);
  return found == quantized_of_.end() ? nullptr : &quantized_[found->second];
}

std::string CheckpointRewrite::describe_tensor(const CheckpointEntry& old,
                                               const Transform& transform) const {
  std::string note = transform.choice.first_flag().empty() ? " (--tensor picks some)" : "";
  if (const io::QuantizedWeight* quantized = quantized_of(old)) {
    note = quantized->weight == &old
               ? text(", which is quantised with the scale {}", quote(quantized->scales[0]->name))
               : text(", which belongs to the quantised weight {}", quote(quantized->weight->name));
  }
  return transform.with_origin(text("tensor {}{}", quote(old.name), note));
}

// A checkpoint's integers are often counters, indices, masks or packed weights, which a conversion
// ruins. So is a quantised weight, by any change that its scale does not follow.
Value CheckpointRewrite::add_step(Value x, const CheckpointEntry& old, size_t step,
                                  Tally& tally) const {
  const Transform& transform = transforms_[step];
  const bool is_unnamed_integer =
      is_integer_or_bool(x.dtype()) && !chosen_[step].is_named(old.name);
  const bool is_spared =
      is_unnamed_integer && transform.convert && !is_integer_or_bool(transform.convert->dtype);
  const bool converts = !is_spared && transform.converts(x.dtype());
  const io::QuantizedWeight* const quantized = quantized_of(old);
  constexpr std::string_view kAdvice = "leave out the weight and its scales with --except";
  if (converts && quantized) fail("converting it would change the model; {}", kAdvice);
  if (converts && is_unnamed_integer && transform.choice.globs.empty()) {
    fail("it holds integers or bools; pick it with --tensor, or leave it out with --floats");
  }
  const Value y = transform.add_steps(x, converts);
  if (quantized && y.id() != x.id() &&
      !(quantized->weight == &old && quantized->is_scaled_as_a_whole())) {
    fail("moving it would part the weight from its scales; {}", kAdvice);
  }
  ++tally.picked;
  tally.spared_integers += is_spared ? 1 : 0;
  return y;
}

// A transform picks a tensor by the dtype and the rank that the ones before it have left.
CheckpointRewrite::Move CheckpointRewrite::plan(const Shard& shard, const CheckpointEntry& old,
                                                std::vector<Tally>& tallies) const {
  CheckpointEntry entry{old.name, old.dtype, old.shape, 0, old.end - old.begin};
  Chain chain;
  std::optional<Value> value;
  const auto add = [&](size_t step) {
    const Value x =
        value ? *value : chain.add_input(shard.content.tensor(old).dtype(), Dims(old.shape));
    const Value y = value.emplace(add_step(x, old, step, tallies[step]));
    if (y.dtype() != x.dtype()) entry.dtype = io::safetensors_dtype(y.dtype());
    entry.shape.assign(y.extents().begin(), y.extents().end());
    entry.end = TensorSpec(y.dtype(), y.extents()).byte_count();
  };
  for (size_t i = 0; i < transforms_.size(); ++i) {
    if (!chosen_[i].picks(entry)) continue;
    in_call([&] { return describe_tensor(old, transforms_[i]); }, [&] { add(i); });
  }
  if (!value) return {entry, copy_of_bytes(entry.end)};
  const TensorSpec input = shard.content.tensor(old).spec();
  return {entry, in_tensor(old, [&] {
            check_margins_overflow(chain, Saturates::Scaled);
            return passes_of(*value, {&input, 1});
          })};
}

CheckpointRewrite::Layout CheckpointRewrite::lay_out(const Shard& shard) {
  const std::vector<CheckpointEntry>& old = shard.content.entries;
  std::vector<CheckpointEntry> entries;
  entries.reserve(old.size());
  for (const CheckpointEntry& entry : old) {
    const Dims shape = entries.emplace_back(plan(shard, entry, tallies_).entry).shape;
    if (shape == Dims(entry.shape)) continue;
    added_elements_ =
        checked_add(added_elements_, element_count(shape) - element_count(entry.shape));
  }
  // Loaders that map the file need each tensor aligned. Widest first achieves that without gaps.
  std::vector<size_t> order(old.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return io::safetensors_bits(entries[a].dtype) > io::safetensors_bits(entries[b].dtype);
  });
  Layout layout;
  layout.entries.reserve(old.size());
  for (const size_t i : order) {
    CheckpointEntry& entry = layout.entries.emplace_back(std::move(entries[i]));
    entry.begin = layout.data_bytes;
    entry.end = layout.data_bytes = checked_add(entry.begin, entry.end);
    layout.old_entries.push_back(&old[i]);
  }
  io::safetensors_header(layout.entries, shard.content.metadata);  // It may be too long.
  return layout;
}

void CheckpointRewrite::print_changes() const {
  for (const Layout& layout : layouts_) {
    for (size_t i = 0; i < layout.entries.size(); ++i) {
      const CheckpointEntry& entry = layout.entries[i];
      print(text("{} -> {} {}\n", describe_entry(*layout.old_entries[i]), escaped(entry.dtype),
                 Dims(entry.shape)));
    }
  }
}

void CheckpointRewrite::write(std::deque<io::OutputFile>& outputs) const {
  if (outputs.empty()) return;
  // Every shard gets its space first, so that a full disk stops the work before it starts.
  std::vector<io::FilePlace> starts;
  for (size_t i = 0; i < shards_.size(); ++i) {
    const std::string header =
        io::safetensors_header(layouts_[i].entries, shards_[i].content.metadata);
    starts.push_back(outputs[i].reserve(checked_add(std::ssize(header), layouts_[i].data_bytes)));
    starts[i].write(0, header);
    starts[i].offset = std::ssize(header);
  }
  Progress progress(total_bytes_);
  io::FileMover mover(outputs[0], [&](int64_t bytes) { progress.advance(bytes); });
  std::vector<Tally> unused(transforms_.size());
  const auto write_all = [&] {
    for (size_t i = 0; i < shards_.size(); ++i) {
      const Shard& shard = shards_[i];
      for (size_t k = 0; k < layouts_[i].entries.size(); ++k) {
        const CheckpointEntry& old = *layouts_[i].old_entries[k];
        io::FilePlace place = starts[i];
        place.offset += layouts_[i].entries[k].begin;
        const auto check = [&old](const BoxCopy& copy, const Tensor& source) {
          in_tensor(old, [&] { check_overflow(copy, source, Saturates::Scaled); });
        };
        mover.add(plan(shard, old, unused).passes,
                  {shard.file->place_of(shard.content.data.data() + old.begin)}, place, check);
      }
    }
    mover.finish();
  };
  then_check(write_all, [&] {
    for (const Shard& shard : shards_) in_file(*shard.file, [&] { shard.file->check_unchanged(); });
  });
}

}  // namespace restride::cli
