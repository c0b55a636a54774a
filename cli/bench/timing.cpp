#include "bench/timing.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

#include "restride/device.hpp"

namespace restride::cli {
namespace {

constexpr size_t kMinSamples = 5;

// A sample repeats short work for this long, to drown the cost of the clock or of a device's wait.
constexpr double kHostSampleSeconds = 50e-6;
constexpr double kDeviceSampleSeconds = 5e-3;

}  // namespace

double median_seconds(double budget_seconds, const std::function<void()>& work,
                      const std::function<void()>& wait) {
  const auto seconds_for = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) work();
    if (wait) wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const double sample_seconds = wait ? kDeviceSampleSeconds : kHostSampleSeconds;
  seconds_for(1);
  int calls = 1;
  double spent = 0;
  std::vector<double> samples;
  while (samples.size() < kMinSamples || spent < budget_seconds) {
    const double seconds = seconds_for(calls);
    if (seconds < sample_seconds) {
      calls *= 2;
      continue;
    }
    spent += seconds;
    samples.push_back(seconds / calls);
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

std::function<void()> wait_for(const Tensor& out) {
  if (&out.device() == &host()) return {};
  return [out] {
    char first_byte = 0;
    out.device().download(out.address(), &first_byte, 1, nullptr);
  };
}

}  // namespace restride::cli
