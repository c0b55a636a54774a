#include <EGL/egl.h>
#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <thread>
#include <vector>

#include "restride/restride.hpp"
#include "support/checker.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

const Device& gles() { return find_device("gles"); }

template <class T>
Tensor on_gpu(const std::vector<T>& elements, const Dims& shape) {
  return Tensor::borrow(elements.data(), shape).to(gles());
}

// The axes merge to less than 2^64, and often to more than 2^32.
SparseCase sparse_within_limit(Random& random) {
  return sparse_case(random, random.pick<int64_t>({3, 70, 700}), random.pick<int>({12, 32, 63}));
}

TEST(Gles, MatchesTheOracle) {
  Checker checker(gles(), Kernels::Chosen);
  EXPECT_EQ(checker.check_random(any_op, 1500), "");
  EXPECT_EQ(checker.check_random(any_kernel, 500), "");
  EXPECT_EQ(checker.check_random(any_chain_without_conversion, 300), "");
  EXPECT_EQ(checker.check_random(any_large_kernel, 6), "");
  EXPECT_EQ(checker.check_random(sparse_within_limit, 500), "");
  EXPECT_EQ(checker.never_chosen(), "");
}

TEST(Gles, MovesTensorsLongerThanATexturesSide) {
  Checker checker(gles(), Kernels::Chosen);
  for (const DType dtype : {uint8, uint16, int32, int64}) {
    EXPECT_EQ(checker.check(permute_case(dtype, {40000, 4}, {1, 0})), "");
  }
}

TEST(Gles, CopiesWithinOneTexture) {
  const Tensor frame = on_gpu<uint8_t>({1, 2, 3, 4, 5, 6, 7, 8}, {2, 4});
  copy(slice(frame, 1, 0, 2), {.out = slice(frame, 1, 2, 4)});
  EXPECT_EQ(values<uint8_t>(frame), (std::vector<uint8_t>{1, 2, 1, 2, 5, 6, 5, 6}));
}

TEST(Gles, ViewsShareTheTexture) {
  const Tensor x = on_gpu<int32_t>({1, 2, 3, 16777217}, {2, 2});
  const Tensor view = expand_dims(permute(x, {1, 0}), 1);
  EXPECT_EQ(view.address().handle, x.address().handle);
  EXPECT_EQ(values<int32_t>(view), (std::vector<int32_t>{1, 3, 2, 16777217}));
}

TEST(Gles, TakesByIndicesOfAnyTypeOnEitherDevice) {
  const Tensor x = on_gpu<float>({5, 6, 7}, {3});
  const std::vector<float> expected{7, 5, 6};
  EXPECT_EQ(values<float>(take(x, {2, -3, 1})), expected);
  EXPECT_EQ(values<float>(take(x, on_gpu<int8_t>({2, -3, 1}, {3}))), expected);
  EXPECT_EQ(values<float>(take(x, on_gpu<int64_t>({2, -3, 1}, {3}))), expected);
  EXPECT_EQ(values<float>(take(x, flip(on_gpu<uint32_t>({1, 0, 2}, {3})))), expected);
  EXPECT_REFUSED(take(x, on_gpu<uint64_t>({UINT64_MAX}, {1})), "out of range");
}

TEST(Gles, TransfersAnyRangeOfBytes) {
  std::vector<uint8_t> expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  const Tensor x = on_gpu(expected, {1000});
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const int64_t begin = random.between(0, 999);
    const int64_t count = random.between(1, 1000 - begin);
    const Address address{x.address().handle, begin};
    for (int64_t i = begin; i < begin + count; ++i) expected[i] += 7;
    gles().upload(&expected[begin], address, count, nullptr);
    ASSERT_EQ(values<uint8_t>(x), expected);
    std::vector<uint8_t> part(count);
    gles().download(address, part.data(), count, nullptr);
    ASSERT_TRUE(std::equal(part.begin(), part.end(), &expected[begin]));
  }
}

TEST(Gles, ReshapesSparseTensorsWhoseSizePasses2To63) {
  const Tensor indices = on_gpu<int64_t>({1604, 4197, 1630, 4208, 868130}, {1, 5});
  const auto result = sparse_reshape(indices, {1605, 4198, 1631, 4209, 868131}, {6737790, -1});
  EXPECT_EQ(values<int64_t>(result.indices), (std::vector<int64_t>{6737789, 5959614271148}));
}

TEST(Gles, DividesNumbersNear2To64) {
  const int64_t side = 4294967291;  // Its square is just below 2^64.
  const Tensor indices = on_gpu<int64_t>({side - 1, side - 3}, {1, 2});
  const auto result = sparse_reshape(indices, {side, side - 2}, {side - 2, side});
  EXPECT_EQ(values<int64_t>(result.indices), (std::vector<int64_t>{side - 3, side - 1}));
}

TEST(Gles, NamesTheFirstBadSparseEntry) {
  for (const int64_t bad : {int64_t{-1}, int64_t{6}, int64_t{1} << 32}) {
    std::vector<int64_t> matrix(2000, 1);
    matrix[2 * 700 + 1] = matrix[2 * 701 + 1] = matrix[2 * 999 + 1] = bad;
    const Tensor indices = on_gpu(matrix, {1000, 2});
    EXPECT_REFUSED(sparse_reshape(indices, {4, 6}, {-1}), "entry 700");
    EXPECT_NO_THROW(sparse_reshape(indices, {4, 6}, {-1}, {.check_indices = false}));
  }
  const Tensor negative = on_gpu<int32_t>({0, -1}, {2, 1});
  EXPECT_REFUSED(sparse_reshape(negative, {int64_t{1} << 40}, {2, -1}), "entry 1");
}

TEST(Gles, RefusesByName) {
  const Tensor x = Tensor::empty(uint8, {3, 2}, gles());
  EXPECT_REFUSED(copy(x, {.convert = Convert{float32}}), "support Convert");
  EXPECT_REFUSED(Tensor::empty(uint8, {int64_t{1} << 31}, gles()), "too large");

  const Tensor buffer = Tensor::empty(uint8, {8}, gles());
  const Tensor woven(TensorSpec(uint8, {3, 2}, {2, 3}, gles()), buffer.address());
  EXPECT_REFUSED(copy(x, {.out = woven}), "interleave");

  const int64_t huge = (int64_t{1} << 40) + 1;
  const Tensor indices = on_gpu<int64_t>({0, 0}, {1, 2});
  EXPECT_REFUSED(sparse_reshape(indices, {huge, huge + 1}, {huge + 1, huge}), "2^64");
}

TEST(Gles, ServesManyThreadsAndStaysCurrentOnNone) {
  std::array<std::string, 3> failures;
  std::vector<std::thread> threads;
  threads.reserve(failures.size());
  for (int i = 0; i < std::ssize(failures); ++i) {
    threads.emplace_back([&failures, i] {
      failures[i] = Checker(gles(), Kernels::Chosen).check_random(any_op, 40, 100 * i);
      if (eglGetCurrentContext() != EGL_NO_CONTEXT) failures[i] += "the context is still current";
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::string& failure : failures) EXPECT_EQ(failure, "");
}

TEST(Gles, GivesTheCallersContextBack) {
  const Tensor x = on_gpu<int32_t>({1, 2, 3}, {3});
  constexpr EGLenum kSurfaceless = 0x31DD;
  EGLDisplay display = eglGetPlatformDisplay(kSurfaceless, nullptr, nullptr);
  const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
  EGLContext callers = eglCreateContext(display, nullptr, EGL_NO_CONTEXT, version);
  ASSERT_NE(callers, EGL_NO_CONTEXT);
  ASSERT_TRUE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, callers));
  EXPECT_EQ(values<int32_t>(copy(flip(x))), (std::vector<int32_t>{3, 2, 1}));
  EXPECT_EQ(eglGetCurrentContext(), callers);
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  eglDestroyContext(display, callers);
}

}  // namespace
}  // namespace restride::test
