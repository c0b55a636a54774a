// What the benchmark's workloads ask of a GPU's memory system. These are counts, not times.
// RESTRIDE_SHOW_TRAFFIC=1 prints them.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "sampled.hpp"

namespace restride::test {
namespace {

using emulator::AccessKind;

struct Counts {
  std::string_view kernel;
  // Bytes of the sectors that warps touch, for each byte that they want.
  double load_waste;
  double store_waste;
  // For each 512 bytes moved, which is one widest access of a warp.
  double loads;
  double stores;
  double bank_passes;
};

class CudaTraffic : public Sampled {
 protected:
  static Counts count(const nlohmann::json& workload) {
    const auto axes = workload.at("axes").get<std::map<std::string, int64_t>>();
    Sizes sizes;
    for (const auto& [name, size] : axes) sizes.push_back({name, size});
    const Tensor x = reserve(parse_dtype(workload.at("dtype").get<std::string>()),
                             workload.at("shape").get<std::vector<int64_t>>());
    const Plan plan = plan::rearrange(x.spec(), workload.at("pattern").get<std::string>(), sizes);
    return count(plan, x);
  }

  static Counts count(const Plan& plan, const Tensor& x) {
    emulator::Traffic traffic;
    emulator::state().traffic = &traffic;
    plan.run(x, reserve(plan.output().dtype(), plan.output().shape()));
    emulator::state().traffic = nullptr;
    const auto moved = static_cast<double>(traffic[AccessKind::Store].bytes);
    const auto cost = [&](AccessKind kind) { return traffic[kind].cost / moved; };
    return {plan.kernels().front(),
            32 * cost(AccessKind::Load),
            32 * cost(AccessKind::Store),
            512 * traffic[AccessKind::Load].instructions / moved,
            512 * traffic[AccessKind::Store].instructions / moved,
            512 * (cost(AccessKind::SharedRead) + cost(AccessKind::SharedWrite))};
  }
};

TEST_F(CudaTraffic, WorkloadsUseWholeSectorsAndSpreadOverTheBanks) {
  const auto groups = nlohmann::json::parse(std::ifstream(RESTRIDE_WORKLOADS));
  for (const char* group : {"depth", "models", "hptt"}) {
    ASSERT_FALSE(groups.at(group).empty());
    for (const auto& workload : groups.at(group)) {
      const std::string name = workload.at("name");
      const Counts counts = count(workload);
      if (std::getenv("RESTRIDE_SHOW_TRAFFIC") != nullptr) {
        std::printf("%-22s %-12s sectors %.2f %.2f  accesses %4.1f %4.1f  bank passes %5.1f\n",
                    name.c_str(), std::string(counts.kernel).c_str(), counts.load_waste,
                    counts.store_waste, counts.loads, counts.stores, counts.bank_passes);
      }
      // Rows of an odd length start anywhere, so a warp's 32 bytes straddle two sectors.
      const bool bytewise = counts.loads >= 16;
      if (counts.kernel == "general") {  // It is only for runs that it moves 16 bytes at a time.
        EXPECT_LE(std::max(counts.loads, counts.stores), 1.5) << name;
      }
      EXPECT_LE(counts.load_waste, bytewise ? 2.1 : 1.15) << name;
      EXPECT_LE(counts.store_waste, bytewise ? 2.1 : 1.15) << name;
      EXPECT_LE(counts.bank_passes, 50) << name;
    }
  }
}

TEST_F(CudaTraffic, ARaggedEndDoesNotNarrowTheOtherTiles) {
  const Tensor even = reserve(uint8, {1080, 1920, 3});
  const Tensor ragged = reserve(uint8, {1079, 1919, 3});
  for (const Convert& convert : {Convert{float32}, Convert{float16, {1, 2, 3}, {}, 2}}) {
    const Counts best = count(plan::copy(even.spec(), {.convert = convert}), even);
    const Counts counts = count(plan::copy(ragged.spec(), {.convert = convert}), ragged);
    EXPECT_LE(counts.loads, 1.2 * best.loads);
    EXPECT_LE(counts.stores, 1.2 * best.stores);
  }
}

}  // namespace
}  // namespace restride::test
