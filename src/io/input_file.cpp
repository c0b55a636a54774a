#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/check.hpp"

namespace restride::io {
namespace {

// In seconds and nanoseconds.
std::pair<int64_t, int64_t> modification_time(const struct stat& status) {
#ifdef __APPLE__
  return {status.st_mtimespec.tv_sec, status.st_mtimespec.tv_nsec};
#else
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
#endif
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : path_(path), name_(path == "-" ? "standard input" : quote(path)) {
  file_.reset(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file_.number() < 0 || ::fstat(file_.number(), &status) != 0) fail_to("read", name_);
  if (S_ISDIR(status.st_mode)) fail_to("read", name_, EISDIR);
  id_ = id_of(file_.number());
  permissions_ = permissions_of(file_.number());
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
    modified_ = modification_time(status);
    start_ = ::lseek(file_.number(), 0, SEEK_CUR);
  }
}

std::string_view InputFile::map() {
  if (!size_) fail("cannot map {}: it is not a regular file", name_);
  if (!mapping_) mapping_.emplace(file_, name_, *size_, Access::ReadOnly);
  return {mapping_->bytes().data(), mapping_->bytes().size()};
}

FilePlace InputFile::release(const void* mapped) {
  const int64_t offset = static_cast<const char*>(mapped) - mapping_.value().bytes().data();
  mapping_.reset();
  if (!file_.is_scarce()) return {file_.number(), name_, offset};
  file_.reset();
  return {-1, name_, offset, &closed_.emplace(ClosedFile{path_, O_RDONLY, id_})};
}

size_t InputFile::read(std::span<char> buffer) {
  while (true) {
    const ssize_t count = ::read(file_.number(), buffer.data(), buffer.size());
    if (count == 0) check_unchanged();
    if (count >= 0) return static_cast<size_t>(count);
    if (errno != EINTR) fail_to("read", name_);
  }
}

void InputFile::rewind() {
  if (::lseek(file_.number(), start_, SEEK_SET) < 0) fail_to("rewind", name_);
}

void InputFile::check_unchanged() const {
  if (!size_) return;
  if (path_ != "-" && id_of(path_) != id_) {
    fail("the file was replaced or removed while it was read");
  }
  struct stat status {};
  if ((closed_ ? ::stat(path_.c_str(), &status) : ::fstat(file_.number(), &status)) != 0) {
    fail_to("read", name_);
  }
  if (status.st_size < *size_) {
    fail("the file shrank from {} to {} bytes while it was read", *size_, status.st_size);
  }
  if (status.st_size > *size_ || modification_time(status) != modified_) {
    fail("the file was written to while it was read");
  }
}

}  // namespace restride::io
