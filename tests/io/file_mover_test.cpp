#include "io/file_mover.hpp"

#include <gtest/gtest.h>

#include <filesystem>

#include "io/destinations.hpp"
#include "io/strips.hpp"
#include "restride/ops.hpp"
#include "restride/views.hpp"
#include "runtime/plan_state.hpp"
#include "support/chains.hpp"
#include "support/passes.hpp"

namespace restride::io {
namespace {

using test::ChainCase;
using test::Random;

const Chain& chain_of(const Plan& plan) { return Plan::State::of(plan).chain.value(); }

Passes passes_of(const Plan& plan) {
  const Chain& chain = chain_of(plan);
  return plan_passes(chain, chain.results(), plan.inputs(), plan.outputs(),
                     PastLimit::AddPassBetweenFiles);
}

std::string temporary_name() {
  return unused_name_beside(std::filesystem::temp_directory_path() / "");
}

// Runs the plan in memory, and from file to file.
void check_mover(const Plan& plan, const std::vector<Tensor>& inputs,
                 const std::vector<FilePlace>& places, const BufferSizes& sizes) {
  std::deque<std::string> expected;
  std::vector<Tensor> results;
  std::deque<OutputFile> outputs;
  std::vector<FilePlace> written;
  int64_t bytes = 0;
  for (const TensorSpec& spec : plan.outputs()) {
    void* const data = expected.emplace_back(spec.byte_count(), '\0').data();
    results.push_back(Tensor::borrow(data, spec));
    written.push_back(outputs.emplace_back(temporary_name()).reserve("x", spec.byte_count()));
    bytes += spec.byte_count();
  }
  plan.run(inputs, results);

  std::vector<StoredTensor> stored;
  stored.reserve(inputs.size());
  for (const Tensor& x : inputs) stored.push_back({x.spec(), places[stored.size()]});
  int64_t reported = 0;
  FileMover mover(
      outputs[0], [&](int64_t done) { reported += done; }, sizes);
  mover.add(chain_of(plan), stored, written);
  mover.finish();
  for (size_t i = 0; i < expected.size(); ++i) {
    std::string actual(expected[i].size(), '\0');
    written[i].read(0, actual);
    EXPECT_TRUE(actual == expected[i]) << "result " << i << " of " << plan.explain();
  }
  EXPECT_EQ(reported, bytes);
}

void check_with_tiny_buffers(const ChainCase& chain, Random& random) {
  OutputFile sources(temporary_name());
  std::deque<std::string> buffers;
  std::vector<Tensor> inputs;
  std::vector<TensorSpec> specs;
  std::vector<FilePlace> places;
  FilePlace next = sources.scratch();
  for (const test::PlacedInput& input : chain.inputs) {
    const test::Placement& placement = input.placement;
    std::string& bytes = buffers.emplace_back(placement.buffer_size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random.between(0, 63));  // No float is a NaN.
    specs.emplace_back(input.dtype, placement.shape, placement.strides);
    inputs.push_back(
        Tensor::borrow(static_cast<void*>(bytes.data() + placement.first), specs.back()));
    next.write(0, bytes);
    places.emplace_back(next).offset += placement.first;
    next.offset += placement.buffer_size;
  }
  const Plan plan = chain.as_call().plan(specs, {});
  const int64_t block = std::max<int64_t>(plan.output().byte_count() / random.pick({1, 3, 20}), 64);
  SCOPED_TRACE(describe(chain.as_call()));
  check_mover(plan, inputs, places, {block / random.pick({1, 4}) + 64, block, 4 * block});
}

TEST(FileMover, AgreesWithThePlanInMemory) {
  const std::pair<ChainCase (*)(Random&), int> kinds[] = {{test::any_chain, 200},
                                                          {test::any_large_chain, 40},
                                                          {test::any_thin_margins, 20},
                                                          {test::any_bundle, 10}};
  for (const auto& [generate, count] : kinds) {
    for (int seed = 0; seed < count && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      Random random(seed);
      const ChainCase chain = generate(random);
      if (!chain.has_operands() && chain.others.empty()) check_with_tiny_buffers(chain, random);
    }
  }
}

Tensor noise(DType dtype, const Dims& shape, Random& random) {
  const Tensor bytes = Tensor::empty(uint8, shape);
  for (uint8_t& byte : std::span(bytes.data<uint8_t>(), bytes.spec().element_count())) {
    byte = static_cast<uint8_t>(random.between(1, 100));
  }
  return copy(bytes, {.convert = Convert{dtype}});
}

// A flip, a cast and a permutation, each by chance.
Tensor any_view_or_cast(Tensor x, Random& random) {
  if (random.between(0, 2) == 0) x = flip(x, random.between(0, x.rank() - 1));
  if (random.between(0, 2) == 0) x = copy(x, {.convert = Convert{float32}});
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    axes.push_back(axis);
    std::swap(axes[axis], axes[random.between(0, axis)]);
  }
  return permute(x, axes);
}

Tensor any_take(const Tensor& x, Random& random) {
  const int64_t axis = random.between(0, x.rank() - 1);
  const int64_t size = x.shape()[axis];
  const bool fills = random.between(0, 2) == 0;
  std::vector<int64_t> indices(2 * random.pick({1, 3, 40}));
  for (int64_t& index : indices)
    index = random.between(fills ? -2 : -size, fills ? size : size - 1);
  if (random.between(0, 2) == 0) std::sort(indices.begin(), indices.end());
  return take(x, Tensor::borrow(indices, {2, indices.size() / 2}), axis,
              fills ? std::optional<Scalar>(int64_t{7}) : std::nullopt);
}

TEST(FileMover, AgreesOnSeveralResultsIndicesAndScales) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Dims shape = {random.between(1, 12), random.between(1, 40), random.pick({1, 3, 50, 700})};
    const Dims block = {random.between(1, 3), random.between(1, 9), random.pick({1, 16, 1000})};
    Dims counts;
    for (int axis = 0; axis < 3; ++axis) counts.push_back(ceil_div(shape[axis], block[axis]));
    const std::vector<Tensor> inputs = {noise(int8, shape, random),
                                        noise(random.pick({float32, bfloat16}), counts, random),
                                        noise(int8, counts, random)};
    const auto steps = [&](const std::vector<Tensor>& xs) {
      Tensor x = xs[0];
      if (seed % 4 == 1) x = dequantize(x, xs[1], bfloat16, block);
      if (seed % 4 == 2) x = dequantize(x, xs[1], random.pick({float32, float64}), block, xs[2]);
      x = any_view_or_cast(x, random);
      if (random.between(0, 1) == 0) x = any_view_or_cast(any_take(x, random), random);
      const int64_t axis = random.between(0, x.rank() - 1);
      const int64_t size = x.shape()[axis];
      std::vector<Tensor> parts =
          size <= 50 && seed % 3 == 0 ? unstack(x, axis) : split(x, {size / 3, size / 3, -1}, axis);
      if (seed % 5 == 0) parts.back() = copy(parts.back(), {.convert = Convert{int16}});
      return parts;
    };
    OutputFile sources(temporary_name());
    std::vector<TensorSpec> specs;
    std::vector<FilePlace> places;
    FilePlace next = sources.scratch();
    for (const Tensor& x : inputs) {
      const int64_t bytes = specs.emplace_back(x.spec()).byte_count();
      next.write(0, {static_cast<const char*>(x.data()), static_cast<size_t>(bytes)});
      places.push_back(std::exchange(next, next.moved_on(bytes)));
    }
    const int64_t bytes = random.pick({2 << 10, 16 << 10, 1 << 20});
    check_mover(plan::fuse(specs, steps), inputs, places, {bytes / 2, bytes, 4 * bytes});
  }
}

// How many times over the pages are read, and written, if none stays in the cache between blocks.
std::pair<double, double> page_traffic(const Plan& plan) {
  const auto in_pages = [](const Runs& runs) {
    return runs.count() * (runs.run_bytes + kPageBytes);
  };
  const BufferSizes sizes;
  const int64_t large_block = sizes.large_blocks / 2;
  const std::vector<int64_t> table = table_of(chain_of(plan));
  int64_t read = 0;
  int64_t written = 0;
  const auto count = [&](const Block& block) {
    EXPECT_LE(block.destination.bytes(), large_block);
    written += in_pages(block.destination);
    for (const BoxCopy& box : block.copies) {
      if (box.source < 0) continue;
      cut_into_strips(box, table, sizes.strip, sizes.block,
                      [&](const BoxCopy&, const Runs& runs) { read += in_pages(runs); });
    }
  };
  for (const Pass& whole : passes_of(plan)) {
    for (PassOfSome& some : split_by_destination(whole)) {
      cut_into_blocks(split_off_scattered_reads(some.pass, 9, large_block), large_block, count);
      cut_into_blocks(some.pass, large_block, count);
    }
  }
  double bytes = 0;
  for (const TensorSpec& spec : plan.outputs()) bytes += static_cast<double>(spec.byte_count());
  return {static_cast<double>(read) / bytes, static_cast<double>(written) / bytes};
}

std::vector<Tensor> columns(const Tensor& x) { return unstack(x, -1); }

Tensor shuffled(const Tensor& x, int64_t axis) {
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < x.shape()[axis]; ++i) indices.push_back(i * 7919 % x.shape()[axis]);
  return take(x, indices, axis);
}

TEST(FileMover, TouchesEachPageAboutOnce) {
  for (const Plan& plan :
       {plan::rearrange({uint8, {200'003, 210'001}}, "a b -> b a"),
        plan::rearrange({float16, {301, 299, 303, 297}}, "a b c d -> d b c a"),
        plan::rearrange({uint8, {70'000, 70'000, 3}}, "h w c -> c w h"),
        plan::pad({float32, {3'000'000, 500}}, {{1, 1}, {2, 2}}, PadMode::Reflect),
        plan::stack(std::vector(3, TensorSpec(uint8, {50'000, 50'000})), -1),
        plan::fuse(TensorSpec(float32, {1'000'000, 1000}), columns),
        plan::fuse(TensorSpec(float32, {1'000'000, 1000}),
                   [](const Tensor& x) { return shuffled(x, 1); }),
        plan::fuse(TensorSpec(uint8, {20'000, 64, 64, 3}),
                   [](const Tensor& x) { return shuffled(x, 0); })}) {
    const auto [read, written] = page_traffic(plan);
    EXPECT_LT(written, 1.6) << plan.explain();
    // Each of a reflection's side margins reads a page of every row again.
    EXPECT_LT(read, plan.kernels().size() == 9 ? 6 : 1.8) << plan.explain();
  }
}

Tensor padded_and_reversed(const Tensor& x) {
  return pad(permute(x, {2, 1, 0}), {{0, 0}, {0, 0}, {1, 1}});
}

Tensor rolled_planes(const Tensor& x) { return roll(permute(x, {2, 0, 1}), 1, 2); }

Tensor reshaped_between_permutations(const Tensor& x) {
  return permute(reshape(permute(x, {2, 1, 0}), {-1, 6425}), {1, 0});
}

TEST(FileMover, TouchesEachPageAboutTwiceWhereShortRunsAreTransposed) {
  for (const Plan& plan :
       {plan::fuse(TensorSpec(float32, {1024, 1024, 1024}), padded_and_reversed),
        plan::fuse(TensorSpec(float32, {60'000, 2048, 8}), rolled_planes),
        plan::fuse(TensorSpec(float64, {30, 1000, 257}), reshaped_between_permutations),
        plan::fuse(TensorSpec(float64, {300, 9000, 257}), reshaped_between_permutations)}) {
    const auto [read, written] = page_traffic(plan);
    EXPECT_LT(written, 2.6) << plan.explain();
    EXPECT_LT(read, 3) << plan.explain();
  }
}

TEST(FileMover, AgreesWithThePlanInMemoryByWayOfATemporary) {
  constexpr int64_t kBlock = 16 << 10;
  const Tensor x = Tensor::empty(uint8, {40, 50, 60});
  Random random(1);
  const std::span bytes(static_cast<char*>(x.data()), x.spec().byte_count());
  for (char& byte : bytes) byte = static_cast<char>(random.between(0, 127));
  const Convert scaled{float32, {1, 2, 3, 4, 5}, {}, 2};
  const auto converted = [&](const Tensor& t) {
    return padded_and_reversed(
        reshape(copy(reshape(t, {40, 600, 5}), {.convert = scaled}), t.shape()));
  };
  for (const Plan& plan : {plan::fuse(x.spec(), padded_and_reversed),
                           plan::fuse(x.spec(), rolled_planes), plan::fuse(x.spec(), converted)}) {
    Pass pass = passes_of(plan).back();
    ASSERT_FALSE(split_off_scattered_reads(pass, 9, kBlock).copies.empty()) << plan.explain();
    OutputFile source(temporary_name());
    source.scratch().write(0, {bytes.data(), bytes.size()});
    check_mover(plan, {x}, {source.scratch()}, {kBlock, kBlock, kBlock});
  }
}

}  // namespace
}  // namespace restride::io
