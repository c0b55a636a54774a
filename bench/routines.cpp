// Each routine of the CPU back end alone, within the L1 cache, for each instruction set. The
// figures are GB/s read and written. An argument keeps the rows whose names contain it.
#include <cstdio>

#include "backends/cpu/stage.hpp"
#include "backends/cpu/tuning.hpp"
#include "base/check.hpp"
#include "bench/timing.hpp"

namespace {

using namespace restride;
using namespace restride::cpu;

constexpr int64_t kSideBytes = 8192;
constexpr DType kTypes[] = {uint8,   int8,     uint16,        int16,       int32,   int64,
                            float16, bfloat16, float8_e4m3fn, float8_e5m2, float32, float64};

// `make` leaves a stage without a routine if the set has none.
struct Row {
  std::string name;
  int64_t bytes;
  std::function<void(const Simd&, Stage&)> make;
};

// Turns matrices of so many rows and columns.
Row turning(std::string_view kernel, int64_t size, int64_t rows, int64_t columns) {
  const int64_t matrix = rows * columns * size;
  const Loops loops{{kSideBytes / matrix, matrix, matrix},
                    {columns, size, rows * size},
                    {rows, columns * size, size}};
  return {text("{} {} x {} of {} bytes", kernel, rows, columns, size), 2 * loops[0].extent * matrix,
          [=](const Simd& simd, Stage& stage) {
            choose_move({size, loops}, &simd, stage, kernel);
          }};
}

Row filling(int64_t size) {
  return {text("cpu.fill of {} bytes", size), kSideBytes, [=](const Simd& simd, Stage& stage) {
            choose_move({size, {{kSideBytes / size, 0, size}}}, &simd, stage, "cpu.fill");
          }};
}

// With several rows, the side that has bytes has them as pixels.
Row converting(DType from, DType to, int64_t rows) {
  const int64_t count = kSideBytes / std::max(from.size, to.size) / rows;
  const auto make = [=](const Simd& simd, Stage& stage) {
    Job& job = stage.job;
    job.from = from;
    job.to = to;
    job.count = count;
    job.bytes = rows == 1 ? 0 : rows;
    job.formula =
        rows > 1 || arithmetic_type(from, to) == float32 ? Formula::Multiply : Formula::Cast;
    job.scales = {};
    const bool widens = from == uint8;
    const Loop row{rows, widens ? 1 : count * from.size, widens ? count * to.size : 1};
    list_offsets({&row, 1}, &Loop::src_stride, job.sources);
    list_offsets({&row, 1}, &Loop::dst_stride, job.destinations);
    stage.routine = rows == 1 ? simd.convert(from, to, false)
                    : widens  ? simd.from_pixels(to, rows, count)
                              : simd.to_pixels(from, rows, count);
  };
  return {text("cpu.convert {} to {}{}", from, to, rows == 1 ? "" : text(", {} channels", rows)),
          rows * count * (from.size + to.size), make};
}

std::vector<Row> all_rows() {
  std::vector<Row> all;
  for (const int64_t size : {1, 4, 12, 32, 100, 512})
    all.push_back(turning("cpu.runs", size, 4, 4));
  for (const int64_t size : {1, 2, 4, 8}) {
    all.push_back(filling(size));
    all.push_back(turning("cpu.transpose", size, size < 4 ? 64 : 32, 32));
    for (int64_t rows = 2; rows <= kMaxRows; ++rows) {
      all.push_back(turning("cpu.interleave", size, rows, 1024 / size));
      all.push_back(turning("cpu.deinterleave", size, 1024 / size, rows));
    }
  }
  for (const int64_t side : {2, 3, 4, 8, 11}) all.push_back(turning("cpu.shuffle", 1, side, side));
  all.push_back(turning("cpu.shuffle", 3, 48, 48));
  for (const DType from : kTypes) {
    for (const DType to : kTypes) all.push_back(converting(from, to, 1));
  }
  for (const DType type : {float16, bfloat16, float32}) {
    for (const int64_t rows : {2, 3, 4}) {
      all.push_back(converting(uint8, type, rows));
      all.push_back(converting(type, uint8, rows));
    }
  }
  return all;
}

// 0 if the set has no such routine.
double gigabytes_per_second(const Row& row, const Simd& simd) {
  constexpr int kCalls = 32;
  // Half a page apart, so that no load waits for a store to a like address.
  alignas(4096) static std::byte memory[2 * kSideBytes + 4096];
  alignas(double) static const std::byte kZero[sizeof(double)] = {};
  Stage stage;
  row.make(simd, stage);
  if (stage.routine == nullptr) return 0;
  Context context{.operands = {kZero, kZero}};
  const double seconds = cli::median_seconds(0.005, [&] {
    for (int i = 0; i < kCalls; ++i) stage.run(memory, memory + kSideBytes + 2048, context);
  });
  return 1e-9 * static_cast<double>(kCalls * row.bytes) / seconds;
}

}  // namespace

int main(int argc, char** argv) {
  std::string head = text("{:<48}", "routine");
  for (const Simd* simd : instruction_sets()) head += text("{:>8}", simd->name);
  std::puts(head.c_str());
  for (const Row& row : all_rows()) {
    if (argc > 1 && row.name.find(argv[1]) == std::string::npos) continue;
    std::string line = text("{:<48}", row.name);
    bool exists = false;
    for (const Simd* simd : instruction_sets()) {
      const double speed = gigabytes_per_second(row, *simd);
      line += speed > 0 ? text("{:8.0f}", speed) : text("{:>8}", "-");
      exists = exists || speed > 0;
    }
    if (exists) std::puts(line.c_str());
  }
}
