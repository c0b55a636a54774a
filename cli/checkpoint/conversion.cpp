#include "checkpoint/conversion.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "checkpoint/folder.hpp"
#include "files.hpp"

namespace restride::cli {
namespace {

constexpr const char* kConfig = "config.json";
constexpr const char* kModelOptConfig = "hf_quant_config.json";

}  // namespace

ModelConversion::Census::Census(const Model& model) {
  std::map<std::string_view, int64_t> floats;
  for (const auto& [name, tensor] : model.tensors()) {
    const Content& content = *tensor->content;
    const int bits = io::safetensors_bits(content.dtype);
    const int64_t count = bits == 0 ? 0 : checked_mul(content.bytes, 8) / bits;
    elements = checked_add(elements, count);
    has_quantized = has_quantized || tensor->role != Role::Plain;
    if (tensor->role == Role::Plain && io::is_wide_float(content.dtype))
      floats[content.dtype] += count;
  }
  const auto most = std::max_element(floats.begin(), floats.end(),
                                     [](auto& a, auto& b) { return a.second < b.second; });
  if (most != floats.end()) usual_float = io::parse_safetensors_dtype(most->first);
  if (!has_quantized) return;
  constexpr std::string_view kEnding = ".weight";
  for (const auto& [name, tensor] : model.tensors()) {
    if (tensor->role == Role::Plain && tensor->content->rank() > 1 && name.ends_with(kEnding)) {
      plain_modules.emplace_back(name.substr(0, name.size() - kEnding.size()));
    }
  }
  std::sort(plain_modules.begin(), plain_modules.end());
}

ModelConversion::ModelConversion(OldCheckpoint& old, const std::vector<Transform>& lines,
                                 bool needs_config)
    : old_(old) {
  add_old_tensors(lines, needs_config);
  for (const Transform& line : lines) {
    if (!needs_config || config_ == nullptr || line.operation.op().name != "quantize") continue;
    fail("{}", line.with_origin("the folder's config.json could not describe what quantize writes; "
                                "name the file of its weights"));
  }
  before_ = Census(model_);
  dropped_ =
      in_file(old.head, [&] { return rewrite(lines, quantization_.value(), contents_, model_); });
  after_ = Census(model_);
}

void ModelConversion::add_old_tensors(const std::vector<Transform>& lines, bool needs_config) {
  std::vector<const io::CheckpointEntry*> entries;
  for (const OldShard& shard : old_.shards) {
    for (const io::CheckpointEntry& entry : shard.entries) {
      const Content* const content = contents_.add_old(entry, shard.data);
      const auto number = static_cast<size_t>(&shard - old_.shards.data());
      if (const auto other = model_.tensors().find(entry.name); other != model_.tensors().end()) {
        fail("tensor {} is in both {} and {}", quote(entry.name),
             old_.shards[other->second->shard].file->name(), shard.file->name());
      }
      model_.add(
          std::make_unique<NamedTensor>(NamedTensor{entry.name, content, number, entries.size()}));
      entries.push_back(&entry);
      needs_config = needs_config || may_be_quantized(*content);
    }
  }
  const std::vector<io::QuantizedWeight> found = io::find_quantized_weights(std::move(entries));
  if (needs_config || !found.empty()) config_ = old_.open_beside(kConfig);
  io::QuantizationConfig config;
  if (config_ != nullptr)
    config = in_file(*config_, [&] { return io::read_quantization_config(config_->map()); });
  quantization_.emplace(std::move(config), lines).assign_roles(found, model_);
}

int64_t ModelConversion::footprint() const {
  constexpr int64_t kTensorBytes = 700;
  constexpr int64_t kContentBytes = 200;
  int64_t tensors = std::ssize(model_.tensors());
  for (const OldShard& shard : old_.shards) tensors += std::ssize(shard.entries);
  return kTensorBytes * tensors + kContentBytes * std::ssize(contents_);
}

io::ModelChanges ModelConversion::changes() const {
  const bool ends_quantization = before_.has_quantized && !after_.has_quantized;
  const bool tells_dtype = ends_quantization || after_.usual_float != before_.usual_float;
  io::ModelChanges changes{before_.usual_float,
                           tells_dtype ? after_.usual_float : std::nullopt,
                           ends_quantization,
                           after_.plain_modules,
                           {}};
  std::set_difference(after_.plain_modules.begin(), after_.plain_modules.end(),
                      before_.plain_modules.begin(), before_.plain_modules.end(),
                      std::back_inserter(changes.new_plain_modules));
  return changes;
}

std::vector<fs::path> ModelConversion::add_other_files(NewCheckpoint& fresh) {
  std::error_code absent;
  const bool is_in_place = fs::equivalent(old_.folder(), fresh.folder, absent);
  const io::ModelChanges changed = changes();
  const bool drops_old = changed.ends_quantization;
  // Beside a checkpoint that is replaced, one would be that checkpoint's.
  if (drops_old || !fs::exists(old_.folder() / kModelOptConfig)) fresh.unwanted = {kModelOptConfig};
  if (config_ != nullptr) {
    std::string json =
        in_file(*config_, [&] { return io::updated_config(config_->map(), changed); });
    if (!is_in_place || json != config_->map())
      fresh.other_files.push_back({kConfig, std::move(json), {}, config_});
  }
  if (is_in_place) return {};
  OtherFiles others = other_files_of(old_, fresh.folder);
  for (const fs::path& name : others.kept) {
    if (name == kConfig || (name == kModelOptConfig && drops_old)) continue;
    io::InputFile& file = old_.other_files.emplace_back(old_.folder() / name);
    fresh.other_files.push_back({name, {}, {}, &file, file.release(file.map().data())});
  }
  return std::move(others.left_out);
}

}  // namespace restride::cli
