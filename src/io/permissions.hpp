// Who may read and write a file. No output is open to someone whom its model was closed to.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace restride::io {

struct Permissions {
  uid_t owner;
  gid_t group;
  mode_t mode;      // With an ACL, the group's bits are its mask.
  std::string acl;  // As Linux stores it. Empty if there is none.
};

// Nothing unless it is a regular file. A link is followed.
std::optional<Permissions> permissions_of(int descriptor);
std::optional<Permissions> permissions_of(const std::string& path);

// The widest mode under which a file, with the group and the ACL that it has, is as private as its
// model.
mode_t widest_mode(const Permissions& file, const Permissions& model);

// Gives a new file the owner, the group, the mode and the ACL of the one that it replaces. An owner
// or a group that cannot be kept widens nothing, and an ACL that cannot is an error.
void take_over(int descriptor, const Permissions& old, std::string_view name);

}  // namespace restride::io
