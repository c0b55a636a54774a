// Runs passes from files to files of any size, in bounded memory. Each of a few threads takes a
// block, reads its source a strip at a time, rearranges it into a buffer, and writes that out.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "io/blocks.hpp"
#include "io/output_file.hpp"

namespace restride::io {

// The sizes of each thread's buffers, in bytes.
struct BufferSizes {
  int64_t strip = 4 << 20;
  int64_t block = 16 << 20;
  // Blocks grow with a large tensor up to this, since it may not fit the page cache.
  int64_t large_block = 128 << 20;
};

// Sees each copy that converts, with the memory that it reads, on any thread. It may throw.
using ConversionCheck = std::function<void(const BoxCopy& copy, const Tensor& source)>;

class FileMover {
 public:
  // `report` gets the bytes of a result as they are written, from any thread but one at a time.
  // The temporaries between passes go to the scratch file of `scratch_owner`.
  FileMover(OutputFile& scratch_owner, std::function<void(int64_t)> report, BufferSizes sizes = {});

  // Each place is that of a tensor's first element. The work may wait until finish().
  void add(const std::vector<Pass>& passes, std::vector<FilePlace> inputs, const FilePlace& output,
           ConversionCheck check = {});
  void finish();

 private:
  struct Sources {
    std::vector<FilePlace> places;
    ConversionCheck check;
  };

  struct Job {
    Block block;
    std::shared_ptr<const Sources> sources;
    FilePlace destination;
    int64_t buffer_bytes;
    bool is_reported;
  };

  struct Buffers {
    std::optional<Tensor> strip;
    std::optional<Tensor> block;
  };

  FilePlace place_temporary(const Pass& pass);
  int64_t block_bytes(const Pass& pass) const;
  void add_pass(Pass pass, Sources sources, const FilePlace& to, bool is_last);
  void add_blocks(const Pass& pass, const Sources& sources, const FilePlace& to, bool is_last);
  void run(const Job& job, Buffers& buffers);

  OutputFile& scratch_owner_;
  std::function<void(int64_t)> report_;
  std::mutex report_mutex_;
  BufferSizes sizes_;
  int64_t scratch_bytes_ = 0;  // Taken by the temporaries of the tensor that is being added.
  std::vector<Job> jobs_;
  size_t waiting_copies_ = 0;
  std::vector<Buffers> buffers_;  // One for each thread.
};

}  // namespace restride::io
