// Control groups as Linux shows them, in a folder of the test's own.
#include "runtime/cpu_quota.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

namespace restride::test {
namespace {

class CpuQuota : public testing::Test {
 protected:
  ~CpuQuota() override { std::filesystem::remove_all(root_); }

  void put(const std::string& path, const std::string& lines) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << lines << '\n';
  }

  void put_v1(const std::string& folder, const std::string& time) const {
    put(folder + "/cpu.cfs_quota_us", time);
    put(folder + "/cpu.cfs_period_us", "100000");
  }

  std::optional<int64_t> quota() const { return cpu_quota(root_.string()); }

 private:
  const std::filesystem::path root_ = std::filesystem::temp_directory_path() /
                                      ("restride-test-" + std::to_string(std::random_device()()));
};

TEST_F(CpuQuota, OfAContainerIsRoundedUp) {
  EXPECT_EQ(quota(), std::nullopt);
  put("proc/self/mountinfo", "9 8 0:5 / /sys/fs/cgroup ro shared:4 - cgroup2 cgroup rw");
  put("proc/self/cgroup", "0::/");
  const auto quota_with = [&](const std::string& limit) {
    put("sys/fs/cgroup/cpu.max", limit);
    return quota();
  };
  EXPECT_EQ(quota_with("200000 100000"), 2);
  EXPECT_EQ(quota_with("125000 50000"), 3);
  EXPECT_EQ(quota_with("1000 100000"), 1);
  for (const char* none : {"max 100000", "", "5 0", "5", "99999999999999999999 1"}) {
    EXPECT_EQ(quota_with(none), std::nullopt) << none;
  }
}

TEST_F(CpuQuota, IsTheLowestOfNestedGroups) {
  put("proc/self/mountinfo", "9 8 0:5 / /my\\040groups rw - cgroup2 none rw");
  put("proc/self/cgroup", "0::/pods/pod:1/app");
  put("my groups/other/cpu.max", "100000 100000");
  put("my groups/pods/cpu.max", "800000 100000");
  put("my groups/pods/pod:1/app/cpu.max", "max 100000");
  EXPECT_EQ(quota(), 8);
  put("my groups/pods/pod:1/cpu.max", "400000 100000");
  EXPECT_EQ(quota(), 4);
  put("my groups/pods/pod:1/app/cpu.max", "300000 100000");
  EXPECT_EQ(quota(), 3);
}

TEST_F(CpuQuota, OfVersion1BesideVersion2) {
  put("proc/self/mountinfo",
      "7 6 0:3 /docker/abc /groups/cpuset rw - cgroup cgroup rw,cpuset\n"
      "8 6 0:4 /docker/abc /groups/cpu,cpuacct rw master:2 - cgroup cgroup rw,cpu,cpuacct\n"
      "9 6 0:5 / /groups/unified rw - cgroup2 cgroup2 rw");
  put("proc/self/cgroup", "3:cpuset:/docker/abc\n2:cpu,cpuacct:/docker/abc/job\n0::/");
  put_v1("groups/cpuset", "100000");
  put_v1("groups/cpu,cpuacct", "-1");
  EXPECT_EQ(quota(), std::nullopt);
  put_v1("groups/cpu,cpuacct", "600000");
  EXPECT_EQ(quota(), 6);
  put_v1("groups/cpu,cpuacct/job", "200000");
  EXPECT_EQ(quota(), 2);
}

TEST_F(CpuQuota, OfAGroupThatTheProcessIsNotInDoesNotCount) {
  put("groups/cpu.max", "100000 100000");
  put("proc/self/mountinfo", "9 8 0:5 /app /groups rw - cgroup2 none rw");
  put("proc/self/cgroup", "0::/application");
  EXPECT_EQ(quota(), std::nullopt);
  put("proc/self/mountinfo", "9 8 0:5 / /groups rw - cgroup2 none rw");
  put("proc/self/cgroup", "0::/../elsewhere");
  EXPECT_EQ(quota(), std::nullopt);
}

}  // namespace
}  // namespace restride::test
