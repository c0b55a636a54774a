// .npy and .safetensors: plans run straight from the input's mapping into the output's.
#include <fnmatch.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/dtype.hpp"
#include "console.hpp"
#include "files.hpp"
#include "io/npy.hpp"
#include "io/output_file.hpp"
#include "io/safetensors.hpp"
#include "progress.hpp"
#include "restride/ops.hpp"
#include "restride/views.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

using io::Checkpoint;
using io::CheckpointEntry;

// Tensors and the plan to run on them.
struct Move {
  std::vector<Tensor> sources;
  Plan plan;

  void run(char* destination, Progress& progress) const {
    const Tensor out = Tensor::borrow(static_cast<void*>(destination), plan.output());
    CountingExecutor counting(out.spec().byte_count(),
                              [&](int64_t bytes) { progress.advance(bytes); });
    plan.run(sources, out, {.executor = progress.is_shown() ? &counting : nullptr});
    progress.advance(counting.unreported());
  }
};

Move dense_move(const Transform& transform, std::vector<Tensor> sources, bool is_list) {
  std::vector<TensorSpec> specs;
  for (Tensor& source : sources) {
    if (!transform.flipped_axes.empty()) source = flip(source, transform.flipped_axes);
    specs.push_back(source.spec());
  }
  std::optional<Convert> convert = transform.convert;
  if (convert && convert->dtype == specs[0].dtype() && convert->scale.empty() &&
      convert->bias.empty()) {
    convert.reset();
  }
  return {std::move(sources),
          transform.operation.plan_dense({specs, is_list}, {.convert = convert})};
}

Move npy_move(const Request& request, const std::vector<Tensor>& stored) {
  if (!request.shape) return dense_move(request.transform, stored, request.is_list);
  return {stored, request.transform.operation.plan_sparse(stored[0].spec(), *request.shape)};
}

// Reserves the file and writes its header. Returns where the data goes.
char* start_file(io::OutputFile& output, std::string_view header, int64_t data_bytes) {
  const std::span<char> bytes = output.map(checked_add(std::ssize(header), data_bytes));
  return std::copy(header.begin(), header.end(), bytes.data());
}

// The core sees only opaque bytes where a descriptor says why the numbers cannot be read.
void check_is_numeric(const io::NpyArray& array) {
  if (!is_opaque(array.tensor.dtype())) return;
  fail("its dtype {} {}, so its elements can be moved but not read as numbers",
       quote(array.descriptor), array.descriptor.starts_with('>') ? "is big-endian" : "is opaque");
}

// The core's messages count a list's inputs from 0.
std::string names_of(const std::deque<io::InputFile>& inputs) {
  if (inputs.size() == 1) return inputs[0].name();
  return text("{} (input 0) to {} (input {})", inputs[0].name(), inputs.back().name(),
              inputs.size() - 1);
}

bool is_integer(DType dtype) {
  return dtype.kind == DType::Kind::Int || dtype.kind == DType::Kind::UInt;
}

bool matches(const std::string& glob, const std::string& name) {
  return glob == name || ::fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

// Rewrites a checkpoint. Plans are made once to lay out the header and again to run, so that
// memory does not grow with them.
class CheckpointRewrite {
 public:
  CheckpointRewrite(const Transform& transform, std::string_view file)
      : transform_(transform), old_(io::read_safetensors(file)) {
    check_globs();
    // Loaders that map the file need each tensor aligned. Widest first achieves that without gaps.
    std::stable_sort(old_.entries.begin(), old_.entries.end(),
                     [this](const auto& a, const auto& b) { return new_bits(a) > new_bits(b); });
    new_entries_.reserve(old_.entries.size());
    for (const CheckpointEntry& entry : old_.entries) lay_out(entry);
  }

  void write(io::OutputFile& output) const {
    char* const data =
        start_file(output, io::safetensors_header(new_entries_, old_.metadata), size_);
    Progress progress(size_);
    for (size_t i = 0; i < new_entries_.size(); ++i) {
      move_for(old_.entries[i]).run(data + new_entries_[i].begin, progress);
    }
  }

  // A checkpoint's integers are often counters, indices, masks or packed weights, which a
  // conversion ruins.
  void note_converted_integers() const {
    if (!transform_.convert || !transform_.tensor_globs.empty()) return;
    const DType to = transform_.convert->dtype;
    const auto is_converted_integer = [&](const CheckpointEntry& entry) {
      const DType from = old_.tensor(entry).dtype();
      return (is_integer(from) || from == bool8) && from != to;
    };
    const auto first = std::find_if(old_.entries.begin(), old_.entries.end(), is_converted_integer);
    if (first == old_.entries.end()) return;
    const int64_t count = std::count_if(first, old_.entries.end(), is_converted_integer);
    note(text("{} integer tensor{} became {}{}, {}{} ({}); --tensor picks which to change", count,
              count == 1 ? "" : "s", to, is_integer(to) ? "" : " floats",
              count == 1 ? "namely " : "the first being ", quote(first->name), first->dtype));
  }

 private:
  void check_globs() const {
    for (const std::string& glob : transform_.tensor_globs) {
      const auto is_match = [&](const CheckpointEntry& entry) { return matches(glob, entry.name); };
      if (std::none_of(old_.entries.begin(), old_.entries.end(), is_match)) {
        fail("--tensor {} matches no tensor; `restride info FILE` lists them", quote(glob));
      }
    }
  }

  bool is_chosen(const CheckpointEntry& entry) const {
    const std::vector<std::string>& globs = transform_.tensor_globs;
    const auto is_match = [&](const std::string& glob) { return matches(glob, entry.name); };
    return globs.empty() || std::any_of(globs.begin(), globs.end(), is_match);
  }

  int64_t new_bits(const CheckpointEntry& entry) const {
    if (transform_.convert && is_chosen(entry)) return 8 * transform_.convert->dtype.size;
    return io::safetensors_bits(entry.dtype);
  }

  Move move_for(const CheckpointEntry& entry) const {
    if (is_chosen(entry)) {
      const char* const hint = transform_.tensor_globs.empty() ? " (--tensor picks some)" : "";
      return in_call([&] { return text("tensor {}{}", quote(entry.name), hint); },
                     [&] { return dense_move(transform_, {old_.tensor(entry)}, false); });
    }
    const Tensor bytes = Tensor::borrow(old_.data.data() + entry.begin, {entry.end - entry.begin});
    return {{bytes}, plan::copy(bytes.spec())};
  }

  void lay_out(const CheckpointEntry& old_entry) {
    const TensorSpec result = move_for(old_entry).plan.output();
    CheckpointEntry& entry = new_entries_.emplace_back(old_entry);
    if (is_chosen(old_entry)) {
      entry.shape.assign(result.shape().begin(), result.shape().end());
      if (transform_.convert) entry.dtype = io::safetensors_dtype(result.dtype());
    }
    entry.begin = size_;
    entry.end = size_ = checked_add(size_, result.byte_count());
  }

  const Transform& transform_;
  Checkpoint old_;
  std::vector<CheckpointEntry> new_entries_;
  int64_t size_ = 0;
};

}  // namespace

void transform_npy(const Request& request, std::deque<io::InputFile>& inputs) {
  std::vector<Tensor> stored;
  std::string descriptor;
  for (io::InputFile& input : inputs) {
    const std::string_view file = input.map();
    in_file(input, [&] {
      const io::NpyArray array = io::read_npy(file);
      if (request.transform.convert || request.shape) check_is_numeric(array);
      stored.push_back(array.tensor);
      descriptor = array.descriptor;
    });
  }
  const Move move =
      in_call([&] { return names_of(inputs); }, [&] { return npy_move(request, stored); });
  const TensorSpec& result = move.plan.output();
  if (result.dtype() != stored[0].dtype()) descriptor = io::npy_descriptor(result.dtype());

  io::OutputFile output(request.output);
  char* const data =
      start_file(output, io::npy_header(descriptor, result.shape()), result.byte_count());
  in_file(inputs[0], [&] {
    Progress progress(result.byte_count());
    move.run(data, progress);
  });
  for (const io::InputFile& input : inputs) in_file(input, [&] { input.check_unchanged(); });
  if (request.shape && !output.is_standard_output())
    print(comma_separated(move.plan.dense_shape()) + '\n');
  output.commit();
}

void transform_safetensors(const Request& request, io::InputFile& input) {
  const std::string_view file = input.map();
  const auto rewrite = in_file(input, [&] { return CheckpointRewrite(request.transform, file); });
  io::OutputFile output(request.output);
  rewrite.write(output);
  in_file(input, [&] { input.check_unchanged(); });
  output.commit();
  rewrite.note_converted_integers();
}

}  // namespace restride::cli
