// Paths that random shapes reach too seldom.
#include "small_machine.hpp"

namespace restride::test {

TEST(Edges, TransposeRowsThatShareACacheSet) {
  Checker checker(host(), Kernels::Chosen);
  for (const DType dtype : {uint8, float16, float32, int64}) {
    for (const int64_t rows : {33, 129, 170}) {
      for (const int64_t row_bytes : {64, 72, 184}) {
        Case c = permute_case(dtype, {rows, row_bytes / dtype.size}, {1, 0});
        c.input = strided(c.input.shape, {4096, dtype.size}, dtype.size);
        ASSERT_EQ(checker.check(c), "");
      }
    }
  }
}

TEST(Edges, StreamToEveryPlaceInACacheLine) {
  Checker checker(host(), Kernels::Chosen);
  const SmallMachine small(2, true);
  for (int64_t leading = 0; leading < cpu::kLineBytes; ++leading) {
    // Rows that touch, and rows with a gap that lies within one line.
    for (const int64_t gap : {0, 3}) {
      Case c = permute_case(float32, {150, 21}, {1, 0});
      c.output = strided({21, 150}, {600 + gap, 4}, 4, leading, cpu::kLineBytes - leading);
      ASSERT_EQ(checker.check(c), "");
    }
  }
}

TEST(Edges, StreamTheRowsOfATransposition) {
  Checker checker(host(), Kernels::Chosen);
  cpu::Tuning streaming = cpu::tuning();
  streaming.stream_bytes = 0;
  const OtherMachine machine(streaming);
  for (const DType dtype : {uint8, float16, float32, int64}) {
    // Rows that a tile holds whole, and rows that it cuts. The last column overlaps the one before.
    for (const int64_t row_bytes : {80, 256, 1000}) {
      const Dims shape{row_bytes / dtype.size, 600 / dtype.size};
      const std::string text = plan::rearrange({dtype, shape}, "a b -> b a").explain();
      EXPECT_EQ(text.find("cpu.transpose and stream") != std::string::npos, can_stream()) << text;
      for (const int64_t leading : {0, 16, 41}) {
        Case c = permute_case(dtype, shape, {1, 0});
        c.output = strided({shape[1], shape[0]}, {row_bytes, dtype.size}, dtype.size, leading,
                           cpu::kLineBytes - leading);
        ASSERT_EQ(checker.check(c), "");
      }
    }
  }
}

// Each step chooses 32-bit or 64-bit arithmetic from the highest number that it can meet.
TEST(Edges, RewriteIndicesAround32Bits) {
  constexpr int64_t kEntries = 2 * cpu::kIndexBatch;
  constexpr int64_t kEdge = int64_t{1} << 32;
  for (const int64_t size : {kEdge / 6, kEdge / 6 + 1, kEdge - 1, kEdge, kEdge + 1}) {
    for (const Dims& shape : {Dims{size, 6}, Dims{6, size}}) {
      const Dims swapped{shape[1], shape[0]};
      std::vector<int64_t> entries;
      for (int64_t i = 0; i < kEntries; ++i) {
        const int64_t flat = i % 2 == 0 ? 6 * size - 1 - i : size - kEntries / 2 + i;
        entries.insert(entries.end(), {flat / shape[1], flat % shape[1]});
      }
      const Tensor indices = Tensor::borrow(entries.data(), {kEntries, 2});
      const Tensor result = sparse_reshape(indices, shape, swapped).indices;
      for (int64_t i = 0; i < 2 * kEntries; i += 2) {
        const int64_t flat = entries[i] * shape[1] + entries[i + 1];
        ASSERT_EQ(result.data<int64_t>()[i], flat / swapped[1]) << to_string(shape);
        ASSERT_EQ(result.data<int64_t>()[i + 1], flat % swapped[1]) << to_string(shape);
      }
    }
  }
}

}  // namespace restride::test
