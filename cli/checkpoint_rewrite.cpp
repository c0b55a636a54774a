#include "checkpoint_rewrite.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "console.hpp"
#include "files.hpp"
#include "geometry/shape.hpp"
#include "io/file_mover.hpp"
#include "io/safetensors_json.hpp"
#include "progress.hpp"

namespace restride::cli {
namespace {

using io::CheckpointEntry;

bool is_integer(DType dtype) {
  return dtype.kind == DType::Kind::Int || dtype.kind == DType::Kind::UInt;
}

// A name as the header spells it. JSON lets DEL and the C1 controls pass, which steer terminals
// too.
std::string escaped(const std::string& words) {
  const std::string json = io::json_string(words);
  return escape(json.substr(1, json.size() - 2));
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
  for (const Transform& transform : transforms) transform.in_step([&] { check_globs(transform); });
  for (const Shard& shard : shards) {
    layouts_.push_back(lay_out(shard));
    total_bytes_ = checked_add(total_bytes_, layouts_.back().data_bytes);
  }
  for (size_t i = 0; i < transforms.size(); ++i) {
    if (tallies_[i].picked > 0 || transforms[i].choice.first_flag().empty()) continue;
    throw Error(transforms[i].with_origin(
        "the choice of tensors matches no tensor; `restride info FILE` lists them"));
  }
}

void CheckpointRewrite::check_globs(const Transform& transform) const {
  const auto matches_some = [&](const std::string& glob) {
    return std::any_of(shards_.begin(), shards_.end(), [&](const Shard& shard) {
      const std::vector<CheckpointEntry>& entries = shard.content.entries;
      return std::any_of(entries.begin(), entries.end(),
                         [&](auto& entry) { return matches(glob, entry.name); });
    });
  };
  for (const std::string& glob : transform.choice.globs) {
    if (matches_some(glob)) continue;
    fail("--tensor {} matches no tensor; `restride info FILE` lists them", quote(glob));
  }
  for (const std::string& glob : transform.choice.excepted) {
    if (matches_some(glob)) continue;
    note(transform.with_origin(text("--except {} leaves out no tensor", quote(glob))));
  }
}

// A transform picks a tensor by the dtype and the rank that the ones before it have left.
CheckpointRewrite::Move CheckpointRewrite::plan(const Shard& shard, const CheckpointEntry& old,
                                                std::vector<Tally>& tallies) const {
  CheckpointEntry entry{old.name, old.dtype, old.shape, 0, old.end - old.begin};
  Chain chain;
  std::optional<Value> value;
  const auto add = [&](const Transform& transform, Tally& tally) {
    const Value x =
        value ? *value : chain.add_input(shard.content.tensor(old).dtype(), Dims(old.shape));
    const Value y = value.emplace(transform.add_steps(x));
    ++tally.picked;
    const bool was_integer = is_integer(x.dtype()) || x.dtype() == bool8;
    if (was_integer && y.dtype() != x.dtype() && tally.converted_integers++ == 0) {
      tally.first_integer = text("{} ({})", quote(entry.name), entry.dtype);
    }
    if (transform.convert) entry.dtype = io::safetensors_dtype(y.dtype());
    entry.shape.assign(y.extents().begin(), y.extents().end());
    entry.end = TensorSpec(y.dtype(), y.extents()).byte_count();
  };
  for (size_t i = 0; i < transforms_.size(); ++i) {
    const Transform& transform = transforms_[i];
    if (!transform.choice.picks(entry.name, entry.dtype, entry.shape.size())) continue;
    const auto describe = [&] {
      const char* const hint =
          transform.choice.first_flag().empty() ? " (--tensor picks some)" : "";
      return transform.with_origin(text("tensor {}{}", quote(entry.name), hint));
    };
    in_call(describe, [&] { add(transform, tallies[i]); });
  }
  if (!value) return {entry, copy_of_bytes(entry.end)};
  const TensorSpec input = shard.content.tensor(old).spec();
  return {entry, in_call([&] { return "tensor " + quote(entry.name); },
                         [&] {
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
        mover.add(plan(shard, old, unused).passes,
                  {shard.file->place_of(shard.content.data.data() + old.begin)}, place);
      }
    }
    mover.finish();
  };
  then_check(write_all, [&] {
    for (const Shard& shard : shards_) in_file(*shard.file, [&] { shard.file->check_unchanged(); });
  });
}

void CheckpointRewrite::note_converted_integers() const {
  for (size_t i = 0; i < transforms_.size(); ++i) {
    const Transform& transform = transforms_[i];
    const int64_t count = tallies_[i].converted_integers;
    if (count == 0 || !transform.convert || !transform.choice.globs.empty()) continue;
    const DType to = transform.convert->dtype;
    note(transform.with_origin(
        text("{} integer tensor{} became {}{}, {}{}; --floats or --tensor picks which to change",
             count, count == 1 ? "" : "s", to, is_integer(to) ? "" : " floats",
             count == 1 ? "namely " : "the first being ", tallies_[i].first_integer)));
  }
}

}  // namespace restride::cli
