#include "io/permissions.hpp"

#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <array>

#include "io/descriptor.hpp"

namespace restride::io {
namespace {

#ifdef __linux__
constexpr const char* kAcl = "system.posix_acl_access";

template <class File>
std::string read_acl(ssize_t (*get)(File, const char*, void*, size_t), File file) {
  std::array<char, 64 << 10> bytes;  // The most that an attribute holds.
  const ssize_t size = get(file, kAcl, bytes.data(), bytes.size());
  return {bytes.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

std::string acl_of(int descriptor) { return read_acl(::fgetxattr, descriptor); }
std::string acl_of(const char* path) { return read_acl(::getxattr, path); }

bool set_acl(int descriptor, const std::string& acl) {
  return (acl.empty() ? ::fremovexattr(descriptor, kAcl)
                      : ::fsetxattr(descriptor, kAcl, acl.data(), acl.size(), 0)) == 0;
}
#else
std::string acl_of(int /*descriptor*/) { return {}; }
std::string acl_of(const char* /*path*/) { return {}; }
bool set_acl(int /*descriptor*/, const std::string& /*acl*/) { return false; }
#endif

template <class File>
std::optional<Permissions> read_permissions(int (*get)(File, struct stat*), File file) {
  struct stat status {};
  if (get(file, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const mode_t mode = status.st_mode & 0777;
  return Permissions{status.st_uid, status.st_gid, mode, acl_of(file)};
}

// The three bits that hold for every user. After a version of 4 bytes, each entry of an ACL has a
// tag of 2 bytes, its rights in 2, and a user or a group in 4.
mode_t rights_of_all(const Permissions& file) {
  mode_t rights = (file.mode >> 3) & file.mode & 7;
  for (size_t at = 6; at < file.acl.size(); at += 8) rights &= static_cast<mode_t>(file.acl[at]);
  return rights;
}

}  // namespace

std::optional<Permissions> permissions_of(int descriptor) {
  return read_permissions(::fstat, descriptor);
}

std::optional<Permissions> permissions_of(const std::string& path) {
  return read_permissions(::stat, path.c_str());
}

mode_t widest_mode(const Permissions& file, const Permissions& model) {
  if (file.group == model.group && file.acl == model.acl) return model.mode;
  return (model.mode & S_IRWXU) | rights_of_all(model) << 3 | rights_of_all(model);
}

void take_over(int descriptor, const Permissions& old, std::string_view name) {
  const bool keeps_group = ::fchown(descriptor, old.owner, old.group) == 0 ||
                           ::fchown(descriptor, ::geteuid(), old.group) == 0;
  // An ACL has an entry for the file's group, whichever that is.
  if (!keeps_group && !old.acl.empty()) fail_to("keep the group and the ACL of", name);
  // The new file may have one from its folder.
  if (acl_of(descriptor) != old.acl && !set_acl(descriptor, old.acl)) {
    fail_to("keep the ACL of", name);
  }
  ::fchmod(descriptor, widest_mode(permissions_of(descriptor).value(), old));
}

}  // namespace restride::io
