// The FROSTT .tns format: one entry of a sparse tensor a line, its indices and then its value.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/line_reader.hpp"
#include "io/tns_line.hpp"
#include "restride/dims.hpp"

namespace restride::io {

// Some consecutive entries.
struct TnsBatch {
  int64_t count = 0;
  std::vector<int64_t> indices;  // count x rank, from 0.
  std::string values;            // Each one's text, followed by a newline.
};

struct TnsOptions {
  std::optional<Dims> shape = {};  // Overrides what the file says.
  int64_t first_index = 1;
};

// Streams the entries. Each error names its line.
class TnsReader {
 public:
  // Reads up to the first entries, so that shape() is known.
  TnsReader(ReadBytes read, const TnsOptions& options);

  // From the options, the header or a comment. Every index is checked against it.
  const std::optional<Dims>& shape() const { return shape_; }

  // Replaces the batch by the next entries. Returns false if there are none.
  bool read(TnsBatch& batch);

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
  bool starts_with_header();
  void add_entry(TnsBatch& batch);
  int64_t parse_index(int axis) const;

  LineReader lines_;
  TnsOptions options_;
  TnsFields fields_;
  std::deque<HeldLine> held_;  // Lines that were read ahead, to tell a header from entries.
  std::optional<Dims> shape_;
  std::optional<int64_t> promised_entries_;
  int64_t entries_read_ = 0;
  int rank_ = 0;  // 0 until it is known.
};

// "# shape: 9 4\n"
std::string tns_shape_comment(const Dims& shape);

// Returns the lines of a batch, which it writes into `buffer`.
std::string_view format_tns_entries(std::span<const int64_t> indices, int rank,
                                    std::string_view values, int64_t first_index,
                                    std::vector<char>& buffer);

}  // namespace restride::io
