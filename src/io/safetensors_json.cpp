#include "io/safetensors_json.hpp"

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>
#include <streambuf>
#include <utility>

#include "base/check.hpp"

namespace restride::io {
namespace {

constexpr int kMaxDepth = 16;

// Bytes as a stream that tells how far the parser has read.
class Cursor : public std::streambuf {
 public:
  explicit Cursor(std::string_view bytes) {
    char* const start = const_cast<char*>(bytes.data());  // Only read.
    setg(start, start, start + bytes.size());
  }
  const char* position() const { return gptr(); }
};

// Takes the parser's events. A tree of the whole header would need many times its size.
// Depth 1 holds the names, depth 2 a tensor's fields, and depth 3 their numbers.
class HeaderReader final : public nlohmann::json::json_sax_t {
 public:
  HeaderReader(const Cursor& cursor, Checkpoint& checkpoint)
      : cursor_(cursor), checkpoint_(checkpoint) {}

  bool start_object(size_t /*size*/) override {
    if (depth_ > 1) check_is_ignored();
    return descend();
  }

  bool end_object() override {
    if (--depth_ == 1) metadata_start_ ? end_metadata() : end_entry();
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (depth_ != 2 || !in_list_field()) check_is_ignored();
    return descend();
  }

  bool end_array() override {
    --depth_;
    return true;
  }

  bool key(std::string& name) override {
    if (depth_ == 1) name == "__metadata__" ? start_metadata() : start_entry(name);
    if (depth_ == 2 && !metadata_start_) start_field(name);
    return true;
  }

  bool string(std::string& value) override {
    if (field_ != kDtype) return check_is_ignored();
    entry_.dtype = value;
    return true;
  }

  bool number_unsigned(uint64_t value) override {
    if (depth_ != 3 || !in_list_field() || !std::in_range<int64_t>(value)) {
      return check_is_ignored();
    }
    std::vector<int64_t>& list = field_ == kShape ? entry_.shape : offsets_;
    if (std::ssize(list) == kMaxRank) refuse("it exceeds the limit of 32 axes");
    list.push_back(static_cast<int64_t>(value));
    return true;
  }

  bool null() override {
    if (depth_ != 1 || !metadata_start_) return check_is_ignored();
    end_metadata();
    return true;
  }

  bool boolean(bool /*value*/) override { return check_is_ignored(); }
  bool number_integer(int64_t /*value*/) override { return check_is_ignored(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return check_is_ignored();
  }
  bool binary(binary_t& /*value*/) override { return check_is_ignored(); }

  bool parse_error(size_t position, const std::string& token,
                   const nlohmann::json::exception& /*error*/) override {
    fail("the header is not valid JSON at its byte {}, near {}", position, quote(token));
  }

 private:
  enum Field : unsigned { kOther = 0, kDtype = 1, kShape = 2, kOffsets = 4 };

  bool in_list_field() const { return field_ == kShape || field_ == kOffsets; }

  [[noreturn]] void refuse(std::string_view reason) const {
    fail("tensor {}: {}", quote(entry_.name), reason);
  }

  // Any value may stand in the metadata, or in a field that the format does not define.
  bool check_is_ignored() const {
    if (depth_ == 0) fail("the header is not a JSON object");
    if (depth_ == 1 && metadata_start_) fail("__metadata__ is neither a JSON object nor null");
    if (depth_ == 1) refuse("its description is not a JSON object");
    if (field_ == kDtype) refuse("its dtype is not a string");
    if (in_list_field()) {
      refuse(text("its {} must be a list of whole numbers from 0 to 2^63 - 1",
                  field_ == kShape ? "shape" : "data_offsets"));
    }
    return true;
  }

  bool descend() {
    if (++depth_ > kMaxDepth) fail("the header is nested deeper than the limit of 16");
    return true;
  }

  void start_metadata() {
    if (!checkpoint_.metadata.empty()) fail("the name '__metadata__' appears twice");
    metadata_start_ = cursor_.position();
  }

  void end_metadata() {
    const std::string_view json(std::exchange(metadata_start_, nullptr), cursor_.position());
    checkpoint_.metadata = json.substr(json.find_first_of("{n"));
  }

  void start_entry(const std::string& name) {
    entry_ = {};
    entry_.name = name;
    offsets_.clear();
    seen_ = 0;
  }

  void start_field(const std::string& name) {
    field_ = kOther;
    if (name == "dtype") field_ = kDtype;
    if (name == "shape") field_ = kShape;
    if (name == "data_offsets") field_ = kOffsets;
    if (seen_ & field_) refuse(text("it has {} twice", quote(name)));
    seen_ |= field_;
  }

  void end_entry() {
    if (seen_ != (kDtype | kShape | kOffsets) || offsets_.size() != 2) {
      refuse("it needs a dtype, a shape and two data_offsets");
    }
    entry_.begin = offsets_[0];
    entry_.end = offsets_[1];
    checkpoint_.entries.push_back(std::move(entry_));
    field_ = kOther;
  }

  const Cursor& cursor_;
  Checkpoint& checkpoint_;
  int depth_ = 0;
  const char* metadata_start_ = nullptr;  // Set while the metadata is read.
  CheckpointEntry entry_;
  std::vector<int64_t> offsets_;
  Field field_ = kOther;
  unsigned seen_ = 0;
};

}  // namespace

Checkpoint parse_safetensors_json(std::string_view json) {
  Checkpoint checkpoint;
  Cursor cursor(json);
  std::istream stream(&cursor);
  HeaderReader reader(cursor, checkpoint);
  nlohmann::json::sax_parse(stream, &reader);
  return checkpoint;
}

std::string merged_metadata(const std::vector<std::string>& all) {
  if (all.empty()) return {};
  if (std::count(all.begin(), all.end(), all[0]) == std::ssize(all)) return all[0];
  nlohmann::json merged = nlohmann::json::object();
  for (const std::string& json : all) {
    const nlohmann::json metadata = nlohmann::json::parse(json, nullptr, false);
    if (metadata.is_object()) merged.insert(metadata.begin(), metadata.end());
  }
  return merged.dump();
}

std::string json_string(std::string_view value) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(value.begin(), value.end(), is_plain)) return text("\"{}\"", value);
  try {
    return nlohmann::json(value).dump();
  } catch (const nlohmann::json::type_error&) {
    fail("{} is not UTF-8", quote(value));
  }
}

}  // namespace restride::io
