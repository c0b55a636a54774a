#include "io/json.hpp"

#include <algorithm>
#include <vector>

#include "base/check.hpp"
#include "io/bytes.hpp"

namespace restride::io {

// The parser would keep only the last of two equal names, and printing recurses.
Json parse_json(std::string_view json, std::string_view what) {
  constexpr size_t kMaxJsonBytes = 100'000'000;
  constexpr int kMaxNesting = 16;
  if (json.size() > kMaxJsonBytes)
    fail("{} has {} bytes, over the limit of 100 MB", what, json.size());
  refuse_foreign_file(json);
  if (json.find('\0') != std::string_view::npos) fail("{} is not JSON: it has a zero byte", what);
  std::vector<std::vector<std::string>> names;  // For each object that is open.
  const auto check = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > kMaxNesting) fail("{} is nested deeper than the limit of {}", what, kMaxNesting);
    if (event == Json::parse_event_t::object_start) names.emplace_back();
    if (event == Json::parse_event_t::key) names.back().push_back(value.get<std::string>());
    if (event != Json::parse_event_t::object_end) return true;
    if (std::vector<std::string>& own = names.back(); own.size() != value.size()) {
      std::sort(own.begin(), own.end());
      fail("the name {} appears twice", quote(*std::adjacent_find(own.begin(), own.end())));
    }
    names.pop_back();
    return true;
  };
  try {
    return Json::parse(json, check);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("{} is not JSON: {}", what, escape(message.substr(message.find(' ') + 1, 200)));
  }
}

}  // namespace restride::io
