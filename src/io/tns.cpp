#include "io/tns.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "base/check.hpp"

namespace restride::io {
namespace {

// A batch stays in the cache from parsing to printing.
constexpr int64_t kBatchEntries = 4096;
constexpr size_t kBatchValueBytes = size_t{256} << 10;

}  // namespace

template <class Work>
void TnsReader::on_line(int64_t number, const Work& work) {
  in_call([&] { return text("line {}", number); }, work);
}

TnsReader::TnsReader(ReadBytes read, const TnsOptions& options)
    : lines_(std::move(read)), options_(options), shape_(options.shape) {
  if (shape_ && shape_->empty()) fail("a .tns file needs at least one axis");
  while (held_.size() < 3) {
    const std::optional<std::string_view> line = split_next_line();
    if (!line) break;
    held_.push_back({std::string(*line), lines_.line_number(), fields_.size()});
  }
  if (starts_with_header()) read_header();
  if (shape_) rank_ = shape_->size();
}

// Skips blank lines and comments, and leaves the next line's fields in fields_.
std::optional<std::string_view> TnsReader::split_next_line() {
  while (const std::optional<std::string_view> line = lines_.next()) {
    on_line(lines_.line_number(), [&] {
      fields_.split(*line);
      if (fields_.size() > 0 || options_.shape) return;
      if (const std::optional<Dims> shape = parse_shape_comment(*line)) declare_shape(*shape);
    });
    if (fields_.size() > 0) return line;
  }
  return std::nullopt;
}

void TnsReader::declare_shape(const Dims& shape) {
  if (shape_ && *shape_ != shape) {
    fail("it gives the shape {}, but another line gives {}; choose with --shape", shape, *shape_);
  }
  if (!shape_ && entries_read_ > 0) {
    fail("the shape {} comes after the entries; move it up, or give --shape", shape);
  }
  shape_ = shape;
}

// A header is "rank count" and then `rank` sizes. Entries all have the same number of fields, so
// only the header of a matrix can look like entries, those of a vector. The third line tells.
bool TnsReader::starts_with_header() {
  if (held_.size() < 2 || held_[0].field_count != 2) return false;
  fields_.split(held_[0].content);
  const int64_t rank = fields_.whole_number(0);
  if (fields_.whole_number(1) < 0 || rank != held_[1].field_count) return false;
  if (rank != 2) return true;
  if (held_.size() > 2) return held_[2].field_count != 2;
  if (shape_) return shape_->size() != 1;
  fail("its two lines could be a header or the entries of a vector; give --shape");
}

void TnsReader::read_header() {
  fields_.split(held_[0].content);
  promised_entries_ = fields_.whole_number(1);
  on_line(held_[1].number, [&] {
    fields_.split(held_[1].content);
    Dims shape;
    for (int axis = 0; axis < fields_.size(); ++axis) {
      const int64_t size = fields_.whole_number(axis);
      if (size < 0) fail("{} in the header is not a size", quote(fields_[axis]));
      shape.push_back(size);
    }
    if (!options_.shape) declare_shape(shape);
  });
  held_.erase(held_.begin(), held_.begin() + 2);
}

int64_t TnsReader::parse_index(int axis) const {
  const int64_t written = fields_.whole_number(axis);
  if (written < 0) {
    fail("{} is not an index, which is a bare whole number; a title needs a # before it",
         quote(fields_[axis]));
  }
  const int64_t index = written - options_.first_index;
  if (index < 0) fail("it has an index 0, but indices start at 1; try --zero-based");
  const int64_t size = shape_ ? (*shape_)[axis] : std::numeric_limits<int64_t>::max();
  if (index >= size) fail("index {} on axis {} is outside its size, {}", written, axis, size);
  return index;
}

void TnsReader::add_entry(TnsBatch& batch) {
  if (fields_.size() == 1) {
    fail("{} is not indices and a value, separated by spaces, tabs or commas", quote(fields_[0]));
  }
  if (rank_ == 0 && fields_.ends_in_comma()) {
    fail("it ends in a comma, so its value may be missing; if it is not, give --shape");
  }
  if (rank_ == 0) rank_ = fields_.size() - 1;
  if (fields_.size() != rank_ + 1) {
    fail("it has {} fields, but {} {}: the indices and a value", fields_.size(),
         shape_ ? text("the shape {} needs", *shape_) : "the first entry has", rank_ + 1);
  }
  for (int axis = 0; axis < rank_; ++axis) batch.indices.push_back(parse_index(axis));
  batch.values.append(fields_[rank_]) += '\n';
  ++batch.count;
  ++entries_read_;
}

bool TnsReader::read(TnsBatch& batch) {
  batch.count = 0;
  batch.indices.clear();
  batch.values.clear();
  for (; !held_.empty(); held_.pop_front()) {
    fields_.split(held_.front().content);
    on_line(held_.front().number, [&] { add_entry(batch); });
  }
  while (batch.count < kBatchEntries && batch.values.size() < kBatchValueBytes &&
         split_next_line()) {
    on_line(lines_.line_number(), [&] { add_entry(batch); });
  }
  if (batch.count == 0 && promised_entries_ && promised_entries_ != entries_read_) {
    fail("the header promises {} entries, but there are {}", *promised_entries_, entries_read_);
  }
  return batch.count > 0;
}

Dims TnsReader::measure_shape() {
  Dims shape;
  for (TnsBatch batch; read(batch);) {
    while (shape.size() < rank_) shape.push_back(0);
    for (auto index = batch.indices.begin(); index != batch.indices.end();) {
      for (int64_t& size : shape) size = std::max(size, *index++ + 1);
    }
  }
  return shape;
}

std::string tns_shape_comment(const Dims& shape) {
  if (shape.empty()) fail("a .tns file needs at least one axis");
  std::string comment = "# shape:";
  for (const int64_t size : shape) comment += text(" {}", size);
  return comment + '\n';
}

std::string_view format_tns_entries(std::span<const int64_t> indices, int rank,
                                    std::string_view values, int64_t first_index,
                                    std::vector<char>& buffer) {
  constexpr size_t kMaxDigits = 19;
  buffer.resize(std::max(buffer.size(), indices.size() * (kMaxDigits + 1) + values.size()));
  char* out = buffer.data();
  const char* value = values.data();
  for (; !indices.empty(); indices = indices.subspan(rank)) {
    for (const int64_t index : indices.first(rank)) {
      out = std::to_chars(out, out + kMaxDigits, index + first_index).ptr;
      *out++ = ' ';
    }
    do {
      *out++ = *value;
    } while (*value++ != '\n');
  }
  return {buffer.data(), static_cast<size_t>(out - buffer.data())};
}

}  // namespace restride::io
