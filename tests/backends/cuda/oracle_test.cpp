// Every kernel against the oracle. These run on the emulator and on a real GPU alike.
#include <cstring>
#include <numeric>
#include <set>

#include "gpu_fixture.hpp"
#include "restride/restride.hpp"
#include "support/checker.hpp"
#include "support/hard_conversions.hpp"
#include "support/helpers.hpp"
#include "support/passes.hpp"

namespace restride::test {
namespace {

using CudaOracle = OnGpu;

TEST_F(CudaOracle, EveryKernelIsChosenAndRight) {
  Checker checker(gpu());
  EXPECT_EQ(checker.check_random(any_op, 600), "");
  EXPECT_EQ(checker.check_random(any_kernel, 600), "");
  EXPECT_EQ(checker.check_random(any_conversion, 400), "");
  EXPECT_EQ(checker.check_random(any_sparse_op, 300), "");
  // Few random placements are aligned enough for the widest accesses.
  const auto aligned = [](Random& random) {
    return kernel_case(random, random_dtype(random), 96 << 10);
  };
  EXPECT_EQ(checker.check_random(aligned, 200), "");
  const auto byte_matrices = [](Random& random) {
    const Dims shape{random.between(1, 2), random.between(64, 270), random.between(64, 270)};
    return permute_case(uint8, shape, random.one_in(2) ? Dims{0, 2, 1} : Dims{2, 0, 1});
  };
  EXPECT_EQ(checker.check_random(byte_matrices, 10), "");
  EXPECT_EQ(checker.never_chosen(), "");
}

TEST_F(CudaOracle, SplitsTakesAndQuantizes) {
  EXPECT_EQ(Checker(gpu(), Kernels::Chosen).check_random(any_chain_with_operands, 200), "");
  EXPECT_EQ(Checker(gpu(), Kernels::Chosen, {.check_indices = false})
                .force("general")
                .check_random(any_chain_with_operands, 50, 200),
            "");
}

// Unforced, few of these small boxes would get a launch of their own.
TEST_F(CudaOracle, TilesTakeBundlesRepeatsAndScalesThatAreTensors) {
  Checker checker(gpu());
  checker.force("tile");
  EXPECT_EQ(checker.check_random(any_bundle, 40, 40), "");
  EXPECT_LT(checker.take_refusals(), 20);
  EXPECT_EQ(checker.check_random(any_chain_with_operands, 100, 250), "");
  EXPECT_LT(checker.take_refusals(), 70);
  EXPECT_EQ(checker.check_random(any_chain, 100, 300), "");
  EXPECT_LT(checker.take_refusals(), 50);
}

// The same chain on the CPU, which the oracle has checked, serves for tensors this large.
void expect_as_on_the_cpu(const Device& gpu, const std::vector<Tensor>& xs,
                          const std::function<Tensor(const std::vector<Tensor>&)>& chain,
                          const std::set<std::string_view>& kernels) {
  std::vector<Tensor> there;
  std::vector<TensorSpec> specs;
  specs.reserve(xs.size());
  for (const Tensor& x : xs) specs.push_back(there.emplace_back(x.to(gpu)).spec());
  const Plan plan = plan::fuse(specs, chain);
  const std::vector<std::string_view> chosen = plan.kernels();
  EXPECT_EQ(std::set(chosen.begin(), chosen.end()), kernels);
  EXPECT_TRUE(packed_bytes(run_plan(plan, there)) == packed_bytes(chain(xs)));
}

Tensor noise(DType dtype, const Dims& shape) {
  Random random(product(shape));
  const Bytes bytes = random_bytes(random, product(shape) * dtype.size);
  return copy(Tensor::borrow(bytes.data(), TensorSpec(dtype, shape)));
}

TEST_F(CudaOracle, BoxesThatLieBetweenEachOtherTakeSeveralRounds) {
  const auto framed = [](const std::vector<Tensor>& xs) {
    return pad(xs[0], {{0, 0}, {1, 2}, {35, 3}}, PadMode::Constant, 7);
  };
  expect_as_on_the_cpu(gpu(), {noise(uint8, {9, 500, 501})}, framed, {"general"});
  expect_as_on_the_cpu(gpu(), {noise(int32, {90, 77, 50})}, framed, {"general"});
}

TEST_F(CudaOracle, PlanesOfAnOddSizeBecomePixelsInTiles) {
  const Tensor plane = noise(uint8, {2, 700'003});
  const auto pixels = [](const std::vector<Tensor>& xs) { return stack(xs, -1); };
  const std::vector planes{flatten(plane), flatten(flip(plane, 0)), flatten(flip(plane, 1))};
  expect_as_on_the_cpu(gpu(), planes, pixels, {"general", "tile"});
}

TEST_F(CudaOracle, ARepeatedPixelLiesInItsTileOnce) {
  const auto nearest = [](const std::vector<Tensor>& xs) {
    return repeat(xs[0], "h w c -> (h 3) (w 2) c");
  };
  expect_as_on_the_cpu(gpu(), {noise(uint8, {7, 4500, 3})}, nearest, {"tile"});
}

TEST_F(CudaOracle, ScalesNeedNotBeAligned) {
  const Tensor x = noise(int8, {6, 400});
  const std::vector<float> numbers{0.5F, 3, -2, 7, 0.25F, 1};
  const Tensor bytes = Tensor::empty(uint8, {25}, gpu());
  const Address odd{bytes.address().handle, 1};
  gpu().upload(numbers.data(), odd, 24, nullptr);
  const Tensor scales({float32, {6, 1}, gpu()}, odd, bytes.owner());
  EXPECT_EQ(values<float>(dequantize(x.to(gpu()), scales, float32)),
            values<float>(dequantize(x, tensor_of({6, 1}, numbers), float32)));
}

TEST_F(CudaOracle, TakesIndicesFromTheHostInManyLaunches) {
  std::vector<int64_t> indices(9000);
  for (int i = 0; i < 9000; ++i) indices[i] = -(i * 7 % 300) - 1;
  const Tensor x = iota({2, 300});
  Convert convert{float32, std::vector<float>(9000), {}, 1};
  std::iota(convert.scale.begin(), convert.scale.end(), 0.5F);
  const auto picked = [&](const Tensor& y) {
    return copy(take(y, indices, 1), {.convert = convert});
  };
  const Tensor there = x.to(gpu());
  const std::vector<float> expected = values<float>(picked(x));
  EXPECT_EQ(values<float>(picked(there)), expected);
  EXPECT_EQ(values<float>(run_plan(plan::fuse(there.spec(), picked), {there})), expected);
}

TEST_F(CudaOracle, NamesABadIndexOrElseLeavesItsElementsOut) {
  const Tensor x = iota({3, 2}).to(gpu());
  const Tensor indices = tensor_of<int64_t>({5}, {-1, 3, INT64_MIN, INT64_MAX, -4}).to(gpu());
  const Tensor out = iota({5, 2}).to(gpu());
  EXPECT_REFUSED(take(x, indices, 0, {}, {.out = out}), "index 3, number 1 of the indices");
  EXPECT_EQ(values(out), values(iota({10})));
  take(x, indices, 0, {}, {.out = out, .check_indices = false});
  EXPECT_EQ(values(out), Ints({4, 5, 2, 3, 4, 5, 6, 7, 8, 9}));
  EXPECT_EQ(values(take(x, indices, 0, -1)), Ints(10, -1));
}

TEST_F(CudaOracle, ManyBoxesInOneLaunch) {
  Checker checker(gpu(), Kernels::Chosen);
  EXPECT_EQ(checker.check_random(any_bundle, 40), "");
  EXPECT_EQ(checker.check_random(any_batch, 15), "");
  EXPECT_EQ(checker.check_random(any_thin_margins, 10), "");
}

TEST_F(CudaOracle, Chains) {
  Checker checker(gpu(), Kernels::Chosen);
  EXPECT_EQ(checker.check_random(any_chain, 300), "");
  EXPECT_EQ(checker.check_random(any_large_chain, 6), "");
}

TEST_F(CudaOracle, ConvertsExactlyBetweenEveryPairOfTypes) {
  Checker checker(gpu(), Kernels::Chosen);
  EXPECT_EQ(check_every_pair_of_types(checker), "");
  EXPECT_EQ(check_extreme_scales(checker), "");
}

TEST_F(CudaOracle, ManyTiles) {
  Checker checker(gpu(), Kernels::Chosen);
  EXPECT_EQ(checker.check_random(any_large_kernel, 30), "");
  const auto conversion = [](Random& random) {
    const Case plain = kernel_case(random, random_convertible_dtype(random), 96 << 10);
    return converted(random, plain);
  };
  EXPECT_EQ(checker.check_random(conversion, 60), "");
}

TEST_F(CudaOracle, RaggedEndsThatMoveApart) {
  const auto cast = [](Random& random) {
    const Dims shape{random.between(130'000, 140'000), 3};
    const Convert convert{float32, {1, 2, 3}, {}, 1};
    return one_link(copy_call(shape), uint8, random.one_in(2) ? convert : Convert{float32});
  };
  EXPECT_EQ(Checker(gpu(), Kernels::Chosen).check_random(cast, 3), "");
}

TEST_F(CudaOracle, TilesOfManyShortLoops) {
  const auto permutation = [](Random& random) {
    Dims shape;
    while (product(shape) < 8000) shape.push_back(random.pick({2, 2, 3, 4, 5, 8, 12, 15, 28}));
    const Case plain = permute_case(random_dtype(random), shape, random.permutation(shape.size()));
    return random.one_in(3) ? scattered(random, plain) : plain;
  };
  EXPECT_EQ(Checker(gpu(), Kernels::Chosen).check_random(permutation, 60), "");
}

TEST_F(CudaOracle, EveryInterleaveAtEveryAlignment) {
  Checker checker(gpu(), Kernels::Chosen);
  for (const int64_t size : {1, 2, 4, 8}) {
    for (const int64_t rows : {2, 4}) {
      for (const Dims& shape : {Dims{3, rows, 400}, Dims{3, 400, rows}}) {
        for (const int64_t offset : {0, 1, 4, 8}) {
          Case interleave = permute_case(DType::opaque(size), shape, {0, 2, 1});
          interleave.input = strided(shape, interleave.input.strides, size, offset);
          EXPECT_EQ(checker.check(interleave), "");
        }
      }
    }
  }
}

TEST_F(CudaOracle, RunsAtEveryAlignment) {
  Checker checker(gpu(), Kernels::Chosen);
  for (int64_t offset = 0; offset < 16; ++offset) {
    // Odd strides take the rows through every pair of alignments.
    const Dims shape{16, 256 + offset};
    Case crop = copy_case(uint8, shape);
    crop.input = strided(shape, {288, 1}, 1, offset);
    crop.output = strided(shape, {289, 1}, 1);
    EXPECT_EQ(checker.check(crop), "");
  }
}

TEST_F(CudaOracle, ASideLongerThanAGridOfTwoDimensions) {
  EXPECT_EQ(Checker(gpu(), Kernels::Chosen).check(permute_case(uint8, {2200000, 3}, {1, 0})), "");
}

TEST_F(CudaOracle, ReversedChannelsToNormalisedPlanes) {
  const Dims shape{70, 100, 3};
  Case image = permute_case(uint8, shape, {2, 0, 1});
  image.input = strided(shape, {300, 3, -1}, 1);
  image.convert = Convert{float16, {0.017F, 0.018F, 0.019F}, {-2.1F, -2.0F, -1.8F}, 2};
  EXPECT_EQ(Checker(gpu()).check(image), "");
}

TEST_F(CudaOracle, MoreScalesThanOneLaunchCarries) {
  Checker checker(gpu());
  for (const int64_t channels : {254, 256, 3456, 3458, 9000}) {
    std::vector<float> scale(channels);
    std::iota(scale.begin(), scale.end(), 1.0F);
    for (Case weights :
         {permute_case(int8, {3, channels}, {1, 0}),
          rearrange_case(int8, {{3, 2, channels / 2}, {{0}, {1, 2}}, {{2, 0, 1}}})}) {
      scale.resize(weights.input.shape[1]);
      weights.convert = Convert{float32, scale, {0.5F}, 1};
      EXPECT_EQ(checker.check(weights), "");
    }
  }
}

TEST_F(CudaOracle, SparseEntriesOfManyBlocksAndOfEveryWidth) {
  Checker checker(gpu());
  for (const int bits : {20, 63, 64, 126}) {
    const auto generate = [&](Random& random) { return sparse_case(random, 700, bits); };
    EXPECT_EQ(checker.check_random(generate, 15), "");
  }
}

TEST_F(CudaOracle, TheFirstBadSparseEntryIsNamedAndThenForgotten) {
  std::vector<int32_t> indices(2000, 1);
  const auto reshape = [&] {
    sparse_reshape(Tensor::borrow(indices.data(), {1000, 2}).to(gpu()), {4, 6}, {24});
  };
  for (const int32_t bad : {-1, 6}) {
    indices[2 * 300 + 1] = indices[2 * 900 + 1] = bad;
    EXPECT_ERROR(reshape(), "entry 300");
    indices[2 * 300 + 1] = indices[2 * 900 + 1] = 5;
    EXPECT_NO_THROW(reshape());
  }
}

}  // namespace
}  // namespace restride::test
