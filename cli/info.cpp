// The commands that only describe: explain and info.
#include "commands.hpp"
#include "console.hpp"
#include "files.hpp"
#include "io/npy.hpp"
#include "restride/device.hpp"
#include "restride/version.hpp"

namespace restride::cli {
namespace {

std::string describe_device(const std::string& name) {
  try {
    const Device& device = find_device(name);
    std::string lines = text("{}: {}\n", name, device.description());
    for (const Kernel& kernel : list_kernels(device)) {
      lines += text("  {:<20} {}\n", kernel.name, kernel.accepts);
    }
    return lines;
  } catch (const Error& error) {
    return text("{}\n", error.what());
  }
}

void describe_npy(io::InputFile& input) {
  const std::string_view file = input.map();
  const io::NpyArray array = in_file(input, [&] { return io::read_npy(file); });
  const TensorSpec& spec = array.tensor.spec();
  print(text("{} {}{}\n", spec.dtype(), spec.shape(),
             spec.is_contiguous() ? "" : ", in Fortran order"));
}

void describe_file(const Request& request) {
  io::InputFile input(file_named(request.inputs[0]));
  switch (const Format format = input_format(input)) {
    case Format::Npy:
      return describe_npy(input);
    case Format::Safetensors:
    case Format::Index:
      return describe_checkpoint(input, format);
    case Format::Sparse:
      return describe_sparse(request, input);
  }
}

}  // namespace

void explain(const Request& request) {
  const std::string lines =
      request.call.plan(find_device(request.device), request.kernel).explain();
  print(lines.ends_with('\n') ? lines : lines + '\n');
}

void info(const Request& request) {
  if (!request.inputs.empty()) return describe_file(request);
  print(text("restride {}\nthreads: {}\n", version(), num_threads()));
  for (const std::string& name : list_devices()) print('\n' + describe_device(name));
}

}  // namespace restride::cli
