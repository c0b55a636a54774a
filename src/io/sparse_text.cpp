#include "io/sparse_text.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <limits>
#include <utility>

#include "base/check.hpp"

namespace restride::io {
namespace {

// A batch stays in the cache from parsing to printing.
constexpr int64_t kBatchEntries = 4096;
constexpr size_t kBatchValueBytes = size_t{256} << 10;

constexpr std::string_view kAddBanner =
    "start it with a line such as '%%MatrixMarket matrix coordinate real general'";

}  // namespace

template <class Work>
void SparseReader::on_line(int64_t number, const Work& work) {
  in_call([&] { return text("line {}", number); }, work);
}

SparseReader::SparseReader(ReadBytes read, const SparseOptions& options)
    : lines_(std::move(read)), options_(options), shape_(options.shape) {
  if (shape_ && shape_->empty()) fail("a .tns file needs at least one axis");
  while (held_.size() < 3) {
    const std::optional<std::string_view> line = split_next_line();
    if (!line) break;
    held_.push_back({std::string(*line), lines_.line_number(), fields_.size()});
  }
  read_header();
  if (shape_) rank_ = shape_->size();
}

// Skips blank lines and comments, and leaves the next line's fields in fields_.
std::optional<std::string_view> SparseReader::split_next_line() {
  while (const std::optional<std::string_view> line = lines_.next()) {
    on_line(lines_.line_number(), [&] {
      fields_.split(*line);
      if (fields_.size() > 0 || banner_) return;
      if (held_.empty() && rank_ == 0) banner_ = parse_banner(*line);
      if (is_shape_comment(*line)) may_start_with_sizes_ = false;
      if (options_.shape) return;
      if (const std::optional<Dims> shape = parse_shape_comment(*line)) declare_shape(*shape);
    });
    if (fields_.size() > 0) return line;
  }
  return std::nullopt;
}

void SparseReader::declare_shape(const Dims& shape) {
  if (shape_ && *shape_ != shape) {
    fail("it gives the shape {}, but another line gives {}; choose with --shape", shape, *shape_);
  }
  if (!shape_ && entries_read_ > 0) {
    fail("the shape {} comes after the entries; move it up, or give --shape", shape);
  }
  shape_ = shape;
}

// This header is "rank count" and then `rank` sizes. Entries all have the same number of fields, so
// only the header of a matrix can look like entries, those of a vector. The third line tells.
bool SparseReader::starts_with_rank_and_count() {
  if (held_.size() < 2 || held_[0].field_count != 2) return false;
  fields_.split(held_[0].content);
  const int64_t rank = fields_.whole_number(0);
  if (fields_.whole_number(1) < 0 || rank != held_[1].field_count) return false;
  if (rank != 2) return true;
  if (held_.size() > 2) return held_[2].field_count != 2;
  if (shape_) return shape_->size() != 1;
  fail("its two lines could be a header or the entries of a vector; give --shape");
}

// Runs `work` on the fields of the next line, which must be there.
template <class Work>
void SparseReader::read_header_line(std::string_view what, const Work& work) {
  if (held_.empty()) {
    if (!split_next_line()) fail("the file ends before its header gives the {}", what);
    return on_line(lines_.line_number(), work);
  }
  fields_.split(held_.front().content);
  on_line(held_.front().number, work);
  held_.pop_front();
}

int64_t SparseReader::header_number(int field, std::string_view what) const {
  const int64_t number = fields_.whole_number(field);
  if (number < 0) fail("{} in the header is not a {}", quote(fields_[field]), what);
  return number;
}

int64_t SparseReader::lone_number(std::string_view what) const {
  if (fields_.size() != 1)
    fail("it has {} fields, but should give only the {}", fields_.size(), what);
  return header_number(0, what);
}

void SparseReader::read_sizes(int64_t rank) {
  may_start_with_sizes_ = false;
  read_header_line("sizes", [&] {
    if (fields_.size() != rank)
      fail("it has {} sizes, but the header's rank is {}", fields_.size(), rank);
    Dims shape;
    for (int axis = 0; axis < fields_.size(); ++axis) shape.push_back(header_number(axis, "size"));
    if (!options_.shape) declare_shape(shape);
  });
}

void SparseReader::read_matrix_sizes() {
  const Banner banner = banner_.value_or(Banner());
  options_.first_index = 1;
  tells_first_index_ = true;
  mirrors_ = banner.symmetry != Banner::Symmetry::General;
  read_header_line("sizes", [&] {
    const int rank = fields_.size() - (banner.is_array ? 0 : 1);
    if (banner.is_tensor ? rank == 0 : rank != 2) {
      fail("it should give {}{}",
           banner.is_tensor ? "the sizes" : "the numbers of rows and columns",
           banner.is_array ? "" : ", and then of entries");
    }
    Dims sizes;
    for (int axis = 0; axis < rank; ++axis) sizes.push_back(header_number(axis, "size"));
    const Dims shape = options_.shape.value_or(sizes);
    if (shape.size() != rank) fail("it has {} sizes, so the shape cannot be {}", rank, shape);
    for (const Dims& each : {sizes, shape}) {
      if (mirrors_ && (rank != 2 || each[0] != each[1])) fail("{} cannot be symmetric", each);
    }
    shape_ = shape;
    if (banner.is_array) return start_array(banner, sizes);
    promised_entries_ = header_number(rank, "count");
  });
}

// TACO reads such a file by columns, and TensorMarket.jl by rows.
void SparseReader::start_array(const Banner& banner, const Dims& sizes) {
  if ((banner.is_tensor || options_.name == SparseName::Ttx) &&
      std::count_if(sizes.begin(), sizes.end(), [](int64_t size) { return size > 1; }) > 1) {
    fail(
        "programs disagree on the order of a dense .ttx array; if it is a matrix that goes column "
        "by column, call it one in the banner and name it .mtx");
  }
  promised_entries_ = array_.emplace(banner, sizes).count();
}

// Tensor Toolbox writes the kind of tensor, the rank, the sizes and the count, a line each.
// SparTen and Genten may add to the first where the indices start.
void SparseReader::read_toolbox_header() {
  read_header_line("kind", [&] {
    if (fields_.size() == 1) return;
    const bool is_from_zero = fields_[1] == "indices-start-at-zero";
    if (fields_.size() > 2 || (!is_from_zero && fields_[1] != "indices-start-at-one")) {
      fail("only indices-start-at-zero or indices-start-at-one may follow sptensor");
    }
    options_.first_index = is_from_zero ? 0 : 1;
    tells_first_index_ = true;
  });
  int64_t rank = 0;
  read_header_line("rank", [&] { rank = lone_number("rank"); });
  read_sizes(rank);
  rank_ = static_cast<int>(rank);
  read_header_line("count", [&] { promised_entries_ = lone_number("count"); });
}

void SparseReader::read_header() {
  if (banner_) return read_matrix_sizes();
  if (needs_banner(options_.name)) fail("it has no banner; {}", kAddBanner);
  if (held_.empty()) return;
  const bool has_count = starts_with_rank_and_count();
  fields_.split(held_[0].content);
  const std::string_view word = fields_[0];
  if (word == "sptensor") return read_toolbox_header();
  if (!has_count && fields_.size() != 1) return;
  if (word == "tensor" || word == "matrix" || word == "ktensor") {
    fail("this is Tensor Toolbox's {}, which is dense; only its sptensor is read", word);
  }
  const int64_t rank = fields_.whole_number(0);
  if (rank < 0) return;  // It is refused as an entry.
  if (has_count) promised_entries_ = fields_.whole_number(1);
  held_.pop_front();
  read_sizes(rank);
}

int64_t SparseReader::parse_index(int axis) const {
  const int64_t written = fields_.whole_number(axis);
  if (written < 0) {
    fail("{} is not an index, which is a bare whole number; a title needs a # before it",
         quote(fields_[axis]));
  }
  const int64_t index = written - options_.first_index;
  if (index < 0)
    fail("it has an index 0, but indices start at 1{}",
         tells_first_index_ ? "" : "; try --zero-based");
  check_index(axis, index);
  return index;
}

void SparseReader::check_index(int axis, int64_t index) const {
  const int64_t size = shape_ ? (*shape_)[axis] : std::numeric_limits<int64_t>::max();
  if (index < size) return;
  fail("index {} on axis {} is outside its size, {}", index + options_.first_index, axis, size);
}

std::string_view SparseReader::checked_number(int field) const {
  if (!is_number(fields_[field])) {
    fail("the value {} is not a number, which Matrix Market needs", quote(fields_[field]));
  }
  return fields_[field];
}

// The values are the line's last `count` fields.
void SparseReader::add_matrix_values(SparseBatch& batch, int count, const Banner& form) {
  for (int place = 0; place < count; ++place) {
    if (place > 0) batch.values += ' ';
    append_mirrored(form, checked_number(fields_.size() - count + place), place, batch.values);
  }
  batch.values += count == 0 ? "1\n" : "\n";
  ++batch.count;
  ++entries_read_;
}

void SparseReader::add_matrix_entry(SparseBatch& batch) {
  const Banner banner = banner_.value_or(Banner());
  const int count = banner.value_count();
  if (const int needed = (array_ ? 0 : rank_) + count; fields_.size() != needed) {
    fail("it has {} fields, but the banner calls for {}", fields_.size(), needed);
  }
  std::vector<int64_t>& indices = batch.indices;
  const size_t start = indices.size();
  if (array_) {
    array_->append_next(indices);
    for (int axis = 0; axis < rank_; ++axis) check_index(axis, indices[start + axis]);
  } else {
    for (int axis = 0; axis < rank_; ++axis) indices.push_back(parse_index(axis));
  }
  add_matrix_values(batch, count, Banner());
  if (!mirrors_ || indices[start] == indices[start + 1]) return;
  indices.insert(indices.end(), {indices[start + 1], indices[start]});
  add_matrix_values(batch, count, banner);
  ++mirrored_entries_;
}

void SparseReader::add_entry(SparseBatch& batch) {
  if (banner_) return add_matrix_entry(batch);
  if (fields_.size() == 1) {
    fail("{} is not indices and a value, separated by spaces, tabs or commas", quote(fields_[0]));
  }
  if (rank_ == 0 && fields_.ends_in_comma()) {
    fail("it ends in a comma, so its value may be missing; if it is not, give --shape");
  }
  if (rank_ == 0) rank_ = fields_.size() - 1;
  if (rank_ > kMaxRank) fail("it exceeds the limit of 32 axes");
  if (fields_.size() != rank_ + 1) {
    fail("it has {} fields, but {} {}: the indices and a value", fields_.size(),
         shape_ ? text("the shape {} needs", *shape_) : "the first entry has", rank_ + 1);
  }
  for (int axis = 0; axis < rank_; ++axis) batch.indices.push_back(parse_index(axis));
  if (may_start_with_sizes_) watch_for_sizes(std::span(batch.indices).last(rank_));
  batch.values.append(options_.needs_numbers ? checked_number(rank_) : fields_[rank_]) += '\n';
  ++batch.count;
  ++entries_read_;
}

// A line of sizes bounds every index, and its last number counts the lines that follow.
void SparseReader::watch_for_sizes(std::span<const int64_t> indices) {
  if (entries_read_ == 0) {
    for (const int64_t index : indices) first_indices_.push_back(index);
    first_value_ = fields_.whole_number(rank_);
  }
  may_start_with_sizes_ =
      rank_ > 1 && first_value_ > 0 && entries_read_ <= first_value_ &&
      std::equal(indices.begin(), indices.end(), first_indices_.begin(), std::less_equal());
}

void SparseReader::check_end() const {
  const int64_t held = entries_read_ - mirrored_entries_;
  if (promised_entries_ && promised_entries_ != held) {
    fail("the header promises {} entries, but there are {}", *promised_entries_, held);
  }
  if (may_start_with_sizes_ && held > 0 && first_value_ == held - 1) {
    fail(
        "its first entry could be the sizes and the count of the others; if so, {}, and if not, "
        "with a line '# shape: N N ...'",
        kAddBanner);
  }
}

bool SparseReader::read(SparseBatch& batch) {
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
  if (batch.count == 0) check_end();
  return batch.count > 0;
}

Dims SparseReader::measure_shape() {
  Dims shape;
  for (SparseBatch batch; read(batch);) {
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

std::string_view format_entries(std::span<const int64_t> indices, int rank, std::string_view values,
                                int64_t first_index, std::vector<char>& buffer) {
  constexpr size_t kMaxDigits = 19;
  buffer.resize(std::max(buffer.size(), indices.size() * (kMaxDigits + 1) + values.size()));
  char* out = buffer.data();
  const char* value = values.data();
  for (; !indices.empty(); indices = indices.subspan(rank)) {
    for (const int64_t index : indices.first(rank)) {
      out = std::to_chars(out, out + kMaxDigits, index + first_index).ptr;
      *out++ = ' ';
    }
    if (values.empty()) {
      out[-1] = '\n';
      continue;
    }
    do {
      *out++ = *value;
    } while (*value++ != '\n');
  }
  return {buffer.data(), static_cast<size_t>(out - buffer.data())};
}

}  // namespace restride::io
