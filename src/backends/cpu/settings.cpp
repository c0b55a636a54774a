#include "backends/cpu/settings.hpp"

#include <algorithm>
#include <charconv>

#include "base/check.hpp"
#include "runtime/registry.hpp"

namespace restride::cpu {
namespace {

struct Setting {
  std::string_view name;
  int64_t Settings::*value;
  int64_t least;
  int64_t greatest;
};

constexpr int64_t kMaxSize = 1 << 30;
constexpr Setting kSettings[] = {{"stream", &Settings::stream, 0, 1},
                                 {"src_run", &Settings::src_run, 1, kMaxSize},
                                 {"dst_run", &Settings::dst_run, 1, kMaxSize},
                                 {"tile", &Settings::tile, 1, kMaxSize},
                                 {"src_block", &Settings::src_block, 1, kMaxSize},
                                 {"dst_block", &Settings::dst_block, 1, kMaxSize},
                                 {"src_ahead", &Settings::src_ahead, 0, kMaxSize},
                                 {"dst_ahead", &Settings::dst_ahead, 0, kMaxSize},
                                 {"pack", &Settings::pack, 0, 1},
                                 {"gather", &Settings::gather, 0, 2},
                                 {"tasks", &Settings::tasks, 1, 1024}};

void parse_setting(std::string_view name, std::string_view digits, Settings& settings) {
  const auto is_named = [&](const Setting& setting) { return setting.name == name; };
  const auto* setting = std::find_if(std::begin(kSettings), std::end(kSettings), is_named);
  if (setting == std::end(kSettings)) {
    std::string names;
    for (const Setting& known : kSettings) names += text(" {}", known.name);
    fail("a schedule has no setting {}; it has:{}", quote(name), names);
  }
  int64_t& value = settings.*setting->value = -1;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, value).ptr != end || value < setting->least ||
      value > setting->greatest) {
    fail("{} is {}; it must be from {} to {}", name, quote(digits), setting->least,
         setting->greatest);
  }
}

}  // namespace

Settings parse_settings(std::string_view words) {
  Settings settings;
  for (const char* start = words.data(); !words.empty();) {
    const std::string_view word = words.substr(0, words.find(' '));
    words.remove_prefix(std::min(word.size() + 1, words.size()));
    if (const size_t equals = word.find('='); equals != std::string_view::npos) {
      parse_setting(word.substr(0, equals), word.substr(equals + 1), settings);
    } else if (!word.empty()) {
      if (word.data() != start) fail("{} is no setting, such as stream=1", quote(word));
      settings.kernel = named_kernel(host(), word).name;
    }
  }
  return settings;
}

std::string to_string(const Settings& settings) {
  std::string words;
  for (const Setting& setting : kSettings) {
    const int64_t value = settings.*setting.value;
    if (value >= 0) words += text("{}{}={}", words.empty() ? "" : " ", setting.name, value);
  }
  return words;
}

}  // namespace restride::cpu
