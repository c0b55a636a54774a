#include "io/file_mover.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/arithmetic.hpp"
#include "plan/simplify.hpp"
#include "runtime/parallel.hpp"
#include "runtime/prepared_pass.hpp"

namespace restride::io {
namespace {

// The system lets one thread at a time write to a file, so more would only wait.
constexpr int kMostThreads = 3;
constexpr int64_t kBlocksPerTensor = 8;
constexpr size_t kMostWaitingCopies = 1024;

// Under `ulimit -d` or `ulimit -v`, the large blocks of all threads take less than half.
BufferSizes within_limits(BufferSizes sizes) {
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    sizes.large_block =
        static_cast<int64_t>(std::min<rlim_t>(sizes.large_block, limit.rlim_cur / 8));
  }
  sizes.large_block = std::max(sizes.large_block, sizes.block);
  return sizes;
}

const Tensor& with_room(std::optional<Tensor>& buffer, int64_t bytes) {
  if (!buffer || buffer->shape()[0] < bytes) buffer = Tensor::empty(uint8, {bytes});
  return *buffer;
}

void read_runs(const FilePlace& file, const Runs& runs, char* buffer) {
  const int64_t count = runs.count();
  const auto length = static_cast<size_t>(runs.run_bytes);
  // Otherwise the disk would get one request at a time, and each would read far ahead.
  if (count > 1 && !file.is_cached(runs.offset_of(count - 1) + runs.run_bytes - 1)) {
    for (int64_t i = 0; i < count; ++i) file.will_read(runs.offset_of(i), runs.run_bytes);
  }
  for (int64_t i = 0; i < count; ++i) file.read(runs.offset_of(i), {buffer + i * length, length});
}

void write_runs(const FilePlace& file, const Runs& runs, const char* buffer) {
  const auto length = static_cast<size_t>(runs.run_bytes);
  for (int64_t i = 0, count = runs.count(); i < count; ++i) {
    file.write(runs.offset_of(i), {buffer + i * length, length});
  }
}

// Collects strips until their buffer is full, and runs them as one pass.
class StripRunner {
 public:
  StripRunner(const Tensor& strips, const Tensor& block, const ConversionCheck& check)
      : strips_(strips), block_(block), check_(check) {}

  void add_fill(CopyPlan fill) {
    simplify(fill);
    pass_.copies.push_back({std::move(fill), -1});
  }

  void add(BoxCopy strip, const FilePlace& file, const Runs& source) {
    constexpr int64_t kAlignment = 64;
    if (used_ + source.bytes() > strips_.shape()[0]) run();
    read_runs(file, source, static_cast<char*>(strips_.data()) + used_);
    strip.source = 0;
    strip.plan.src_offset += used_;
    if (strip.plan.conversion && check_) check_(strip, strips_);
    used_ += round_up(source.bytes(), kAlignment);
    pass_.copies.push_back(std::move(strip));
  }

  void run() {
    prepare_pass(std::exchange(pass_, {}), host())
        ->run({std::array{strips_.address()}, std::array{block_.address()}});
    used_ = 0;
  }

 private:
  const Tensor& strips_;
  const Tensor& block_;
  const ConversionCheck& check_;
  Pass pass_;
  int64_t used_ = 0;
};

}  // namespace

FileMover::FileMover(OutputFile& scratch_owner, std::function<void(int64_t)> report,
                     BufferSizes sizes)
    : scratch_owner_(scratch_owner),
      report_(std::move(report)),
      sizes_(within_limits(sizes)),
      buffers_(std::min(num_threads(), kMostThreads)) {}

void FileMover::add(const std::vector<Pass>& passes, std::vector<FilePlace> inputs,
                    const FilePlace& output, ConversionCheck check) {
  if (passes.empty()) return;
  Sources sources{std::move(inputs), std::move(check)};
  for (const Pass& pass : std::span(passes).first(passes.size() - 1)) {
    const FilePlace temporary = place_temporary(pass);
    add_pass(pass, sources, temporary, false);
    finish();
    sources.places.push_back(temporary);
  }
  add_pass(passes.back(), sources, output, true);
  // The next tensor's temporaries take the same places.
  if (std::exchange(scratch_bytes_, 0) > 0) finish();
}

FilePlace FileMover::place_temporary(const Pass& pass) {
  FilePlace place = scratch_owner_.scratch();
  place.offset = std::exchange(scratch_bytes_, checked_add(scratch_bytes_, pass.temporary_bytes));
  return place;
}

int64_t FileMover::block_bytes(const Pass& pass) const {
  return std::clamp(written_bytes(pass) / kBlocksPerTensor, sizes_.block, sizes_.large_block);
}

void FileMover::add_pass(Pass pass, Sources sources, const FilePlace& to, bool is_last) {
  const Pass first =
      split_off_scattered_reads(pass, static_cast<int>(sources.places.size()), block_bytes(pass));
  if (!first.copies.empty()) {
    const FilePlace temporary = place_temporary(first);
    add_blocks(first, sources, temporary, false);
    finish();
    sources.places.push_back(temporary);
  }
  add_blocks(pass, sources, to, is_last);
}

void FileMover::add_blocks(const Pass& pass, const Sources& sources, const FilePlace& to,
                           bool is_last) {
  const auto shared = std::make_shared<const Sources>(sources);
  cut_into_blocks(pass, block_bytes(pass), [&](Block block) {
    // With only two sizes of buffer, a thread allocates at most twice.
    const int64_t needed = block.destination.bytes();
    const int64_t buffer_bytes =
        needed <= sizes_.block ? sizes_.block : std::max(needed, sizes_.large_block);
    waiting_copies_ += block.copies.size();
    jobs_.push_back({std::move(block), shared, to, buffer_bytes, is_last});
    if (waiting_copies_ >= kMostWaitingCopies) finish();
  });
}

void FileMover::finish() {
  const std::vector<Job> jobs = std::exchange(jobs_, {});
  waiting_copies_ = 0;
  std::atomic<size_t> next = 0;
  const auto work = [&](int64_t thread, int64_t /*end*/) {
    try {
      for (size_t i = next++; i < jobs.size(); i = next++) run(jobs[i], buffers_[thread]);
    } catch (...) {
      next = jobs.size();
      throw;
    }
  };
  // A lone block leaves the threads to its kernels.
  const auto threads = static_cast<int>(std::min(jobs.size(), buffers_.size()));
  threads > 1 ? parallel_for(default_executor(), threads, threads, work) : work(0, 1);
}

void FileMover::run(const Job& job, Buffers& buffers) {
  const Tensor& block = with_room(buffers.block, job.buffer_bytes);
  StripRunner runner(with_room(buffers.strip, sizes_.strip), block, job.sources->check);
  for (const BoxCopy& box : job.block.copies) {
    if (box.source < 0) {
      runner.add_fill(box.plan);
      continue;
    }
    cut_into_strips(box.plan, sizes_.strip, [&](CopyPlan strip, const Runs& source) {
      runner.add(with_plan(box, std::move(strip)), job.sources->places[box.source], source);
    });
  }
  runner.run();
  write_runs(job.destination, job.block.destination, static_cast<const char*>(block.data()));
  const std::lock_guard lock(report_mutex_);
  if (job.is_reported) report_(job.block.destination.bytes());
}

}  // namespace restride::io
