#include "backends/cuda/sparse_program.hpp"

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <map>

#include "backends/cuda/device.hpp"
#include "backends/cuda/runtime.hpp"
#include "base/check.hpp"

namespace restride::cuda {
namespace {

constexpr int64_t kAllGood = -1;

std::shared_ptr<void>& spare_word(const Device& gpu) {
  thread_local std::map<const Device*, std::shared_ptr<void>> words;
  return words[&gpu];
}

bool is_capturing(const Device& gpu, void* stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  // The default stream cannot be captured, and asking about it would start a context.
  if (stream != nullptr) {
    const DeviceScope scope(index_of(gpu));
    check(cudaStreamIsCapturing(static_cast<cudaStream_t>(stream), &status), "query the stream");
  }
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace

SparseProgram SparseProgram::of(const IndexPlan& plan) {
  SparseProgram program;
  program.entry_count = plan.entry_count;
  program.src = EvenMatrix::of(plan.src);
  program.dst = EvenMatrix::of(plan.dst);
  program.dst_rank = Divider<uint32_t>::by(std::max(plan.dst.rank, 1));
  program.entry_major = std::abs(plan.dst.axis_stride) <= std::abs(plan.dst.entry_stride);
  int reads = 0;
  int16_t digits = 0;
  std::bitset<kMaxRank> used;
  const auto add_read = [&](int64_t axis, bool ends_group) {
    program.reads[reads++] = {static_cast<uint64_t>(plan.shape[axis]), static_cast<int>(axis),
                              digits, ends_group};
    used.set(axis);
  };
  for (const IndexGroup& group : plan.groups) {
    if (group.axes.empty()) continue;
    if (digits + std::ssize(group.digits) > kMaxDigits) {
      fail("on CUDA, the axes of a sparse op may split into at most {} parts", kMaxDigits);
    }
    std::for_each(group.digits.rbegin(), group.digits.rend(), [&](const IndexDigit& digit) {
      program.digits[digits++] = {Divider<uint64_t>::by(std::max<int64_t>(digit.extent, 1)),
                                  static_cast<uint64_t>(digit.weight), digit.axis};
    });
    for (int i = 0; i < group.axes.size(); ++i) add_read(group.axes[i], i + 1 == group.axes.size());
  }
  for (int axis = 0; axis < plan.src.rank; ++axis) {
    if (!used.test(axis)) add_read(axis, true);
  }
  return program;
}

RangeCheck::RangeCheck(const Device& gpu, void* stream) : gpu_(gpu), stream_(stream) {
  if (is_capturing(gpu, stream)) {
    fail("the range check waits for the GPU, which a CUDA graph cannot: turn check_indices off");
  }
  word_ = std::move(spare_word(gpu));
  if (word_) return;
  word_ = gpu.allocate(sizeof(kAllGood), stream);
  gpu.upload(&kAllGood, {word_.get()}, sizeof(kAllGood), stream);
}

int64_t RangeCheck::first_bad_entry() {
  int64_t entry = 0;
  gpu_.download({word_.get()}, &entry, sizeof(entry), stream_);
  if (entry == kAllGood) spare_word(gpu_) = std::move(word_);
  return entry;
}

}  // namespace restride::cuda
