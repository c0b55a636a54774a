// Runs chains from files to files of any size, in bounded memory. Each of a few threads takes a
// block, reads its source a strip at a time, rearranges it into a buffer, and writes that out.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "io/blocks.hpp"
#include "io/output_file.hpp"
#include "runtime/prepared_pass.hpp"
#include "steps/chain.hpp"

namespace restride::io {

struct StoredTensor {
  TensorSpec spec;
  FilePlace place;  // Of its first element.
};

// The sizes of buffers, in bytes.
struct BufferSizes {
  int64_t strip = 4 << 20;
  int64_t block = 16 << 20;
  // Blocks grow with a large tensor, since it may not fit the page cache. This is for all threads.
  int64_t large_blocks = 256 << 20;
};

// Sees each copy that converts, with the memory and the table that it reads, on any thread. It may
// throw. `input` is the chain's input that the elements come from, or is past those for a
// temporary.
using ConversionCheck = std::function<void(const BoxCopy& copy, const PassArgs& reads, int input)>;

// The table of a chain whose takes have constant indices. Refuses one that is out of range.
std::vector<int64_t> table_of(const Chain& chain);

class FileMover {
 public:
  // `report` gets the bytes of a result as they are written, from any thread but one at a time.
  // The temporaries between passes go to the scratch file of `scratch_owner`.
  FileMover(OutputFile& scratch_owner, std::function<void(int64_t)> report, BufferSizes sizes = {});

  // Writes each result in C order, at its place. The work may wait until finish().
  void add(const Chain& chain, std::span<const StoredTensor> inputs,
           std::span<const FilePlace> outputs, ConversionCheck check = {});
  void finish();

 private:
  // What the passes of one chain read.
  struct Sources {
    std::vector<FilePlace> places;  // The inputs, and then the temporaries.
    std::vector<int64_t> table;
    ConversionCheck check;
  };

  // Places that each hold the next so many bytes of what a pass writes.
  struct Target {
    std::vector<FilePlace> places;
    int64_t bytes_each;
    bool is_temporary;

    void write(const Runs& runs, const char* buffer) const;
  };

  struct Job {
    Block block;
    std::shared_ptr<const Sources> sources;
    std::shared_ptr<const Target> target;
  };

  class StripRunner;

  Target place_temporary(const Pass& pass);
  int64_t block_bytes(const Pass& pass) const;
  void add_pass(Pass pass, const std::shared_ptr<Sources>& sources, Target target);
  void add_blocks(const Pass& pass, const std::shared_ptr<const Sources>& sources, Target target);
  void run(const Job& job, std::optional<Tensor>& buffer);

  OutputFile& scratch_owner_;
  std::function<void(int64_t)> report_;
  std::mutex report_mutex_;
  std::vector<std::optional<Tensor>> buffers_;  // One for each thread.
  BufferSizes sizes_;
  int64_t large_block_;
  int64_t scratch_bytes_ = 0;  // Taken by the temporaries of the chain that is being added.
  std::vector<Job> jobs_;
  size_t waiting_copies_ = 0;
};

}  // namespace restride::io
