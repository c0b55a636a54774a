// What a benchmark runs and what it finds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "operation.hpp"

namespace restride::cli {

struct Measurement {
  std::string kernel;
  int64_t bytes = 0;  // The mean of those read and those written.
  double seconds = 0;
  double floor_seconds = 0;

  // Bytes read plus bytes written.
  double gigabytes_per_second() const { return 2e-9 * static_cast<double>(bytes) / seconds; }
  double share() const { return floor_seconds / seconds; }
};

struct Case {
  std::string name;
  Call call;
  std::optional<Measurement> measured = {};  // Stays empty if a forced kernel refuses the case.
  // What a search has found: the words that force it, and their speed, unless nothing was faster.
  std::optional<std::string> best_words = {};
  std::optional<Measurement> best = {};
};

struct CaseGroup {
  std::string name;
  std::vector<Case> cases;

  // The geometric mean over the cases that were measured, if any were.
  std::optional<double> share() const;
};

// The text of bench/workloads.json.
std::string_view built_in_workloads();
std::vector<CaseGroup> read_workloads(std::string_view json);

std::string json_report(const Device& device, const std::vector<CaseGroup>& groups);

// The table, in the order of printing, so that each row can appear when it is known.
std::string table_title(const Device& device);
std::string table_head(const CaseGroup& group);
std::string table_row(const CaseGroup& group, const Case& row);
std::string table_foot(const CaseGroup& group);

}  // namespace restride::cli
