#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace restride::io {

// Throws "cannot <action> <name>: <the system's reason>".
[[noreturn]] void fail_to(std::string_view action, std::string_view name, int error = errno);

// Owns an open file, or nothing if the number is negative.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  int number() const { return number_; }

  // Takes another file. Returns false, with errno set, if closing the old one failed.
  bool reset(int number = -1);

  // Whether half of the files that the process may have open are.
  bool is_scarce() const;

 private:
  int number_ = -1;
};

// Raises the limit on open files as far as the system lets any process.
void allow_many_open_files();

// What tells one file from another: its device and its inode. Nothing if there is no such file.
using FileId = std::optional<std::pair<uint64_t, uint64_t>>;
FileId id_of(int descriptor);
FileId id_of(const std::string& path);

// A file that was closed to spare its descriptor, and is opened for each use.
struct ClosedFile {
  std::string path;
  int flags;
  FileId id;
};

// Where something starts in a file, which must outlive this. Threads may share it.
struct FilePlace {
  int descriptor = -1;
  std::string_view name;  // For messages.
  int64_t offset = 0;
  const ClosedFile* closed = nullptr;  // In place of the descriptor.

  FilePlace moved_on(int64_t bytes) const { return {descriptor, name, offset + bytes, closed}; }

  // The same place with a descriptor, which `holder` keeps if the file was closed.
  FilePlace opened(Descriptor& holder) const;

  // These need a descriptor. They move all the bytes, `at` so far from here, or throw.
  void read(int64_t at, std::span<char> buffer) const;
  void write(int64_t at, std::string_view bytes) const;

  // Whether the byte is known to be in the page cache.
  bool is_cached(int64_t at) const;
  // Starts to fetch from the disk just these bytes, where the system can.
  void will_read(int64_t at, int64_t bytes) const;
};

}  // namespace restride::io
