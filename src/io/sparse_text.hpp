// Sparse tensors as text: one entry a line, its indices and then its value. FROSTT's .tns, its
// dialects and Matrix Market differ in their first lines.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/line_reader.hpp"
#include "io/matrix_market.hpp"
#include "io/sparse_line.hpp"
#include "restride/dims.hpp"

namespace restride::io {

// Some consecutive entries.
struct SparseBatch {
  int64_t count = 0;
  std::vector<int64_t> indices;  // count x rank, from 0.
  std::string values;            // Each one's text, followed by a newline. A pattern's are 1.
};

// What a file's name says that it is.
enum class SparseName { None, Tns, Mtx, Ttx };

inline bool needs_banner(SparseName name) {
  return name == SparseName::Mtx || name == SparseName::Ttx;
}

struct SparseOptions {
  std::optional<Dims> shape = {};  // Overrides what the file says.
  int64_t first_index = 1;         // Unless the file tells.
  bool needs_numbers = false;      // Otherwise the values of a .tns file may be any text.
  SparseName name = SparseName::None;
};

// Streams the entries. Each error names its line.
class SparseReader {
 public:
  // Reads up to the first entries, so that shape() is known.
  SparseReader(ReadBytes read, const SparseOptions& options);

  // From the options, the header or a comment. Every index is checked against it.
  const std::optional<Dims>& shape() const { return shape_; }

  // Only a Matrix Market file has one.
  const std::optional<Banner>& banner() const { return banner_; }

  // A symmetric file holds one triangle. Unless this is called, each entry's mirror image follows
  // it.
  void keep_triangle() { mirrors_ = false; }

  // Replaces the batch by the next entries. Returns false if there are none.
  bool read(SparseBatch& batch);

  // Reads all that is left, and returns the smallest shape that holds it.
  Dims measure_shape();

  int64_t entries_read() const { return entries_read_; }

 private:
  struct HeldLine {
    std::string content;
    int64_t number;
    int field_count;
  };

  template <class Work>
  void on_line(int64_t number, const Work& work);
  std::optional<std::string_view> split_next_line();
  void declare_shape(const Dims& shape);
  void read_header();
  template <class Work>
  void read_header_line(std::string_view what, const Work& work);
  bool starts_with_rank_and_count();
  int64_t header_number(int field, std::string_view what) const;
  int64_t lone_number(std::string_view what) const;
  void read_sizes(int64_t rank);
  void read_matrix_sizes();
  void start_array(const Banner& banner, const Dims& sizes);
  void read_toolbox_header();
  void add_entry(SparseBatch& batch);
  void add_matrix_entry(SparseBatch& batch);
  void add_matrix_values(SparseBatch& batch, int count, const Banner& form);
  void watch_for_sizes(std::span<const int64_t> indices);
  void check_end() const;
  std::string_view checked_number(int field) const;
  int64_t parse_index(int axis) const;
  void check_index(int axis, int64_t index) const;

  LineReader lines_;
  SparseOptions options_;
  LineFields fields_;
  std::deque<HeldLine> held_;  // Lines that were read ahead, to tell a header from entries.
  std::optional<Dims> shape_;
  std::optional<Banner> banner_;
  std::optional<ArrayOrder> array_;
  bool mirrors_ = false;
  bool tells_first_index_ = false;
  // Whether the first entry could be the line of sizes of a matrix that has lost its banner.
  bool may_start_with_sizes_ = true;
  Dims first_indices_;
  int64_t first_value_ = -1;
  std::optional<int64_t> promised_entries_;
  int64_t entries_read_ = 0;
  int64_t mirrored_entries_ = 0;  // Those among them that the file does not hold.
  int rank_ = 0;                  // 0 until it is known.
};

// "# shape: 9 4\n"
std::string tns_shape_comment(const Dims& shape);

// Returns the lines of a batch, which it writes into `buffer`. Without values, they hold only
// indices.
std::string_view format_entries(std::span<const int64_t> indices, int rank, std::string_view values,
                                int64_t first_index, std::vector<char>& buffer);

}  // namespace restride::io
