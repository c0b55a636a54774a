// More than 2^32 elements.
#include <algorithm>

#include "gpu_fixture.hpp"
#include "sampled.hpp"
#include "support/oracle.hpp"
#include "support/placement.hpp"

namespace restride::test {
namespace {

class CudaHuge : public Sampled {
 protected:
  static std::vector<std::byte*> bytes_stored_by(const std::function<void()>& run) {
    std::vector<std::byte*> stored;
    emulator::state().stored_bytes = &stored;
    run();
    emulator::state().stored_bytes = nullptr;
    std::sort(stored.begin(), stored.end());
    return stored;
  }

  // One run learns which bytes the sampled blocks write; their sources then get values, and a
  // second run has to deliver those.
  static void check_samples(const Tensor& x, const Tensor& out,
                            const std::function<int64_t(int64_t)>& source_of,
                            const std::function<void()>& run) {
    ASSERT_GT(x.spec().element_count(), int64_t{1} << 32);
    const std::vector<std::byte*> stored = bytes_stored_by(run);
    std::byte* first = out.data<std::byte>();
    ASSERT_EQ(stored.front(), first);
    ASSERT_EQ(stored.back(), first + out.spec().byte_count() - 1);
    const auto value_at = [&](const std::byte* byte) {
      return std::byte(1 + (byte - first) % 127);
    };
    for (const std::byte* byte : stored)
      x.data<std::byte>()[source_of(byte - first)] = value_at(byte);
    run();
    EXPECT_TRUE(std::all_of(stored.begin(), stored.end(),
                            [&](const std::byte* byte) { return *byte == value_at(byte); }));
  }

  // Transposes `rows` x `columns` runs of bytes.
  static void check(std::string_view kernel, int64_t rows, int64_t columns, int64_t run_bytes,
                    const std::optional<Convert>& convert = {}) {
    SCOPED_TRACE(kernel);
    const Tensor x = reserve(uint8, {rows, columns, run_bytes});
    const Tensor out = reserve(convert ? convert->dtype : uint8, {columns, rows, run_bytes});
    const auto source_of = [&](int64_t place) {
      const int64_t run = place / run_bytes;
      return (run % rows * columns + run / rows) * run_bytes + place % run_bytes;
    };
    check_samples(x, out, source_of, [&] {
      rearrange(x, "r c n -> c r n", {}, {.out = out, .convert = convert, .kernel = kernel});
    });
  }
};

TEST_F(CudaHuge, Copies) {
  check("general", 70001, 70003, 1);
  check("general", 2, 4300000001, 1);
  check("tile", 70001, 70003, 1);
  check("byte_matrix", 70001, 70003, 1);
  check("tile", 70016, 70400, 1);
  check("tile", 4300000001, 3, 1);
  check("tile", 2, 4300000000, 1);
  check("tile", 1100000000, 4, 1);
  check("general", 3000, 3001, 512);
  check("general", 3000, 3001, 515);
  check("general", 9000, 9001, 515);
}

TEST_F(CudaHuge, Conversions) {
  check("general", 70001, 70003, 1, Convert{int8});
  check("tile", 70016, 70400, 1, Convert{int8});
}

TEST_F(CudaHuge, ScalesInATensor) {
  constexpr int64_t kSide = 47008;
  constexpr int64_t kLast = kSide * kSide - 1;
  const Tensor x = reserve(int8, {kSide, kSide});
  const Tensor scales = reserve(float32, {kSide, kSide});
  x.data<int8_t>()[kLast] = 3;
  scales.data<float>()[kLast] = 5;
  for (const std::string_view kernel : {"general", "tile"}) {
    const Tensor out = reserve(float32, {kSide, kSide});
    dequantize(x, scales, float32, {}, 0, {.out = out, .kernel = kernel});
    EXPECT_EQ(out.data<float>()[kLast], 15) << kernel;
  }
}

TEST_F(CudaHuge, Padding) {
  constexpr int64_t kLength = 4300000001;
  const Tensor out = reserve(uint8, {1, kLength});
  const std::vector<std::byte*> stored = bytes_stored_by([&] {
    space_to_batch(reserve(uint8, {1, 2}), {1}, {{0, kLength - 2}}, 9, {.out = out});
  });
  ASSERT_EQ(stored.back(), out.data<std::byte>() + kLength - 1);
  EXPECT_TRUE(std::all_of(stored.begin() + 2, stored.end(),
                          [](const std::byte* byte) { return *byte == std::byte{9}; }));
}

// Splitting 17 axes gives 34 loops, more than a tensor has axes.
TEST_F(CudaHuge, MoreLoopsThanAxes) {
  Dims shape{1};
  Dims block;
  for (int axis = 0; axis < 17; ++axis) {
    shape.push_back(4);
    block.push_back(2);
  }
  const oracle::Definition definition = oracle::space_to_batch(shape, block, Margins(17));
  const Placement input = contiguous(shape, 1);
  for (const std::string_view kernel : {"general", "tile"}) {
    SCOPED_TRACE(kernel);
    const Tensor x = reserve(uint8, shape);
    const Tensor out = reserve(uint8, definition.shape);
    const auto source_of = [&](int64_t place) {
      Dims index = definition.shape;
      for (int axis = index.size() - 1; axis >= 0; place /= definition.shape[axis--]) {
        index[axis] = place % definition.shape[axis];
      }
      Dims source;
      definition.source(index, source);
      return input.offset_of(source);
    };
    check_samples(x, out, source_of,
                  [&] { space_to_batch(x, block, {}, 0, {.out = out, .kernel = kernel}); });
  }
}

TEST_F(CudaHuge, SparseEntries) {
  constexpr int64_t kEntries = 2200000001;
  const Tensor indices = reserve(int32, {kEntries, 2});
  const Tensor out = reserve(int32, {kEntries, 1});
  int32_t* last = indices.data<int32_t>() + 2 * (kEntries - 1);
  last[0] = 3;
  last[1] = 5;
  sparse_reshape(indices, {4, 6}, {24}, {.out = out});
  EXPECT_EQ(out.data<int32_t>()[kEntries - 1], 23);
  last[1] = 6;
  EXPECT_ERROR(sparse_reshape(indices, {4, 6}, {24}, {.out = out}), "entry 2200000000");
}

}  // namespace
}  // namespace restride::test
