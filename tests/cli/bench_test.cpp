// The benchmark's check and reports, and large plans in pieces. No test depends on a speed.
#include <cstring>

#include "bench/cases.hpp"
#include "bench/floor.hpp"
#include "bench/verify.hpp"
#include "pieces.hpp"
#include "restride/restride.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;
using Bench = ShellTest;

Tensor hashes(DType dtype, const Dims& shape) {
  Tensor x = Tensor::empty(dtype, shape);
  fill_with_hashes(x);
  return x;
}

Tensor result_of(const Plan& plan, const Tensor& x) {
  Tensor out = Tensor::empty(plan.output().dtype(), plan.output().shape());
  Progress progress(out.spec().byte_count());
  progress.hide();
  run_with_progress(plan, x, out, progress);
  EXPECT_EQ(progress.done(), out.spec().byte_count());
  return out;
}

bool same_bytes(const Tensor& a, const Tensor& b) {
  return std::memcmp(a.data(), b.data(), a.spec().byte_count()) == 0;
}

TEST(Verify, PassesRightResultsAndFindsOneWrongBit) {
  const std::vector<CaseGroup> groups = read_workloads(R"json({"all": [
    {"name": "a", "dtype": "uint8", "shape": [6, 5], "pattern": "(h p) w->p (w h)", "axes": {"p": 2}},
    {"name": "b", "dtype": "bytes3", "shape": [2, 1, 3, 4], "pattern": "a 1 ... -> (...) () a"},
    {"name": "c", "dtype": "complex128", "shape": [], "pattern": " -> 1"},
    {"name": "d", "dtype": "float16", "shape": [2, 12, 3, 5],
     "op": {"name": "depth_to_space", "block": [2, 3], "layout": "NCHW", "order": "CRD"}},
    {"name": "e", "dtype": "float32", "shape": [2, 4, 6, 3],
     "op": {"name": "space_to_depth", "block": 2, "layout": "DHWC"}}]})json");
  ASSERT_EQ(groups.at(0).cases.size(), 5U);
  for (const Case& row : groups[0].cases) {
    const Tensor x = hashes(row.dtype, row.shape);
    const Tensor out = result_of(row.operation.plan_dense(x.spec()), x);
    const auto verify = [&] { verify_result(row.operation, row.shape, out); };
    EXPECT_NO_THROW(verify()) << row.name;
    out.data<std::byte>()[out.spec().byte_count() - 1] ^= std::byte{1};
    EXPECT_TRUE(
        refuses(verify, "wrong at element " + std::to_string(out.spec().element_count() - 1)));
  }
}

TEST(Floor, CopiesEveryByte) {
  set_num_threads(3);
  const Tensor from = hashes(uint8, {1001});
  const Tensor to = slice(hashes(uint8, {1004}), 0, 3, {});
  EXPECT_GT(floor_seconds(from, to), 0);
  EXPECT_TRUE(same_bytes(from, to));
}

TEST(Workloads, AllPlan) {
  std::string counts;
  for (const CaseGroup& group : read_workloads(built_in_workloads())) {
    counts += group.name + ' ' + std::to_string(group.cases.size()) + ' ';
    for (const Case& row : group.cases)
      EXPECT_NO_THROW(row.operation.plan_dense({row.dtype, row.shape})) << row.name;
  }
  EXPECT_EQ(counts, "depth 16 models 14 hptt 57 ");
}

TEST(Workloads, AGroupsShareIsTheGeometricMean) {
  CaseGroup group = {"g", std::vector<Case>(3)};
  EXPECT_FALSE(group.share());
  group.cases[0].measured = {"k", 1'000'000'000, 10, 1};
  group.cases[2].measured = {"k", 1'000'000'000, 10, 9};
  EXPECT_DOUBLE_EQ(*group.share(), 0.3);
  EXPECT_DOUBLE_EQ(group.cases[0].measured->gigabytes_per_second(), 0.2);
  EXPECT_TRUE(contains(table_foot(group), "30%"));
}

TEST_F(Bench, ChoosesCases) {
  const auto row = [](const std::string& name) {
    return R"({"name": ")" + name +
           R"(", "dtype": "int8", "shape": [4, 5], "pattern": "a b -> b a"})";
  };
  write("w.json", "{\"g\": [" + row("g0") + "," + row("g1") + "," + row("g2") + "], \"h\": [" +
                      row("h0") + "," + row("h1") + "]}");
  EXPECT_EQ(output_of("restride bench g,h1 --workloads w.json --every 2 --kernel reference --json"
                      " | sed -n 's/.*\"name\": \"\\(.*\\)\".*/\\1/p'"),
            "g\ng0\ng2\nh\nh1\n");
}

TEST_F(Bench, RefusesBadRequests) {
  write("w.json", R"({"g": [{"name": "x", "dtype": "int8", "pattern": "a -> a"}]})");
  EXPECT_TRUE(
      fails("restride bench --workloads w.json", 1, "case 1 of 'g': key 'shape' not found"));
  EXPECT_TRUE(fails("restride bench deep", 2, "the groups are depth, models, hptt"));
  EXPECT_TRUE(fails("restride bench --kernel none", 2, "no kernel 'none'"));
  EXPECT_TRUE(fails("restride bench --every 0", 2, "--every"));
  EXPECT_TRUE(fails("restride bench 'a -> a'", 2, "--shape"));
  EXPECT_TRUE(fails("restride bench 'a -> a' --shape 0", 1, "empty"));
  EXPECT_TRUE(fails("restride bench --device none", 1, "none"));
}

TEST(Pieces, GiveTheSameResultAsTheWholePlan) {
  const Tensor matrix = hashes(uint64, {2053, 2049});
  const Tensor frame = hashes(uint8, {3, 4099, 701});
  const Tensor indices = Tensor::empty(int64, {1'400'003, 1});
  std::memset(indices.data(), 0, indices.spec().byte_count());
  for (int64_t i = 0; i < 1'400'003; i += 101) indices.data<int64_t>()[i] = i % 60;
  Convert per_row = {float32, std::vector<float>(4099), {}, 1};
  for (size_t i = 0; i < per_row.scale.size(); ++i) per_row.scale[i] = static_cast<float>(i);
  const Tensor flipped = flip(frame, 1);

  const std::vector<Tensor> inputs = {matrix, matrix, flipped, indices};
  const auto make_plans = [&] {
    return std::vector<Plan>{
        plan::copy(matrix.spec()), plan::rearrange(matrix.spec(), "a b -> b a"),
        plan::rearrange(flipped.spec(), "c h w -> h c w", {}, {.convert = per_row}),
        plan::sparse_reshape(indices.spec(), {60}, {3, 4, 5})};
  };
  const std::vector<Plan> whole = make_plans();
  cut_large_plans();
  const std::vector<Plan> cut = make_plans();
  for (size_t i = 0; i < cut.size(); ++i) {
    EXPECT_EQ(cut[i].kernels().at(0), "pieces") << i;
    EXPECT_TRUE(same_bytes(result_of(cut[i], inputs[i]), result_of(whole[i], inputs[i]))) << i;
  }
  indices.data<int64_t>()[1'400'000] = 60;
  EXPECT_TRUE(refuses([&] { result_of(cut.back(), indices); }, "entry 1400000"));
}

}  // namespace
}  // namespace restride::cli
