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

#include "base/arithmetic.hpp"
#include "base/check.hpp"
#include "io/bytes.hpp"
#include "io/permissions.hpp"
#include "io/renames.hpp"

namespace restride::io {
namespace {

constexpr int64_t kPartBytes = 1 << 20;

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

}  // namespace

OutputFile::OutputFile(const std::string& path, const Inputs& inputs, Streams streams)
    : name_(path == "-" ? "standard output" : quote(path)), target_(path) {
  if (path.empty()) fail_to("write", name_, ENOENT);
  if (streams == Streams::Allow) {
    if (descriptor_named(path)) target_ = follow_links(path).back();
    stream_ = stream_named(path, name_);
  }
  struct stat old {};
  if (stream_) {
    open_stream(*stream_, inputs);
  } else if (streams == Streams::Allow && ::stat(path.c_str(), &old) == 0 &&
             !S_ISREG(old.st_mode)) {
    file_.reset(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    open_file(inputs);
  }
  if (file_.number() < 0) fail_to("write", name_);
}

bool OutputFile::is_standard_output() const {
  return stream_ && id_of(*stream_) == id_of(STDOUT_FILENO);
}

// A terminal or a socket may well be both, but a file would be read as it grows.
void OutputFile::open_stream(int descriptor, const Inputs& inputs) {
  for (const InputFile* input : inputs) {
    if (!input->size() || input->id() != id_of(descriptor)) continue;
    fail("cannot write {}: it leads to the input, {}; to replace that, name it as the output",
         name_, input->name());
  }
  file_.reset(::dup(descriptor));
}

void OutputFile::open_file(const Inputs& inputs) {
  lock_.emplace(target_, name_);
  struct stat old {};
  replaces_file_ = ::lstat(target_.c_str(), &old) == 0;
  if (!replaces_file_ && errno != ENOENT) fail_to("write", name_);
  if (!replaces_file_ || S_ISLNK(old.st_mode)) return open_new(inputs);
  const std::optional<Permissions> permissions = permissions_of(target_);
  if (!permissions) fail("cannot replace {}: it is not a regular file", name_);
  if (::access(target_.c_str(), W_OK) != 0) fail_to("write", name_);
  open_temporary(0600);
  take_over(file_.number(), *permissions, name_);
}

// It is also as private as the file behind a link that it replaces.
void OutputFile::open_new(const Inputs& inputs) {
  constexpr mode_t kOwner = S_IRUSR | S_IWUSR;
  std::vector<std::optional<Permissions>> models = {permissions_of(target_)};
  for (const InputFile* input : inputs) models.push_back(input->permissions());
  mode_t mode = 0666;
  for (const auto& model : models) mode &= model ? model->mode | kOwner : mode;
  open_temporary(mode);
  // Only now are its group and its ACL known. If they let in more, someone may have it open
  // already.
  const Permissions made = permissions_of(file_.number()).value();
  for (const auto& model : models) mode &= model ? widest_mode(made, *model) | kOwner : mode;
  if ((made.mode & ~mode) != 0) open_temporary(mode);
}

void OutputFile::open_temporary(unsigned mode) {
  temporary_.emplace(unused_name_beside(target_));
  file_.reset(::open(temporary_->c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file_.number() < 0) fail_to("write in the folder of", name_);
}

FilePlace OutputFile::allocate(int64_t size) {
  // A stream is written in order. If it leads to a file, one beside that holds the bytes until
  // commit().
  struct stat status {};
  if (stream_ && target_ != "-" && ::fstat(*stream_, &status) == 0 && S_ISREG(status.st_mode)) {
    open_temporary(0600);
  }
  if (!temporary_) fail("cannot write a dense tensor to {}: it is not a regular file", name_);
  reserved_ = size;
  const FilePlace start{file_.number(), name_};
#ifndef __APPLE__
  const int error = ::posix_fallocate(file_.number(), 0, size);
  if (error == 0) return start;
  if (error != EINVAL && error != EOPNOTSUPP) {
    fail_to(text("reserve {} bytes for", size), name_, error);
  }
#endif
  const std::string zeros(kPartBytes, '\0');
  for (int64_t left = size; left > 0; left -= kPartBytes) {
    write({zeros.data(), static_cast<size_t>(std::min(left, kPartBytes))});
  }
  return start;
}

FilePlace OutputFile::reserve(std::string_view header, int64_t data_bytes) {
  const FilePlace start = allocate(checked_add(std::ssize(header), data_bytes));
  start.write(0, header);
  if (stream_ || !file_.is_scarce()) return start.moved_on(std::ssize(header));
  closed_ = {temporary_.value().c_str(), O_RDWR, id_of(file_.number())};
  close(false);
  lock_.reset();
  return {-1, name_, std::ssize(header), &*closed_};
}

std::span<char> OutputFile::map(std::string_view header, int64_t data_bytes) {
  const int64_t size = checked_add(std::ssize(header), data_bytes);
  allocate(size).write(0, header);
  return mapping_.emplace(file_, name_, size, Access::ReadWrite).bytes().subspan(header.size());
}

FilePlace OutputFile::scratch() {
  if (scratch_.number() < 0) {
    const std::string neighbour =
        temporary_ ? target_ : (std::filesystem::temp_directory_path() / "").string();
    const TemporaryPath path(unused_name_beside(neighbour));
    scratch_.reset(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (scratch_.number() < 0) fail_to("make a temporary file for", name_);
  }
  return {scratch_.number(), "a temporary file"};
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write", name_);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

// Where there is an old file to lose, the new one is flushed to the disk before it takes the name.
void OutputFile::close(bool flushes) {
  if (flushes) {
    if (closed_) FilePlace{-1, name_, 0, &*closed_}.opened(file_);
    const std::span<char> mapped = mapping_ ? mapping_->bytes() : std::span<char>();
    if (!mapped.empty() && ::msync(mapped.data(), mapped.size(), MS_SYNC) != 0) {
      fail_to("write", name_);
    }
    if (::fsync(file_.number()) != 0 && errno != EINVAL) fail_to("write", name_);
  }
  mapping_.reset();
  if (!file_.reset()) fail_to("write", name_);
}

void OutputFile::commit() {
  if (stream_ && reserved_) {
    Descriptor whole;
    whole.reset(::dup(file_.number()));
    temporary_.reset();
    file_.reset(::dup(*stream_));
    copy_out({whole.number(), name_}, *reserved_, [&](std::string_view part) { write(part); });
  }
  close(replaces_file_);
  if (!temporary_) return;
  const HeldSignals held;
  if (std::rename(temporary_->c_str(), target_.c_str()) != 0) fail_to("write", name_);
  HeldSignals::hold_until_exit();
  // A failure here leaves a whole file either way. To report it would say that the old one stands.
  if (replaces_file_) flush_folder_of(target_);
}

void OutputFile::commit(std::deque<OutputFile>& files, const std::vector<std::string>& obsolete) {
  if (files.size() == 1 && obsolete.empty()) return files[0].commit();
  const auto replaces = [](const OutputFile& file) { return file.replaces_file_; };
  const bool flushes = !obsolete.empty() || std::any_of(files.begin(), files.end(), replaces);
  for (OutputFile& file : files) file.close(flushes);
  const HeldSignals held;
  Renames renames;
  const auto put_in_place = [&](const OutputFile& file) {
    renames.add(file.temporary_.value().c_str(), file.target_);
  };
  const auto last = files.end() - 1;
  renames.set_aside(last->target_);
  for (const std::string& path : obsolete) renames.set_aside(path);
  for (auto file = files.begin(); file != last; ++file) renames.set_aside(file->target_);
  if (flushes) renames.flush();
  std::for_each(files.begin(), last, put_in_place);
  if (flushes) renames.flush();
  put_in_place(*last);
  if (flushes) renames.flush();
  if (HeldSignals::is_one_waiting()) return;  // The renames are taken back, and then it is let in.
  HeldSignals::hold_until_exit();
  renames.keep();
}

void copy_out(const FilePlace& from, int64_t size, const WriteBytes& write) {
  std::string part;
  for (int64_t at = 0; at < size; at += kPartBytes) {
    part.resize(static_cast<size_t>(std::min(size - at, kPartBytes)));
    from.read(at, part);
    write(part);
  }
}

}  // namespace restride::io
