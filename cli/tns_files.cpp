// .tns: entries stream through the sparse plans in batches.
#include <unistd.h>

#include "console.hpp"
#include "files.hpp"
#include "io/output_file.hpp"
#include "io/tns.hpp"
#include "progress.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

io::TnsReader open_reader(io::InputFile& input, const io::TnsOptions& options, Progress& progress) {
  const auto read = [&input, &progress](std::span<char> buffer) {
    const size_t count = input.read(buffer);
    progress.advance(static_cast<int64_t>(count));
    return count;
  };
  return in_file(input, [&] { return io::TnsReader(read, options); });
}

// Reads the whole file for its largest indices, and goes back to its start.
Dims measure_shape(io::TnsReader& reader, io::InputFile& input, Progress& progress) {
  if (!input.size()) {
    fail("{} gives no shape, and a pipe cannot be read twice to find it; give --shape",
         input.name());
  }
  progress.set_total(2 * *input.size());
  const Dims shape = in_file(input, [&] { return reader.measure_shape(); });
  if (shape.empty()) fail("{} has no entries and gives no shape; give --shape", input.name());
  progress.erase();
  note(text("{} gives no shape; taking {} from its largest indices", input.name(),
            comma_separated(shape)));
  input.rewind();
  return shape;
}

// Turns batches of entries into lines of the output.
class BatchRewrite {
 public:
  BatchRewrite(const Operation& operation, const Dims& shape, int64_t first_index)
      : operation_(operation), shape_(shape), first_index_(first_index), plan_(plan_for(0)) {}

  const Dims& new_shape() const { return plan_.dense_shape(); }

  std::string_view lines(const io::TnsBatch& batch) {
    if (plan_.input().shape()[0] != batch.count) plan_ = plan_for(batch.count);
    indices_.resize(plan_.output().element_count());
    plan_.run(Tensor::borrow(batch.indices.data(), plan_.input().shape()),
              Tensor::borrow(indices_.data(), plan_.output().shape()));
    return io::format_tns_entries(indices_, new_shape().size(), batch.values, first_index_,
                                  buffer_);
  }

 private:
  Plan plan_for(int64_t count) const {
    return operation_.plan_sparse(TensorSpec(int64, {count, shape_.size()}), shape_);
  }

  const Operation& operation_;
  Dims shape_;
  int64_t first_index_;
  Plan plan_;
  std::vector<int64_t> indices_;
  std::vector<char> buffer_;
};

}  // namespace

void transform_tns(const Request& request, io::InputFile& input) {
  io::OutputFile output(request.output);
  io::TnsOptions options = {.shape = request.shape, .first_index = request.zero_based ? 0 : 1};
  Progress progress(input.size());
  if (output.is_standard_output() && ::isatty(STDOUT_FILENO) != 0) progress.hide();
  io::TnsReader reader = open_reader(input, options, progress);
  if (!reader.shape()) {
    options.shape = measure_shape(reader, input, progress);
    reader = open_reader(input, options, progress);
  }

  BatchRewrite rewrite(request.transform.operation, *reader.shape(), options.first_index);
  output.write(io::tns_shape_comment(rewrite.new_shape()));
  for (io::TnsBatch batch; in_file(input, [&] { return reader.read(batch); });) {
    output.write(rewrite.lines(batch));
  }
  progress.erase();
  if (!output.is_standard_output()) print(comma_separated(rewrite.new_shape()) + '\n');
  output.commit();
}

void describe_tns(const Request& request, io::InputFile& input) {
  Progress progress(input.size());
  io::TnsReader reader = open_reader(input, {.first_index = request.zero_based ? 0 : 1}, progress);
  const Dims largest = in_file(input, [&] { return reader.measure_shape(); });
  progress.erase();
  print(text("{} entries in {}{}\n", reader.entries_read(), reader.shape().value_or(largest),
             reader.shape() ? "" : ", by their largest indices"));
}

}  // namespace restride::cli
