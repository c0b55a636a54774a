#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "base/check.hpp"

namespace restride::io {
namespace {

// The file that a chain of symbolic links ends in, whether or not it exists yet.
std::string follow_links(std::string path) {
  constexpr int kMaxLinks = 40;
  std::array<char, PATH_MAX> target{};
  for (int i = 0; i < kMaxLinks; ++i) {
    const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
    if (size <= 0) break;
    path.erase(target[0] == '/' ? 0 : path.rfind('/') + 1);
    path.append(target.data(), static_cast<size_t>(size));
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(const std::string& path)
    : name_(path == "-" ? "standard output" : quote(path)),
      is_standard_output_(path == "-" || path == "/dev/stdout") {
  struct stat old {};
  if (is_standard_output_) {
    file_.reset(::dup(STDOUT_FILENO));
  } else if (::stat(path.c_str(), &old) != 0) {
    if (errno == ENOENT && !path.empty()) open_temporary(path, 0666);
  } else if (!S_ISREG(old.st_mode)) {
    file_.reset(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else if (::access(path.c_str(), W_OK) == 0) {
    replaces_file_ = true;
    open_temporary(path, 0600);
    // The new file takes the old one's owner and mode, as far as the system allows.
    [[maybe_unused]] const bool owned = ::fchown(file_.number(), old.st_uid, old.st_gid) == 0 ||
                                        ::fchown(file_.number(), ::geteuid(), old.st_gid) == 0;
    ::fchmod(file_.number(), old.st_mode & 0777);
  }
  if (file_.number() < 0) fail_to("write", name_);
}

void OutputFile::open_temporary(const std::string& path, unsigned mode) {
  target_ = follow_links(path);
  temporary_.emplace(target_);
  file_.reset(::open(temporary_->c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file_.number() < 0) fail_to("write in the folder of", name_);
}

void OutputFile::reserve(int64_t size) {
#ifndef __APPLE__
  const int error = ::posix_fallocate(file_.number(), 0, size);
  if (error == 0) return;
  if (error != EINVAL && error != EOPNOTSUPP) {
    fail_to(text("reserve {} bytes for", size), name_, error);
  }
#endif
  const std::string zeros(size_t{1} << 20, '\0');
  for (int64_t left = size; left > 0; left -= std::ssize(zeros)) {
    write({zeros.data(), static_cast<size_t>(std::min<int64_t>(left, std::ssize(zeros)))});
  }
}

std::span<char> OutputFile::map(int64_t size) {
  if (!temporary_) fail("cannot map {}: it is not a regular file", name_);
  reserve(size);
  return mapping_.emplace(file_, name_, size, Access::ReadWrite).bytes();
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write", name_);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void OutputFile::commit() {
  // Where there is an old file to lose, the new one reaches the disk before it takes the name.
  if (replaces_file_) {
    const std::span<char> mapped = mapping_ ? mapping_->bytes() : std::span<char>();
    if (!mapped.empty() && ::msync(mapped.data(), mapped.size(), MS_SYNC) != 0) {
      fail_to("write", name_);
    }
    if (::fsync(file_.number()) != 0 && errno != EINVAL) fail_to("write", name_);
  }
  mapping_.reset();
  if (!file_.reset()) fail_to("write", name_);
  if (temporary_ && std::rename(temporary_->c_str(), target_.c_str()) != 0) fail_to("write", name_);
}

}  // namespace restride::io
