#include "io/renames.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <random>
#include <set>

#include "base/check.hpp"
#include "io/descriptor.hpp"

namespace restride::io {
namespace {

std::string folder_part(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace

// A folder may be closed to reading, and some file systems cannot flush one.
bool flush_folder_of(const std::string& path) {
  Descriptor folder;
  folder.reset(::open((folder_part(path) + '.').c_str(), O_RDONLY | O_CLOEXEC));
  return folder.number() < 0 || ::fsync(folder.number()) == 0 || errno == EINVAL;
}

// It stops at a failure, so that every state on the way back is one of those on the way there.
Renames::~Renames() {
  while (!done_.empty() &&
         std::rename(done_.back().second.c_str(), done_.back().first.c_str()) == 0) {
    done_.pop_back();
  }
}

void Renames::set_aside(const std::string& path) {
  const std::string old = text("{}.restride-{:08x}.old", path, std::random_device()());
  if (std::rename(path.c_str(), old.c_str()) == 0) {
    done_.emplace_back(path, old);
    set_aside_.push_back(old);
  } else if (const int error = errno; error != ENOENT) {
    fail_to("replace", quote(path), error);
  }
}

void Renames::add(const std::string& from, const std::string& to) {
  const std::string name = quote(to);
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_to("write", name);
  done_.emplace_back(from, to);
}

void Renames::flush() const {
  std::set<std::string> folders;
  for (const auto& [from, to] : done_) folders.insert(folder_part(to));
  for (const std::string& folder : folders) {
    const std::string name = quote(folder + '.');
    if (!flush_folder_of(folder)) fail_to("flush the folder", name);
  }
}

void Renames::keep() {
  done_.clear();
  for (const std::string& old : set_aside_) ::unlink(old.c_str());
}

}  // namespace restride::io
