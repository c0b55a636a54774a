#include "runtime/program.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "base/thread_spare.hpp"
#include "runtime/registry.hpp"

namespace restride {
namespace {

std::shared_ptr<void> allocate_temporary(const Device& device, int64_t bytes,
                                         const RunOptions& options) {
  if (!options.allocate_temporary) return device.allocate_temporary(bytes, options.stream);
  std::shared_ptr<void> memory = options.allocate_temporary(bytes);
  if (!memory && bytes > 0) fail<OutOfMemory>("allocate_temporary gave no {} bytes", bytes);
  return memory;
}

}  // namespace

const Device& device_of(const Chain& chain, const NodeIds& results,
                        std::span<const TensorSpec> inputs) {
  const auto is_with_first = [&](const TensorSpec& x) {
    return &x.device() == &inputs[0].device();
  };
  if (std::all_of(inputs.begin(), inputs.end(), is_with_first)) return inputs[0].device();
  const SmallVector<int> uses = chain.use_counts(results, Chain::Operands::NoIndices);
  int first = -1;
  for (int id = 0; id < uses.size(); ++id) {
    const auto* input = std::get_if<step::Input>(&chain.nodes()[id].step);
    if (input == nullptr || uses[id] == 0) continue;
    if (first < 0) first = input->index;
    if (&inputs[input->index].device() == &inputs[first].device()) continue;
    fail("input {} is on {}, but input {} is on {}", input->index,
         inputs[input->index].device().name(), first, inputs[first].device().name());
  }
  return inputs[first].device();
}

void to_table_entries(std::span<int64_t> indices, int64_t axis_size, bool has_fill) {
  for (int64_t& entry : indices) {
    if (entry >= 0 && entry < axis_size) continue;
    if (!has_fill && (entry >= 0 || entry < -axis_size)) {
      fail("index {}, number {} of the indices, is out of range for an axis of size {}", entry,
           &entry - indices.data(), axis_size);
    }
    entry = has_fill ? -1 : entry + axis_size;
  }
}

Program::Program(const Chain& chain, const NodeIds& results, std::span<const TensorSpec> inputs,
                 std::span<const TensorSpec> outputs, std::string_view kernel, PastLimit past_limit)
    : device_(&outputs[0].device()),
      has_registered_kernels_(has_registered_kernel(*device_, kernel)) {
  for (const int id : find_takes(chain, results)) {
    const Node& node = chain.nodes()[id];
    const auto& take = std::get<step::Take>(node.step);
    IndexList& list = index_lists_.emplace_back(
        IndexList{node.shape[take.axis], chain.nodes()[node.operands[0]].shape[take.axis],
                  take.fill.has_value(), take.indices, nullptr});
    if (node.operands.size() == 1) continue;
    const NodeIds indices{node.operands[1]};
    const Device& device = device_of(chain, indices, inputs);
    // Not every device converts.
    const DType given = chain.nodes()[indices[0]].dtype;
    if (&device != &host() && device.tables() == nullptr && is_integer(given)) list.dtype = given;
    const TensorSpec entries(list.dtype, {list.count}, device);
    list.program = std::make_unique<Program>(chain, indices, inputs, std::span(&entries, 1), "",
                                             PastLimit::AddPass);
  }
  for (Pass& pass : plan_passes(chain, results, inputs, outputs, past_limit)) {
    Pass outline{{}, pass.temporary_bytes, pass.reason, pass.last_reader};
    stages_.push_back({std::move(outline), prepare_pass(std::move(pass), *device_, kernel)});
  }
}

void Program::IndexList::fill(std::span<const Address> inputs, int64_t* entries,
                              const RunOptions& options) const {
  if (count == 0) return;
  if (!program) {
    std::copy(constants.begin(), constants.end(), entries);
  } else if (const Device& device = *program->device_; &device == &host()) {
    program->run(inputs, std::array{Address{entries, 0}}, {options.executor});
  } else {
    const std::shared_ptr<void> memory = allocate_temporary(device, count * dtype.size, options);
    const Address there{memory.get(), 0};
    program->run(inputs, {&there, 1}, options);
    device.download(there, entries, count * dtype.size, options.stream);
    auto* const bytes = reinterpret_cast<std::byte*>(entries);
    for (int64_t i = count - 1; i >= 0 && dtype != int64; --i) {
      convert_element(dtype, int64, Formula::Cast, bytes + i * dtype.size, nullptr, nullptr,
                      bytes + i * int64.size);
    }
  }
  to_table_entries(std::span(entries, count), axis_size, has_fill);
}

bool Program::stays_on_device(const IndexList& list) const {
  return list.program && list.program->device_ == device_ && device_->tables() != nullptr &&
         !has_registered_kernels_;
}

void Program::fill_on_device(const IndexList& list, std::span<const Address> inputs,
                             Address entries, const RunOptions& options) const {
  list.program->run(inputs, {&entries, 1}, options);
  if (list.has_fill || !options.check_indices) return;
  if (!device_->tables()->has_bad_index(entries, list.count, list.axis_size, options.stream))
    return;
  list.fill(inputs, std::vector<int64_t>(list.count).data(), options);  // That names the index.
}

void Program::run(std::span<const Address> inputs, std::span<const Address> outputs,
                  const RunOptions& options) const {
  PassArgs args{inputs, outputs, options.executor, options.stream, {}, options.check_indices};
  if (index_lists_.empty()) return run_passes(args, options);
  int64_t count = 0;
  size_t host_count = 0;
  for (const IndexList& list : index_lists_) {
    count += list.count;
    if (!stays_on_device(list)) host_count = count;
  }
  constexpr size_t kMaxKeptEntries = 1 << 17;
  const ThreadSpare<std::vector<int64_t>> spare;
  std::vector<int64_t> own;
  std::vector<int64_t>& table = host_count <= kMaxKeptEntries ? *spare : own;
  table.resize(std::max(host_count, table.size()));
  const DeviceTables* tables = device_->tables();
  const std::shared_ptr<void> memory =
      tables != nullptr ? allocate_temporary(*device_, count * int64.size, options) : nullptr;
  int64_t first = 0;
  for (const IndexList& list : index_lists_) {
    const Address there{memory.get(), first * int64.size};
    if (stays_on_device(list)) {
      fill_on_device(list, inputs, there, options);
    } else {
      list.fill(inputs, table.data() + first, options);
      if (tables != nullptr)
        tables->put(std::span(table).subspan(first, list.count), there, options.stream);
    }
    first += list.count;
  }
  args.table = table;
  args.device_table = {memory.get(), 0};
  run_passes(args, options);
}

void Program::run_passes(const PassArgs& args, const RunOptions& options) const {
  const size_t last = stages_.size() - 1;
  if (last == 0) return stages_[0].prepared->run(args);
  const auto run = [&](size_t i, std::span<const Address> from, std::span<const Address> to) {
    PassArgs own = args;
    own.sources = from;
    own.destinations = to;
    stages_[i].prepared->run(own);
  };
  std::vector<Address> sources(args.sources.begin(), args.sources.end());
  std::vector<std::shared_ptr<void>> temporaries(last);
  for (size_t i = 0; i < last; ++i) {
    temporaries[i] = allocate_temporary(*device_, stages_[i].outline.temporary_bytes, options);
    sources.push_back({temporaries[i].get(), 0});
    run(i, sources, {&sources.back(), 1});
    for (size_t earlier = 0; earlier <= i; ++earlier) {
      if (stages_[earlier].outline.last_reader <= i) temporaries[earlier].reset();
    }
  }
  run(last, sources, args.destinations);
}

std::vector<std::string_view> Program::kernels() const {
  std::vector<CopyReport> copies;
  for (const Stage& stage : stages_) stage.prepared->report(copies);
  std::vector<std::string_view> names;
  for (const CopyReport& copy : copies) names.insert(names.end(), copy.boxes.size(), copy.kernel);
  return names;
}

std::string Program::explain(size_t input_count) const {
  std::string lines;
  for (const IndexList& list : index_lists_) {
    lines += text("check {} indices into the table\n", list.count);
  }
  for (const Stage& stage : stages_) {
    std::vector<CopyReport> copies;
    stage.prepared->report(copies);
    size_t count = 0;
    for (const CopyReport& copy : copies) count += copy.boxes.size();
    lines += text("pass {} of {}: {} {}", &stage - stages_.data() + 1, stages_.size(), count,
                  count == 1 ? "box" : "boxes");
    if (const Pass& pass = stage.outline; !pass.reason.empty()) {
      lines += text(" into a temporary of {} bytes, because {}", pass.temporary_bytes, pass.reason);
    }
    lines += "\n";
    if (count > 0) lines += describe_boxes(*stage.prepared, input_count);
  }
  return lines;
}

int64_t Program::footprint() const {
  int64_t bytes = sizeof(Program);
  for (const IndexList& list : index_lists_) {
    bytes += list.program ? list.program->footprint() : list.count * int64.size;
  }
  for (const Stage& stage : stages_) bytes += int64_t{sizeof(Stage)} + stage.prepared->footprint();
  return bytes;
}

}  // namespace restride
