// The input is read as a whole file, and then as a line of header that the data follows.
#include "io/safetensors.hpp"

#include <tuple>

#include "fuzz.hpp"
#include "io/bytes.hpp"

namespace restride::test {
namespace {

using io::Checkpoint;
using io::CheckpointEntry;

void check_tensors_tile_the_data(const Checkpoint& checkpoint) {
  int64_t covered = 0;
  for (const CheckpointEntry& entry : checkpoint.entries) {
    require(entry.begin == covered && entry.end >= covered, "a gap or an overlap got through");
    covered = entry.end;
    const auto tensor = unless_refused([&] {
      return Tensor::borrow(static_cast<const void*>(checkpoint.data.data() + entry.begin),
                            {io::parse_safetensors_dtype(entry.dtype), entry.shape});
    });
    require(!tensor || tensor->spec().byte_count() == entry.end - entry.begin,
            "a tensor is not the size of its bytes");
  }
  require(covered == std::ssize(checkpoint.data), "the tensors do not end with the file");
}

bool is_same(const CheckpointEntry& a, const CheckpointEntry& b) {
  return std::tie(a.name, a.dtype, a.shape, a.begin, a.end) ==
         std::tie(b.name, b.dtype, b.shape, b.begin, b.end);
}

// What is read must come back the same after it is written.
void check_file(std::string_view file) {
  const auto first = unless_refused([&] { return io::read_safetensors(file); });
  if (!first) return;
  check_tensors_tile_the_data(*first);
  const ExactBytes written(
      io::safetensors_header(first->entries, first->metadata).append(first->data));
  const Checkpoint second = io::read_safetensors(written);
  require(second.metadata == first->metadata, "the metadata changed");
  require(std::equal(second.entries.begin(), second.entries.end(), first->entries.begin(),
                     first->entries.end(), is_same),
          "the entries changed");
}

}  // namespace

void fuzz(std::string_view input) {
  check_file(input);
  const std::string header(take_line(input));
  check_file(ExactBytes(io::little_endian(header.size(), 8) + header + std::string(input)));
}

}  // namespace restride::test
