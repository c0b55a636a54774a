// .npy files: one tensor, a list of them, or a sparse tensor's indices.
#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/dtype.hpp"
#include "console.hpp"
#include "files.hpp"
#include "io/file_mover.hpp"
#include "io/npy.hpp"
#include "ops/call.hpp"
#include "overflow.hpp"
#include "progress.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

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

struct Arrays {
  std::deque<io::InputFile>& files;
  std::vector<Tensor> tensors = {};
  std::string descriptor = {};

  std::string header_for(const TensorSpec& result) const {
    const bool is_same = result.dtype() == tensors[0].dtype();
    return io::npy_header(is_same ? descriptor : io::npy_descriptor(result.dtype()),
                          result.shape());
  }

  io::OutputFile::Inputs inputs() const {
    io::OutputFile::Inputs all;
    for (const io::InputFile& file : files) all.push_back(&file);
    return all;
  }

  void check_unchanged() const {
    for (const io::InputFile& file : files) in_file(file, [&] { file.check_unchanged(); });
  }
};

Arrays read_arrays(const Request& request, std::deque<io::InputFile>& inputs) {
  const bool converts = std::any_of(request.transforms.begin(), request.transforms.end(),
                                    [](const Transform& t) { return t.convert.has_value(); });
  Arrays arrays{inputs};
  for (io::InputFile& input : inputs) {
    const std::string_view file = input.map();
    in_file(input, [&] {
      const io::NpyArray array = io::read_npy(file);
      if (request.shape || (converts && !in_native_order(array.tensor.dtype())))
        check_is_numeric(array);
      arrays.tensors.push_back(array.tensor);
      arrays.descriptor = array.descriptor;
    });
  }
  return arrays;
}

void print_change(const TensorSpec& from, const TensorSpec& to) {
  print(text("{} {} -> {} {}\n", from.dtype(), from.shape(), to.dtype(), to.shape()));
}

void move_dense(const Request& request, const Arrays& arrays) {
  Chain chain;
  std::vector<Value> values;
  std::vector<TensorSpec> specs;
  std::vector<io::FilePlace> places;
  for (const Tensor& x : arrays.tensors) {
    values.push_back(chain.add_input(x.dtype(), x.shape()));
    specs.push_back(x.spec());
    places.push_back(arrays.files[places.size()].place_of(x.address().pointer()));
  }
  const auto [result, passes] =
      in_call([&] { return names_of(arrays.files); },
              [&] {
                const Value y = add_steps(request.transforms, {values, request.is_list});
                check_margins_overflow(chain, Saturates::ScaledOrFloats);
                return std::pair(TensorSpec(y.dtype(), y.extents()), passes_of(y, specs));
              });
  const std::string header = arrays.header_for(result);
  if (request.dry_run) return print_change(specs[0], result);

  io::OutputFile output(request.output, arrays.inputs());
  io::FilePlace data = output.reserve(checked_add(std::ssize(header), result.byte_count()));
  data.write(0, header);
  data.offset = std::ssize(header);
  Progress progress(result.byte_count());
  io::FileMover mover(output, [&](int64_t bytes) { progress.advance(bytes); });
  const auto check = [&](const BoxCopy& copy, const Tensor& source) {
    in_call([&] { return names_of(arrays.files); },
            [&] { check_overflow(copy, source, Saturates::ScaledOrFloats); });
  };
  const auto write = [&, &all = passes] {
    mover.add(all, places, data, check);
    mover.finish();
  };
  then_check(write, [&] { arrays.check_unchanged(); });
  output.commit();
}

// Indices are read and written in order, so the plan runs from one mapping to the other.
void move_indices(const Request& request, const Arrays& arrays, const Dims& shape) {
  const Tensor& indices = arrays.tensors[0];
  const Operation& operation = request.transforms[0].operation;
  const Plan plan =
      in_file(arrays.files[0], [&] { return operation.plan_sparse(indices.spec(), shape); });
  const TensorSpec& result = plan.output();
  if (request.dry_run) return print_change(indices.spec(), result);

  io::OutputFile output(request.output, arrays.inputs());
  const std::string header = arrays.header_for(result);
  const std::span<char> bytes = output.map(checked_add(std::ssize(header), result.byte_count()));
  void* const data = std::copy(header.begin(), header.end(), bytes.data());
  in_file(arrays.files[0], [&] {
    Progress progress(result.byte_count());
    CountingExecutor counting(result.byte_count(), [&](int64_t done) { progress.advance(done); });
    // As a fresh result, since a failure drops the file: the indices are then read only once.
    execute(plan, {&indices, 1},
            {.executor = progress.is_shown() ? &counting : nullptr,
             .allocate = [&](const TensorSpec& spec) { return Tensor::borrow(data, spec); }});
  });
  arrays.check_unchanged();
  if (!output.is_standard_output()) print(comma_separated(plan.dense_shape()) + '\n');
  output.commit();
}

}  // namespace

void transform_npy(const Request& request, std::deque<io::InputFile>& inputs) {
  const Arrays arrays = read_arrays(request, inputs);
  request.shape ? move_indices(request, arrays, *request.shape) : move_dense(request, arrays);
}

}  // namespace restride::cli
