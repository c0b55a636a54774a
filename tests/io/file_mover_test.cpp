#include "io/file_mover.hpp"

#include <gtest/gtest.h>

#include <filesystem>

#include "restride/ops.hpp"
#include "restride/views.hpp"
#include "runtime/plan_state.hpp"
#include "support/chains.hpp"
#include "support/passes.hpp"

namespace restride::io {
namespace {

using test::ChainCase;
using test::Random;

std::vector<Pass> passes_of(const Plan& plan) {
  const Chain& chain = Plan::State::of(plan).chain.value();
  return plan_passes(chain, chain.results(), plan.inputs(), plan.outputs(), PastLimit::AddPass);
}

std::string temporary_name() {
  return unused_name_beside(std::filesystem::temp_directory_path() / "");
}

// Runs the plan in memory, and from file to file.
void check_mover(const Plan& plan, const std::vector<Tensor>& inputs,
                 const std::vector<FilePlace>& places, const BufferSizes& sizes) {
  std::string expected(plan.output().byte_count(), '\0');
  plan.run(inputs, Tensor::borrow(static_cast<void*>(expected.data()), plan.output()));

  OutputFile output(temporary_name());
  const FilePlace result = output.reserve(std::ssize(expected) + 1);
  int64_t reported = 0;
  FileMover mover(
      output, [&](int64_t bytes) { reported += bytes; }, sizes);
  mover.add(passes_of(plan), places, result);
  mover.finish();
  std::string actual(expected.size(), '\0');
  result.read(0, actual);
  EXPECT_TRUE(actual == expected) << plan.explain();
  EXPECT_EQ(reported, std::ssize(expected));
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
  check_mover(plan, inputs, places, {block / random.pick({1, 4}) + 64, block, 2 * block});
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

// How many times over the pages are read, and written, if none stays in the cache between blocks.
std::pair<double, double> page_traffic(const Plan& plan) {
  constexpr int64_t kPage = 4096;
  const auto in_pages = [](const Runs& runs) { return runs.count() * (runs.run_bytes + kPage); };
  const BufferSizes sizes;
  int64_t read = 0;
  int64_t written = 0;
  const auto count = [&](const Block& block) {
    EXPECT_LE(block.destination.bytes(), sizes.large_block);
    written += in_pages(block.destination);
    for (const BoxCopy& box : block.copies) {
      if (box.source < 0) continue;
      cut_into_strips(box.plan, sizes.strip,
                      [&](const CopyPlan&, const Runs& runs) { read += in_pages(runs); });
    }
  };
  Pass pass = passes_of(plan).at(0);
  cut_into_blocks(split_off_scattered_reads(pass, 9, sizes.large_block), sizes.large_block, count);
  cut_into_blocks(pass, sizes.large_block, count);
  const auto bytes = static_cast<double>(plan.output().byte_count());
  return {static_cast<double>(read) / bytes, static_cast<double>(written) / bytes};
}

TEST(FileMover, TouchesEachPageAboutOnce) {
  for (const Plan& plan :
       {plan::rearrange({uint8, {200'003, 210'001}}, "a b -> b a"),
        plan::rearrange({float16, {301, 299, 303, 297}}, "a b c d -> d b c a"),
        plan::rearrange({uint8, {70'000, 70'000, 3}}, "h w c -> c w h"),
        plan::pad({float32, {3'000'000, 500}}, {{1, 1}, {2, 2}}, PadMode::Reflect),
        plan::stack(std::vector(3, TensorSpec(uint8, {50'000, 50'000})), -1)}) {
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

TEST(FileMover, TouchesEachPageAboutTwiceWhereShortRunsAreTransposed) {
  for (const Plan& plan : {plan::fuse(TensorSpec(float32, {1024, 1024, 1024}), padded_and_reversed),
                           plan::fuse(TensorSpec(float32, {60'000, 2048, 8}), rolled_planes)}) {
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
