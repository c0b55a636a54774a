#include <algorithm>

#include "base/check.hpp"
#include "bench/cases.hpp"
#include "restride/device.hpp"

namespace restride::cli {
namespace {

constexpr std::string_view kMean = "geometric mean";

std::string line(const CaseGroup& group, std::string_view name, std::string_view kernel,
                 std::string_view figures, std::string_view share) {
  size_t width = std::max(kMean.size(), group.name.size());
  for (const Case& row : group.cases) width = std::max(width, row.name.size());
  return text("{:<{}}  {:<14}{:>35}{:>7}\n", escape(name), width, kernel, figures, share);
}

std::string percent(double share) { return text("{:.0f}%", 100 * share); }

std::string measured_line(const CaseGroup& group, std::string_view name, const Measurement& m) {
  const std::string figures =
      text("{:8.1f}{:9.3f}{:10.3f}{:8.1f}", 1e-6 * static_cast<double>(m.bytes), 1e3 * m.seconds,
           1e3 * m.floor_seconds, m.gigabytes_per_second());
  return line(group, name, m.kernel, figures, percent(m.share()));
}

}  // namespace

std::string table_title(const Device& device) {
  const std::string threads = &device == &host() ? text("; threads: {}", num_threads()) : "";
  return text(
      "{}: {}{}\nGB/s counts bytes read and written. A share of 100% is as fast as a plain copy.\n",
      device.name(), device.description(), threads);
}

std::string table_head(const CaseGroup& group) {
  return '\n' + line(group, group.name, "kernel",
                     text("{:>8}{:>9}{:>10}{:>8}", "MB", "ms", "copy ms", "GB/s"), "share");
}

std::string table_row(const CaseGroup& group, const Case& row) {
  if (!row.measured) return line(group, row.name, "-", "the kernel does not take it", "-");
  std::string lines = measured_line(group, row.name, *row.measured);
  if (row.best) lines += measured_line(group, "  best", *row.best);
  if (!row.best_words) return lines;
  return lines + (row.best ? text("    --kernel '{}'\n", *row.best_words) : "  none is faster\n");
}

std::string table_foot(const CaseGroup& group) {
  const std::optional<double> share = group.share();
  return share && group.cases.size() > 1 ? line(group, kMean, "", "", percent(*share)) : "";
}

}  // namespace restride::cli
