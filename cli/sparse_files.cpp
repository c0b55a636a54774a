// .tns and .mtx: entries stream through the sparse plans in batches.
#include <unistd.h>

#include "console.hpp"
#include "files.hpp"
#include "io/gzip.hpp"
#include "io/output_file.hpp"
#include "io/sparse_text.hpp"
#include "ops/sparse.hpp"
#include "plan/index_stages.hpp"
#include "progress.hpp"
#include "spelling.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

io::SparseOptions options_of(const Request& request) {
  return {request.shape, request.zero_based ? 0 : 1,
          io::needs_banner(sparse_name(request.output())), sparse_name(request.inputs[0])};
}

io::SparseReader open_reader(io::InputFile& input, const io::SparseOptions& options,
                             Progress& progress) {
  const auto read = [&input, &progress](std::span<char> buffer) {
    const size_t count = input.read(buffer);
    progress.advance(static_cast<int64_t>(count));
    return count;
  };
  return in_file(input, [&] { return io::SparseReader(read, options); });
}

// Reads the whole file for its largest indices, and goes back to its start.
Dims measure_shape(io::SparseReader& reader, io::InputFile& input, Progress& progress) {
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

void drop_entries(const IndexSelection& selection, int rank, io::SparseBatch& batch) {
  int64_t count = 0;
  std::string values;
  std::string_view rest = batch.values;
  for (auto entry = batch.indices.begin(); entry != batch.indices.end(); entry += rank) {
    const std::string_view value = rest.substr(0, rest.find('\n') + 1);
    rest.remove_prefix(value.size());
    if (!selection.keeps(entry[selection.axis])) continue;
    for (int axis = 0; axis < rank; ++axis) batch.indices[count * rank + axis] = entry[axis];
    values += value;
    ++count;
  }
  batch.count = count;
  batch.indices.resize(count * rank);
  batch.values = std::move(values);
}

// Takes batches of indices through the stages of a move.
class IndexMover {
 public:
  IndexMover(const std::vector<Transform>& transforms, const Dims& shape)
      : old_rank_(shape.size()) {
    Chain chain(Chain::Sizing::Sparse);
    Value x = chain.add_input(float64, shape);
    for (const Transform& transform : transforms) {
      transform.in_step([&] {
        x = transform.add_steps(x)[0];
        move_ = in_call([&] { return command_name(transform.operation.op()); },
                        [&] { return plan_sparse_move(chain); });
      });
    }
    changes_nothing_ =
        move_.shape == shape && move_.keeps_order && move_.parts[0].stages.size() == 1;
  }

  const Dims& new_shape() const { return move_.shape; }
  bool changes_nothing() const { return changes_nothing_; }

  void run(io::SparseBatch& batch) {
    int rank = old_rank_;
    const Visitor cases{[&](const Regrouping& regrouping) {
                          const Tensor old = Tensor::borrow(
                              batch.indices.data(), {batch.count, regrouping.shape().size()});
                          rank = regrouping.new_shape().size();
                          spare_.resize(batch.count * rank);
                          plan_regrouping("a sparse move", regrouping, old.spec())
                              .run(old, Tensor::borrow(spare_.data(), {batch.count, rank}));
                          std::swap(batch.indices, spare_);
                        },
                        [&](const IndexShift& shift) {
                          for (size_t i = shift.axis; i < batch.indices.size(); i += rank)
                            batch.indices[i] = shift(batch.indices[i]);
                        },
                        [&](const IndexSelection& kept) { drop_entries(kept, rank, batch); }};
    for (const IndexStage& stage : move_.parts[0].stages) std::visit(cases, stage);
  }

 private:
  int old_rank_;
  SparseMove move_;
  bool changes_nothing_ = false;
  std::vector<int64_t> spare_;
};

// A name that tells no form takes the input's.
io::SparseName form_to_write(const Request& request, const io::SparseReader& reader) {
  const io::SparseName name = sparse_name(request.output());
  if (name != io::SparseName::None) return name;
  const std::optional<io::Banner>& banner = reader.banner();
  if (!banner) return io::SparseName::Tns;
  const bool is_ttx = banner->is_tensor || sparse_name(request.inputs[0]) == io::SparseName::Ttx;
  return is_ttx ? io::SparseName::Ttx : io::SparseName::Mtx;
}

// The output's banner, or nothing for a .tns file.
std::optional<io::Banner> banner_to_write(const Request& request, io::SparseReader& reader,
                                          const IndexMover& mover) {
  const io::SparseName form = form_to_write(request, reader);
  io::Banner banner = reader.banner().value_or(io::Banner());
  if (mover.new_shape().empty()) fail("a sparse file needs at least one axis");
  if (form == io::SparseName::Tns) {
    if (banner.field == io::Banner::Field::Complex)
      fail("a .tns file has one number for each entry, but the values are complex");
    return std::nullopt;
  }
  if (reader.banner() && request.zero_based)
    throw UsageError("--zero-based does not apply to a .mtx file");
  if (form == io::SparseName::Mtx && mover.new_shape().size() != 2) {
    fail("a .mtx file holds a matrix, but the result {} has rank {}; write a .tns or .ttx file",
         mover.new_shape(), mover.new_shape().size());
  }
  if (mover.changes_nothing()) {
    reader.keep_triangle();
  } else {
    banner.symmetry = io::Banner::Symmetry::General;
  }
  return banner;
}

using NextBatch = std::function<bool(io::SparseBatch&)>;

void write_tns(const NextBatch& next, const Dims& shape, int64_t first_index,
               const io::WriteBytes& write) {
  write(io::tns_shape_comment(shape));
  std::vector<char> buffer;
  for (io::SparseBatch batch; next(batch);) {
    write(io::format_entries(batch.indices, shape.size(), batch.values, first_index, buffer));
  }
}

// The header gives the number of entries, so they wait in a scratch file until that is known.
void write_mtx(const NextBatch& next, const Dims& shape, const io::Banner& banner,
               const io::FilePlace& scratch, const io::WriteBytes& write) {
  std::vector<char> buffer;
  int64_t count = 0;
  int64_t bytes = 0;
  for (io::SparseBatch batch; next(batch); count += batch.count) {
    if (banner.value_count() == 0) batch.values.clear();
    io::spell_plainly(batch.values);
    const std::string_view lines =
        io::format_entries(batch.indices, shape.size(), batch.values, 1, buffer);
    scratch.write(bytes, lines);
    bytes += std::ssize(lines);
  }
  write(io::matrix_market_header(banner, shape, count));
  io::copy_out(scratch, bytes, write);
}

void write_entries(const Request& request, const NextBatch& next, const Dims& shape,
                   const std::optional<io::Banner>& banner, io::OutputFile& output) {
  io::WriteBytes write = [&](std::string_view bytes) { output.write(bytes); };
  if (has_extension(request.output(), ".gz")) write = io::gzip(write);
  if (banner) {
    write_mtx(next, shape, *banner, output.scratch(), write);
  } else {
    write_tns(next, shape, request.zero_based ? 0 : 1, write);
  }
  write({});
}

}  // namespace

void transform_sparse(const Request& request, io::InputFile& input) {
  std::optional<io::OutputFile> output;
  if (!request.dry_run) output.emplace(request.output(), io::OutputFile::Inputs{&input});
  io::SparseOptions options = options_of(request);
  Progress progress(input.size());
  if (output && output->is_standard_output() && ::isatty(STDOUT_FILENO) != 0) progress.hide();
  io::SparseReader reader = open_reader(input, options, progress);
  if (!reader.shape()) {
    options.shape = measure_shape(reader, input, progress);
    reader = open_reader(input, options, progress);
  }
  const Dims shape = reader.shape().value();
  IndexMover mover(request.transforms, shape);
  const std::optional<io::Banner> banner = banner_to_write(request, reader, mover);
  if (!output) return print(text("{} -> {}\n", shape, mover.new_shape()));

  const auto next = [&](io::SparseBatch& batch) {
    if (!in_file(input, [&] { return reader.read(batch); })) return false;
    mover.run(batch);
    return true;
  };
  write_entries(request, next, mover.new_shape(), banner, *output);
  progress.erase();
  if (!output->is_standard_output()) print(comma_separated(mover.new_shape()) + '\n');
  output->commit();
}

void describe_sparse(const Request& request, io::InputFile& input) {
  Progress progress(input.size());
  io::SparseReader reader = open_reader(input, options_of(request), progress);
  const Dims largest = in_file(input, [&] { return reader.measure_shape(); });
  progress.erase();
  print(text("{} entries in {}{}\n", reader.entries_read(), reader.shape().value_or(largest),
             reader.shape() ? "" : ", by their largest indices"));
}

}  // namespace restride::cli
