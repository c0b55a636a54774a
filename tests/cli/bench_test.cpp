// The benchmark's check and reports, and the count of progress. No test depends on a speed.
#include <cstring>
#include <numeric>
#include <set>

#include "bench/cases.hpp"
#include "bench/floor.hpp"
#include "bench/verify.hpp"
#include "progress.hpp"
#include "restride/restride.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;
using Bench = ShellTest;

Tensor hashes(DType dtype, const Dims& shape) {
  return make_inputs({Operation(find_op("copy")), {shape}, dtype})[0];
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
     "op": {"name": "space_to_depth", "block": 2, "layout": "DHWC"}},
    {"name": "f", "dtype": "int8", "shape": [2, 3],
     "op": {"name": "pad", "margins": [[1, 0], [4, 2]], "value": -7}},
    {"name": "g", "dtype": "int64", "shape": [[2, 3], [2, 1]], "inputs": 2,
     "op": {"name": "concatenate", "axis": 1}},
    {"name": "h", "dtype": "int32", "shape": [2, 6], "entries": 9,
     "op": {"name": "sparse_rearrange", "pattern": "a (b c) -> c b a", "sizes": {"c": 2}}}]})json");
  std::string shapes;
  for (const Case& row : groups[0].cases) {
    const std::vector<Tensor> inputs = make_inputs(row.call);
    const Tensor out = execute(row.call.plan(), inputs, {});
    shapes += to_string(out.shape());
    const auto verify = [&] { verify_result(row.call, inputs, out); };
    EXPECT_NO_THROW(verify()) << row.name;
    out.data<std::byte>()[out.spec().byte_count() - 1] ^= std::byte{1};
    EXPECT_TRUE(
        refuses(verify, "wrong at element " + std::to_string(out.spec().element_count() - 1)));
  }
  EXPECT_EQ(shapes, "[2, 15][12, 1, 2][1][2, 2, 6, 15][1, 2, 3, 24][3, 9][2, 8][9, 3]");
}

// Otherwise a kernel that mixed up two inputs, or two elements, could pass.
TEST(Verify, GetsInputsWhoseElementsDiffer) {
  std::set<uint32_t> seen;
  for (const Tensor& x : make_inputs({Operation(find_op("stack")), {{101}}, uint32, 3})) {
    seen.insert(x.data<uint32_t>(), x.data<uint32_t>() + 101);
  }
  EXPECT_EQ(seen.size(), 303U);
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
    for (const Case& row : group.cases) EXPECT_NO_THROW(row.call.plan()) << row.name;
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

TEST_F(Bench, CountsTheMeanOfTheBytesReadAndWritten) {
  const auto bytes = [&](const std::string& call) {
    return output_of("restride bench --json --threads 1 " + call +
                     " | sed -n 's/.*\"bytes\": //p'");
  };
  EXPECT_EQ(bytes("repeat 'a -> a 3' --shape 100 --dtype int8"), "200,\n");
  EXPECT_EQ(bytes("slice --axis 0 --stop 10 --shape 100 --dtype int8"), "10,\n");
  EXPECT_EQ(bytes("sparse-reshape --to -1 --shape 2,3,4 --entries 10"), "160,\n");
}

TEST_F(Bench, ItsJsonHasEveryKeyAndTheThreadsOfTheEnvironment) {
  const std::string json = output_of(
      "RESTRIDE_THREADS=3 restride bench depth-to-space --block=2 --layout=HWC --shape '(3, 5, 4)' "
      "--json");
  EXPECT_TRUE(contains(json, "\"threads\": 3"));
  for (const std::string key :
       {"version", "device", "description", "groups", "name", "cases", "dtype", "shape", "kernel",
        "seconds", "floor_seconds", "gb_per_second", "share"}) {
    EXPECT_TRUE(contains(json, '"' + key + "\":"));
  }
}

TEST_F(Bench, ForcesAndSearchesSchedules) {
  const std::string call =
      "restride bench 'a b -> b a' --shape 200,300 --kernel 'tile=4 src_run=4'";
  EXPECT_EQ(output_of(call + " --search | grep -c -e \"--kernel '\" -e 'none is faster'"), "1\n");
  EXPECT_TRUE(contains(output_of(call + " --search --json"), "\"best\":"));
  // Whatever wins, the words that are printed for it can be forced.
  const std::string words = call + R"sh( --search | sed -n "s/^ *--kernel '\(.*\)'$/\1/p")sh";
  EXPECT_TRUE(contains(
      output_of("restride explain 'a b -> b a' --shape 200,300 --kernel \"$(" + words + ")\""),
      "\n  settings "));
  EXPECT_TRUE(fails("restride bench --kernel tiles=1", 2, "no setting 'tiles'"));
}

TEST_F(Bench, RefusesBadRequests) {
  write("w.json", R"({"g": [{"name": "x", "dtype": "int8", "pattern": "a -> a"}]})");
  EXPECT_TRUE(
      fails("restride bench --workloads w.json", 1, "case 1 of 'g': key 'shape' not found"));
  write(
      "w.json",
      R"({"g": [{"name": "x", "dtype": "int8", "shape": [2], "op": {"name": "roll", "shift": 1.5}}]})");
  EXPECT_TRUE(fails("restride bench --workloads w.json", 1, "shift: '1.5' is not a whole number"));
  EXPECT_TRUE(fails("restride bench stack --shape 1 --inputs 2000000000", 1, "limit of 65536"));
  EXPECT_TRUE(fails("restride bench copy --shape 1 --entries 2", 1, "dense op"));
  EXPECT_TRUE(fails("restride bench deep", 2, "the groups are depth, models, hptt"));
  EXPECT_TRUE(fails("restride bench --kernel none", 2, "no kernel 'none'"));
  EXPECT_TRUE(fails("restride bench --every 0", 2, "--every"));
  EXPECT_TRUE(fails("restride bench 'a -> a'", 2, "--shape"));
  EXPECT_TRUE(fails("restride bench 'a -> a' --shape 0", 1, "empty"));
  EXPECT_TRUE(fails("restride bench --device none", 1, "none"));
}

TEST(Progress, AdvancesWhileOneTensorMoves) {
  const Tensor x = hashes(uint32, {2053, 2049});
  const Tensor indices = make_inputs({Operation(find_op("sparse_reshape")), {{60}}})[0];
  const std::pair<Plan, Tensor> jobs[] = {
      {plan::copy(x.spec()), x},
      {plan::rearrange(x.spec(), "a b -> b a"), x},
      {plan::sparse_reshape(indices.spec(), {60}, {3, 4, 5}), indices}};
  for (const auto& [plan, input] : jobs) {
    for (const int threads : {1, 3}) {
      set_num_threads(threads);
      const int64_t total = plan.output().byte_count();
      std::vector<int64_t> steps;
      CountingExecutor executor(total, [&](int64_t bytes) { steps.push_back(bytes); });
      const Tensor result = execute(plan, {&input, 1}, {.executor = &executor});
      EXPECT_EQ(std::accumulate(steps.begin(), steps.end(), int64_t{0}), total);
      EXPECT_LE(*std::max_element(steps.begin(), steps.end()), total / 3) << plan.explain();
      EXPECT_TRUE(same_bytes(result, execute(plan, {&input, 1}, {})));
    }
  }
}

}  // namespace
}  // namespace restride::cli
