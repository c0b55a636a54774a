// .npy files: one tensor, a list of them, or a sparse tensor's indices.
#include <algorithm>
#include <deque>
#include <set>

#include "base/arithmetic.hpp"
#include "console.hpp"
#include "files.hpp"
#include "io/npy.hpp"
#include "ops/call.hpp"
#include "overflow.hpp"
#include "plan/passes.hpp"
#include "progress.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

// The arrays of the files, and the chain that takes them through the transforms.
class DenseMove {
 public:
  DenseMove(const Request& request, io::InputFile& first) : request_(request) {
    std::vector<Value> values = {add_array(first)};
    for (const std::string& path : std::span(request.inputs).subspan(1)) {
      values.push_back(add_array(later_files_.emplace_back(path)));
    }
    in_inputs([&] { add_transforms(std::move(values)); });
    const io::OutputFile::Inputs operands = operand_files(request);
    files_.insert(files_.end(), operands.begin(), operands.end());
  }

  void print_changes() const {
    const TensorSpec& from = inputs_[0].spec;
    const std::vector<std::string> names =
        request_.outputs.empty() ? std::vector<std::string>() : output_names();
    for (int i = 0; i < chain_.results().size(); ++i) {
      const TensorSpec to = result(i);
      print(text("{} {} -> {}{} {}\n", from.dtype(), from.shape(),
                 has_parts_ && !names.empty() ? escape(names[i]) + ' ' : "", to.dtype(),
                 to.shape()));
    }
  }

  void write() const {
    const auto streams = chain_.results().size() > 1 ? io::OutputFile::Streams::Refuse
                                                     : io::OutputFile::Streams::Allow;
    std::deque<io::OutputFile> outputs;
    std::vector<io::FilePlace> places;
    int64_t bytes = 0;
    for (const std::string& name : output_names()) {
      const TensorSpec spec = result(std::ssize(outputs));
      const bool is_same = spec.dtype() == inputs_[0].spec.dtype();
      const std::string header =
          io::npy_header(is_same ? descriptor_ : io::npy_descriptor(spec.dtype()), spec.shape());
      places.push_back(
          outputs.emplace_back(name, files_, streams).reserve(header, spec.byte_count()));
      bytes = checked_add(bytes, spec.byte_count());
    }
    if (outputs.empty()) return;
    Progress progress(bytes);
    io::FileMover mover(outputs[0], [&](int64_t done) { progress.advance(done); });
    const auto check = [&](const BoxCopy& copy, const PassArgs& reads, int /*input*/) {
      in_inputs([&] { check_overflow(copy, reads, Saturates::ScaledOrFloats); });
    };
    const auto move = [&] {
      mover.add(chain_, inputs_, places, check);
      mover.finish();
    };
    then_check(move, files_);
    io::OutputFile::commit(outputs);
  }

 private:
  Value add_array(io::InputFile& file) {
    const FileArray array(file, request_.input_dtype);
    const TensorSpec& spec = inputs_.emplace_back(array.tensor).spec;
    const auto converts = [&](const Transform& line) { return line.converts(spec.dtype()); };
    if (!in_native_order(spec.dtype()) &&
        std::any_of(request_.transforms.begin(), request_.transforms.end(), converts)) {
      check_is_numeric(file, array.descriptor, spec.dtype());
    }
    descriptor_ = array.descriptor;
    files_.push_back(&file);
    return chain_.add_input(spec.dtype(), spec.shape());
  }

  // Only the first may get a list. After a cut, each part goes through the later ones.
  void add_transforms(std::vector<Value> values) {
    for (const Transform& transform : request_.transforms) {
      std::vector<Value> results;
      const auto add = [&](Inputs<Value> xs) {
        const std::vector<Value> ys = transform.in_step([&] { return transform.add_steps(xs); });
        results.insert(results.end(), ys.begin(), ys.end());
        for (const FileArray& operand : transform.operation.operands())
          inputs_.push_back(operand.tensor);
        if (results.size() > kMaxInputs) fail("the results exceed the limit of {}", kMaxInputs);
      };
      request_.is_list ? add(values) : void(std::for_each(values.begin(), values.end(), add));
      values = std::move(results);
      has_parts_ = has_parts_ || transform.operation.op().list_steps != nullptr;
    }
    chain_.set_results(values);
    check_fills_overflow(chain_, Saturates::ScaledOrFloats);
  }

  TensorSpec result(int64_t i) const {
    const Node& node = chain_.nodes()[chain_.results()[i]];
    return {node.dtype, node.shape};
  }

  std::vector<std::string> output_names() const {
    const std::vector<std::string>& given = request_.outputs;
    if (!has_parts_ && given.size() > 1)
      throw UsageError("there is one result, but several outputs");
    if (!has_parts_) return given;
    std::vector<std::string> names;
    as_usage("OUT", [&] {
      names = names_of_results(std::vector<NamePattern>(given.begin(), given.end()), {},
                               chain_.results().size());
      std::set<std::string_view> seen;
      for (const std::string& name : names) {
        if (!seen.insert(name).second) fail("two parts would be written to {}", quote(name));
      }
    });
    return names;
  }

  // The core's messages count a list's inputs from 0.
  template <class Work>
  void in_inputs(const Work& work) const {
    const auto describe = [&] {
      const size_t last = request_.inputs.size() - 1;
      if (last == 0) return files_[0]->name();
      return text("{} (input 0) to {} (input {})", files_[0]->name(), files_[last]->name(), last);
    };
    in_call(describe, work);
  }

  const Request& request_;
  std::deque<io::InputFile> later_files_;
  io::OutputFile::Inputs files_;
  std::string descriptor_;
  std::vector<io::StoredTensor> inputs_;
  Chain chain_;
  bool has_parts_ = false;
};

// Indices are read and written in order, so the plan runs from one mapping to the other.
void move_indices(const Request& request, io::InputFile& input, const Dims& shape) {
  const std::string_view file = input.map();
  const io::NpyArray array = in_file(input, [&] { return io::read_npy(file); });
  const Tensor& indices = array.tensor;
  check_is_numeric(input, array.descriptor, indices.dtype());
  const Operation& operation = request.transforms[0].operation;
  const Plan plan = in_file(input, [&] { return operation.plan_sparse(indices.spec(), shape); });
  const TensorSpec& result = plan.output();
  if (request.dry_run) {
    return print(
        text("{} {} -> {} {}\n", indices.dtype(), indices.shape(), result.dtype(), result.shape()));
  }

  io::OutputFile output(request.output(), {&input});
  const std::string header = io::npy_header(io::npy_descriptor(result.dtype()), result.shape());
  void* const data = output.map(header, result.byte_count()).data();
  in_file(input, [&] {
    Progress progress(result.byte_count());
    CountingExecutor counting(result.byte_count(), [&](int64_t done) { progress.advance(done); });
    // As a fresh result, since a failure drops the file: the indices are then read only once.
    execute(plan, {&indices, 1},
            {.executor = progress.is_shown() ? &counting : nullptr,
             .allocate = [&](const TensorSpec& spec) { return Tensor::borrow(data, spec); }});
    input.check_unchanged();
  });
  if (!output.is_standard_output()) print(comma_separated(plan.dense_shape()) + '\n');
  output.commit();
}

}  // namespace

void transform_npy(const Request& request, io::InputFile& input) {
  if (request.shape) return move_indices(request, input, *request.shape);
  const DenseMove move(request, input);
  request.dry_run ? move.print_changes() : move.write();
}

}  // namespace restride::cli
