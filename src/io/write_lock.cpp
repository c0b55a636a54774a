#include "io/write_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <functional>

#include "base/check.hpp"

namespace restride::io {
namespace {

std::string lock_path(const std::string& target) {
  constexpr size_t kMaxNameBytes = 200;  // File systems take 255 bytes.
  const size_t name_start = target.rfind('/') + 1;
  std::string name = target.substr(name_start);
  if (name.size() > kMaxNameBytes) name = std::to_string(std::hash<std::string>()(name));
  return text("{}.restride-{}.lock", target.substr(0, name_start), name);
}

}  // namespace

WriteLock::WriteLock(const std::string& target, std::string_view name) {
  constexpr int kFlags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  const std::string path = lock_path(target);
  const HeldSignals held;
  // NFS locks only what is open for writing, but the file may be another user's.
  file_.reset(::open(path.c_str(), O_RDWR | O_CREAT | kFlags, 0666));
  const int error = errno;
  if (file_.number() < 0) file_.reset(::open(path.c_str(), O_RDONLY | kFlags));
  if (file_.number() < 0) fail_to("write in the folder of", name, error);
  // Where there are no locks, what remains is the check that no input was replaced.
  const bool is_held = ::flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (is_held || id_of(path) != id_of(file_.number())) {
    fail("cannot write {}: another run of restride is writing it", name);
  }
  path_.emplace(path);
}

}  // namespace restride::io
