#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.hpp"
#include "io/descriptor.hpp"
#include "io/input_file.hpp"
#include "io/mapping.hpp"
#include "io/temporary_path.hpp"
#include "io/write_lock.hpp"

namespace restride::io {

// A file that appears whole or not at all: until commit(), an older one stays untouched, and no
// other run can write it. A symbolic link is replaced and not followed, since in a cache it leads
// to a file that others share. Open streams ("-", /dev/fd/N), pipes and devices cannot be replaced,
// and are written as they are.
class OutputFile {
 public:
  using Inputs = std::vector<const InputFile*>;
  enum class Streams { Allow, Refuse };

  // A new file is as private as the inputs that it is made of, and a stream may be none of them.
  explicit OutputFile(const std::string& path, const Inputs& inputs = {},
                      Streams streams = Streams::Allow);

  bool is_standard_output() const;

  // Takes the space of the whole file, so that a full disk is an error here, and writes the header.
  // The result is where that ends, to be written in any order. If too many files are open, this one
  // is then closed, and its lock given up.
  FilePlace reserve(std::string_view header, int64_t data_bytes);
  // The same, for data that is written as memory.
  std::span<char> map(std::string_view header, int64_t data_bytes);

  // Appends. For a file that is not reserved.
  void write(std::string_view bytes);

  // An empty file without a name, on the output's disk where it has one. It lives as long as this.
  FilePlace scratch();

  void commit();
  // All of them appear and the `obsolete` ones go, or every older file stays. Whenever the process
  // is killed, no new file stands beside an old one. The last file, which may be an index, stands
  // only beside all the others, and so does the first obsolete one.
  static void commit(std::deque<OutputFile>& files, const std::vector<std::string>& obsolete = {});

 private:
  void open_stream(int descriptor, const Inputs& inputs);
  void open_file(const Inputs& inputs);
  void open_new(const Inputs& inputs);
  void open_temporary(unsigned mode);
  FilePlace allocate(int64_t size);
  void close(bool flushes);

  std::string name_;
  std::string target_;
  std::optional<int> stream_;  // The caller's descriptor.
  bool replaces_file_ = false;
  std::optional<WriteLock> lock_;
  std::optional<TemporaryPath> temporary_;
  Descriptor file_;
  std::optional<ClosedFile> closed_;
  Descriptor scratch_;
  std::optional<int64_t> reserved_;
  std::optional<Mapping> mapping_;
};

// Hands the first `size` bytes from a place to `write`, a part at a time.
void copy_out(const FilePlace& from, int64_t size, const WriteBytes& write);

}  // namespace restride::io
