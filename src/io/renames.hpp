#pragma once

#include <string>
#include <utility>
#include <vector>

namespace restride::io {

// Flushes the names in a file's folder to the disk. Returns false, with errno set, if the disk
// fails.
bool flush_folder_of(const std::string& path);

// Renames that are taken back, the last first, unless keep() is called. All these throw on failure.
class Renames {
 public:
  Renames() = default;
  Renames(const Renames&) = delete;
  Renames& operator=(const Renames&) = delete;
  ~Renames();

  // Gives the file, if there is one, a name that tells what it was, in case the process is killed.
  void set_aside(const std::string& path);
  void add(const std::string& from, const std::string& to);

  // After this, a loss of power keeps those so far.
  void flush() const;

  // Removes the files that were set aside.
  void keep();

 private:
  std::vector<std::pair<std::string, std::string>> done_;
  std::vector<std::string> set_aside_;
};

}  // namespace restride::io
