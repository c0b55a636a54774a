#pragma once

#include <string>

namespace restride::io {

// An unused name beside a file. Whatever has that name is removed when this object dies, or when a
// signal that can be caught ends the process. Only one may exist at a time.
class TemporaryPath {
 public:
  explicit TemporaryPath(const std::string& neighbour);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const char* c_str() const { return path_.c_str(); }

 private:
  std::string path_;
};

// Makes signals remove the temporary file, and turns those that report a failed read or write
// (a closed pipe, a file size limit, a fault in a mapped file) into errors. For main() to call.
void handle_signals();

}  // namespace restride::io
