#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/check.hpp"
#include "io/bytes.hpp"

namespace restride::io {
namespace {

// The path, and then each one that its chain of symbolic links leads to. The last may not exist
// yet.
std::vector<std::string> follow_links(std::string path) {
  constexpr size_t kMaxLinks = 40;
  std::array<char, PATH_MAX> target{};
  std::vector<std::string> chain = {path};
  while (chain.size() <= kMaxLinks) {
    const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
    if (size <= 0) break;
    path.erase(target[0] == '/' ? 0 : path.rfind('/') + 1);
    chain.push_back(path.append(target.data(), static_cast<size_t>(size)));
  }
  return chain;
}

// N for /dev/fd/N, however that is spelled or linked to.
std::optional<int> descriptor_named(const std::string& path) {
  for (const std::string& link : follow_links(path)) {
    const size_t name_start = link.rfind('/') + 1;
    const std::optional<int64_t> number = parse_integer(link.substr(name_start));
    if (!number || !std::in_range<int>(*number)) continue;
    for (const char* descriptors : {"/dev/fd", "/proc/thread-self/fd"}) {
      std::error_code absent;
      if (std::filesystem::equivalent(link.substr(0, name_start) + '.', descriptors, absent)) {
        return static_cast<int>(*number);
      }
    }
  }
  return std::nullopt;
}

// The caller's open stream that the path names. Replacing the file behind it would lose what the
// caller wrote there before, and what it writes afterwards.
std::optional<int> stream_named(const std::string& path, const std::string& name) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  const std::optional<int> number = descriptor_named(path);
  if (!number) return std::nullopt;
  // One that closes on exec was not inherited: it is this process's own, such as the input.
  if (::fcntl(*number, F_GETFD) != 0) fail_to("write", name, EBADF);
  const int flags = ::fcntl(*number, F_GETFL);
  struct stat status {};
  const bool is_before_old_bytes = (flags & O_APPEND) == 0 && ::fstat(*number, &status) == 0 &&
                                   status.st_size > 0 && ::lseek(*number, 0, SEEK_CUR) == 0;
  // Such a descriptor only stands for a file to replace.
  if ((flags & O_ACCMODE) == O_RDONLY || is_before_old_bytes) return std::nullopt;
  return number;
}

bool are_same_file(int first, int second) {
  struct stat a {};
  struct stat b {};
  return ::fstat(first, &a) == 0 && ::fstat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

}  // namespace

OutputFile::OutputFile(const std::string& path)
    : name_(path == "-" ? "standard output" : quote(path)),
      target_(follow_links(path).back()),
      stream_(stream_named(path, name_)) {
  struct stat old {};
  if (stream_) {
    file_.reset(::dup(*stream_));
  } else if (::stat(path.c_str(), &old) != 0) {
    if (errno == ENOENT && !path.empty()) open_temporary(0666);
  } else if (!S_ISREG(old.st_mode)) {
    file_.reset(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else if (::access(path.c_str(), W_OK) == 0) {
    replaces_file_ = true;
    open_temporary(0600);
    // The new file takes the old one's owner and mode, as far as the system allows.
    [[maybe_unused]] const bool owned = ::fchown(file_.number(), old.st_uid, old.st_gid) == 0 ||
                                        ::fchown(file_.number(), ::geteuid(), old.st_gid) == 0;
    ::fchmod(file_.number(), old.st_mode & 0777);
  }
  if (file_.number() < 0) fail_to("write", name_);
}

bool OutputFile::is_standard_output() const {
  return stream_ && are_same_file(*stream_, STDOUT_FILENO);
}

void OutputFile::open_temporary(unsigned mode) {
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
  // A stream cannot be mapped. If it leads to a file, one beside that holds the bytes until
  // commit().
  struct stat status {};
  if (stream_ && target_ != "-" && ::fstat(*stream_, &status) == 0 && S_ISREG(status.st_mode)) {
    open_temporary(0600);
  }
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
  if (stream_ && mapping_) {
    temporary_.reset();
    file_.reset(::dup(*stream_));
    write({mapping_->bytes().data(), mapping_->bytes().size()});
  }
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
