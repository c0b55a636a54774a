#include "io/file_mover.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/arithmetic.hpp"
#include "io/destinations.hpp"
#include "io/strips.hpp"
#include "runtime/parallel.hpp"
#include "runtime/program.hpp"
#include "runtime/resolved_pass.hpp"

namespace restride::io {
namespace {

// The system lets one thread at a time write to a file, so more would only wait.
constexpr int kMaxThreads = 3;
constexpr int64_t kAlignment = 64;
constexpr int64_t kBlocksPerTensor = 8;
constexpr size_t kMaxWaitingCopies = 1024;

// Under `ulimit -d` or `ulimit -v`, the large blocks of all threads take less than half.
int64_t large_block_of(const BufferSizes& sizes, size_t threads) {
  rlim_t bytes = std::max<int64_t>(sizes.large_blocks, 0) / std::max<size_t>(threads, 2);
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    bytes = std::min(bytes, limit.rlim_cur / 8);
  }
  return std::max(static_cast<int64_t>(bytes), sizes.block);
}

void read_runs(const FilePlace& place, const Runs& runs, char* buffer) {
  Descriptor holder;
  const FilePlace file = place.opened(holder);
  const int64_t count = runs.count();
  const auto length = static_cast<size_t>(runs.run_bytes);
  // Otherwise the disk would get one request at a time, and each would read far ahead.
  if (count > 1 && !file.is_cached(runs.offset_of(count - 1) + runs.run_bytes - 1)) {
    for (int64_t i = 0; i < count; ++i) file.will_read(runs.offset_of(i), runs.run_bytes);
  }
  for (int64_t i = 0; i < count; ++i) file.read(runs.offset_of(i), {buffer + i * length, length});
}

}  // namespace

// Collects strips until they have `max_bytes`, and runs them as one pass.
class FileMover::StripRunner {
 public:
  StripRunner(char* strips, int64_t max_bytes, char* block, const Sources& sources)
      : strips_(strips), max_bytes_(max_bytes), block_(block), sources_(sources) {}

  void add_fill(BoxCopy fill) {
    simplify(fill.plan);
    pass_.copies.push_back(std::move(fill));
  }

  void add(BoxCopy strip, const Runs& source) {
    // Scales are kept elsewhere, but count as if they were in the buffer.
    const int64_t bytes = round_up(std::max(source.bytes(), operand_bytes(strip)), kAlignment);
    if (used_ + bytes > max_bytes_ || pass_.copies.size() >= kMaxWaitingCopies) run();
    const int input = std::exchange(strip.source, 0);
    read_runs(sources_.places[input], source, strips_ + used_);
    strip.plan.src_offset += std::exchange(used_, used_ + bytes);
    if (strip.has_tensor_operands()) read_operands(strip);
    if (strip.plan.conversion && sources_.check) {
      sources_.check(strip, {std::array{Address{strips_, 0}}, {}, {}, {}, sources_.table}, input);
    }
    pass_.copies.push_back(std::move(strip));
  }

  void run() {
    prepare_pass(std::exchange(pass_, {}), host())
        ->run({std::array{Address{strips_, 0}},
               std::array{Address{block_, 0}},
               {},
               {},
               sources_.table});
    used_ = 0;
  }

 private:
  void read_operands(BoxCopy& strip) const {
    resolve_operands(strip, [&](int source, int64_t offset, std::span<std::byte> bytes) {
      read_runs(sources_.places[source], {offset, std::ssize(bytes)},
                reinterpret_cast<char*>(bytes.data()));
    });
  }

  char* strips_;
  int64_t max_bytes_;
  char* block_;
  const Sources& sources_;
  Pass pass_;
  int64_t used_ = 0;
};

std::vector<int64_t> table_of(const Chain& chain) {
  std::vector<int64_t> table;
  for (const int id : find_takes(chain, chain.results())) {
    const Node& node = chain.nodes()[id];
    const auto& take = std::get<step::Take>(node.step);
    const auto first = table.insert(table.end(), take.indices.begin(), take.indices.end());
    to_table_entries({first, table.end()}, chain.nodes()[node.operands[0]].shape[take.axis],
                     take.fill.has_value());
  }
  return table;
}

void FileMover::Target::write(const Runs& runs, const char* buffer) const {
  Descriptor holder;
  FilePlace file;
  for (int64_t i = 0, count = runs.count(), current = -1; i < count; ++i) {
    for (int64_t at = runs.offset_of(i), end = at + runs.run_bytes; at < end;) {
      if (current != at / bytes_each) file = places[current = at / bytes_each].opened(holder);
      const int64_t length = std::min(end - at, bytes_each - at % bytes_each);
      file.write(at % bytes_each, {buffer, static_cast<size_t>(length)});
      buffer += length;
      at += length;
    }
  }
}

FileMover::FileMover(OutputFile& scratch_owner, std::function<void(int64_t)> report,
                     BufferSizes sizes)
    : scratch_owner_(scratch_owner),
      report_(std::move(report)),
      buffers_(std::min(num_threads(), kMaxThreads)),
      sizes_(sizes),
      large_block_(large_block_of(sizes, buffers_.size())) {}

void FileMover::add(const Chain& chain, std::span<const StoredTensor> inputs,
                    std::span<const FilePlace> outputs, ConversionCheck check) {
  const auto sources = std::make_shared<Sources>(Sources{{}, table_of(chain), std::move(check)});
  std::vector<TensorSpec> specs;
  for (const auto& [spec, place] : inputs) {
    specs.push_back(spec);
    sources->places.push_back(place);
  }
  std::vector<TensorSpec> results;
  for (const int id : chain.results()) {
    results.emplace_back(chain.nodes()[id].dtype, chain.nodes()[id].shape);
  }
  Passes passes =
      plan_passes(chain, chain.results(), specs, results, PastLimit::AddPassBetweenFiles);
  sources->places.resize(inputs.size() + passes.size() - 1);
  for (int i = 0; i + 1 < passes.size(); ++i) {
    const Target temporary = place_temporary(passes[i]);
    add_pass(std::move(passes[i]), sources, temporary);
    finish();
    sources->places[inputs.size() + i] = temporary.places[0];
  }
  for (auto& [pass, first, count] : split_by_destination(std::move(passes.back()))) {
    const auto places = outputs.subspan(first, count);
    add_pass(std::move(pass), sources,
             {{places.begin(), places.end()}, results[first].byte_count(), false});
  }
  // The next chain's temporaries take the same places. Its table would add to this one.
  if (std::exchange(scratch_bytes_, 0) > 0 || !sources->table.empty()) finish();
}

FileMover::Target FileMover::place_temporary(const Pass& pass) {
  const int64_t offset =
      std::exchange(scratch_bytes_, checked_add(scratch_bytes_, pass.temporary_bytes));
  return {{scratch_owner_.scratch().moved_on(offset)}, pass.temporary_bytes, true};
}

int64_t FileMover::block_bytes(const Pass& pass) const {
  return std::clamp(written_bytes(pass) / kBlocksPerTensor, sizes_.block, large_block_);
}

void FileMover::add_pass(Pass pass, const std::shared_ptr<Sources>& sources, Target target) {
  const Pass first =
      split_off_scattered_reads(pass, static_cast<int>(sources->places.size()), block_bytes(pass));
  if (!first.copies.empty()) {
    const Target temporary = place_temporary(first);
    add_blocks(first, sources, temporary);
    finish();
    sources->places.push_back(temporary.places[0]);
  }
  add_blocks(pass, sources, std::move(target));
}

void FileMover::add_blocks(const Pass& pass, const std::shared_ptr<const Sources>& sources,
                           Target target) {
  const auto shared = std::make_shared<const Target>(std::move(target));
  cut_into_blocks(pass, block_bytes(pass), [&](Block block) {
    waiting_copies_ += block.copies.size();
    jobs_.push_back({std::move(block), sources, shared});
    if (waiting_copies_ >= kMaxWaitingCopies) finish();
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

// The buffer holds the block and then the strips. Only the part that is used takes memory.
void FileMover::run(const Job& job, std::optional<Tensor>& buffer) {
  const int64_t bytes = job.block.destination.bytes();
  const int64_t strips_start = round_up(bytes, kAlignment);
  const int64_t strips_end = std::max(strips_start, large_block_) + sizes_.strip;
  if (!buffer || buffer->shape()[0] < strips_end) buffer = Tensor::empty(uint8, {strips_end});
  char* const block = static_cast<char*>(buffer->data());
  StripRunner runner(block + strips_start, sizes_.strip, block, *job.sources);
  const TakeStrip add_strip = [&](BoxCopy strip, const Runs& source) {
    runner.add(std::move(strip), source);
  };
  for (const BoxCopy& box : job.block.copies) {
    if (box.source < 0) {
      runner.add_fill(box);
    } else {
      cut_into_strips(box, job.sources->table, sizes_.strip,
                      strips_end - strips_start - sizes_.strip, add_strip);
    }
  }
  runner.run();
  job.target->write(job.block.destination, block);
  const std::lock_guard lock(report_mutex_);
  if (!job.target->is_temporary) report_(bytes);
}

}  // namespace restride::io
