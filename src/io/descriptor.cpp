#include "io/descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "base/check.hpp"

namespace restride::io {

void fail_to(std::string_view action, std::string_view name, int error) {
  const std::string message =
      text("cannot {} {}: {}", action, name, std::generic_category().message(error));
  if (error == ENOMEM) throw OutOfMemory(message);
  throw Error(message);
}

bool Descriptor::reset(int number) {
  const int old = std::exchange(number_, number);
  return old < 0 || ::close(old) == 0;
}

// A new descriptor has the lowest number that is free.
bool Descriptor::is_scarce() const {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(number_) >= limit.rlim_cur / 2;
}

void allow_many_open_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

FileId id_of(int descriptor) {
  struct stat status {};
  return ::fstat(descriptor, &status) == 0 ? FileId(std::in_place, status.st_dev, status.st_ino)
                                           : FileId();
}

FileId id_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? FileId(std::in_place, status.st_dev, status.st_ino)
                                            : FileId();
}

FilePlace FilePlace::opened(Descriptor& holder) const {
  if (closed == nullptr) return *this;
  // Whatever has the name by now may be a pipe, which would block.
  const int number = ::open(closed->path.c_str(), closed->flags | O_NONBLOCK | O_CLOEXEC);
  if (number < 0) fail_to("open", name);
  holder.reset(number);
  if (id_of(number) != closed->id) fail("cannot open {}: it was replaced", name);
  return {number, name, offset};
}

void FilePlace::read(int64_t at, std::span<char> buffer) const {
  while (!buffer.empty()) {
    const ssize_t count = ::pread(descriptor, buffer.data(), buffer.size(), offset + at);
    if (count == 0) fail("cannot read {}: it ends early", name);
    if (count < 0 && errno != EINTR) fail_to("read", name);
    if (count < 0) continue;
    buffer = buffer.subspan(static_cast<size_t>(count));
    at += count;
  }
}

void FilePlace::write(int64_t at, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor, bytes.data(), bytes.size(), offset + at);
    if (count < 0 && errno != EINTR) fail_to("write", name);
    if (count < 0) continue;
    bytes.remove_prefix(static_cast<size_t>(count));
    at += count;
  }
}

bool FilePlace::is_cached([[maybe_unused]] int64_t at) const {
#ifdef RWF_NOWAIT
  char byte = 0;
  const iovec buffer{&byte, 1};
  return ::preadv2(descriptor, &buffer, 1, offset + at, RWF_NOWAIT) == 1;
#else
  return false;
#endif
}

void FilePlace::will_read([[maybe_unused]] int64_t at, [[maybe_unused]] int64_t bytes) const {
#ifdef POSIX_FADV_WILLNEED
  ::posix_fadvise(descriptor, offset + at, bytes, POSIX_FADV_WILLNEED);
#endif
}

}  // namespace restride::io
