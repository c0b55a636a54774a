#include "runtime/cpu_quota.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <memory>
#include <string_view>
#include <vector>

namespace restride {
namespace {

constexpr int64_t kUnlimited = INT64_MAX;

// Empty if it cannot be read.
std::string read_file(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "re"), close);
  std::string contents;
  std::array<char, 4096> block{};
  while (file) {
    const size_t count = std::fread(block.data(), 1, block.size(), file.get());
    contents.append(block.data(), count);
    if (count < block.size()) break;
  }
  return contents;
}

// Removes and returns what comes before the first `separator`.
std::string_view take(std::string_view& rest, char separator) {
  const std::string_view field = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(field.size() + 1, rest.size()));
  return field;
}

// 0 if the text does not start with a number.
int64_t number(std::string_view digits, int base = 10) {
  int64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return value;
}

bool lists_cpu(std::string_view controllers) {
  while (!controllers.empty()) {
    if (take(controllers, ',') == "cpu") return true;
  }
  return false;
}

// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string unescape(std::string_view field) {
  std::string path(take(field, '\\'));
  while (field.size() >= 3) {
    path += static_cast<char>(number(field.substr(0, 3), 8));
    field.remove_prefix(3);
    path += take(field, '\\');
  }
  return path;
}

enum class Version { V1, V2 };

// A tree of groups, or a part of one, that is mounted.
struct Mount {
  Version version;
  std::string group;  // The topmost that it shows, with no slash at the end.
  std::string folder;
};

// A line is "id parent device group folder options... - type source controllers".
std::vector<Mount> cpu_mounts(std::string_view mountinfo) {
  std::vector<Mount> mounts;
  while (!mountinfo.empty()) {
    std::string_view line = take(mountinfo, '\n');
    for (int skipped = 0; skipped < 3; ++skipped) take(line, ' ');
    const std::string_view group = take(line, ' ');
    const std::string_view folder = take(line, ' ');
    while (!line.empty() && take(line, ' ') != "-") {
    }
    const std::string_view type = take(line, ' ');
    take(line, ' ');
    if (type == "cgroup2" || (type == "cgroup" && lists_cpu(line))) {
      mounts.push_back({type == "cgroup2" ? Version::V2 : Version::V1,
                        group == "/" ? "" : unescape(group), unescape(folder)});
    }
  }
  return mounts;
}

// A line is "id:controllers:group". That of version 2 lists no controller.
std::optional<std::string> own_group(std::string_view memberships, Version version) {
  while (!memberships.empty()) {
    std::string_view line = take(memberships, '\n');
    take(line, ':');
    const std::string_view controllers = take(line, ':');
    if (version == Version::V2 ? controllers.empty() : lists_cpu(controllers)) {
      return std::string(line == "/" ? "" : line);
    }
  }
  return std::nullopt;
}

// A group may run for so many microseconds in each period. No limit is "max", or -1.
int64_t quota_of(const std::string& folder, Version version) {
  const std::string limit = version == Version::V2 ? read_file(folder + "/cpu.max")
                                                   : read_file(folder + "/cpu.cfs_quota_us") + ' ' +
                                                         read_file(folder + "/cpu.cfs_period_us");
  std::string_view rest = limit;
  const int64_t time = number(take(rest, ' '));
  const int64_t period = number(rest);
  return time > 0 && period > 0 ? (time - 1) / period + 1 : kUnlimited;
}

// A group's limit also binds all groups below it.
int64_t lowest_quota(const std::string& root, const Mount& mount, const std::string& group) {
  if (!(group + '/').starts_with(mount.group + '/')) return kUnlimited;
  std::string below = group.substr(mount.group.size());
  // That is how a group outside the process's namespace is shown.
  if ((below + '/').starts_with("/../")) return kUnlimited;
  const std::string top = root + mount.folder;
  int64_t lowest = quota_of(top, mount.version);
  for (; !below.empty(); below.erase(below.rfind('/'))) {
    lowest = std::min(lowest, quota_of(top + below, mount.version));
  }
  return lowest;
}

}  // namespace

std::optional<int64_t> cpu_quota(const std::string& root) {
  const std::string memberships = read_file(root + "/proc/self/cgroup");
  int64_t lowest = kUnlimited;
  for (const Mount& mount : cpu_mounts(read_file(root + "/proc/self/mountinfo"))) {
    if (const std::optional<std::string> group = own_group(memberships, mount.version)) {
      lowest = std::min(lowest, lowest_quota(root, mount, *group));
    }
  }
  return lowest == kUnlimited ? std::nullopt : std::optional(lowest);
}

}  // namespace restride
