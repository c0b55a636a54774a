// A user's own devices and kernels. The kernels read every field of the plans they get.
#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "check.hpp"

namespace {

// A handle is a vector and not its bytes, so code that takes it for a pointer fails.
using Cells = std::vector<std::byte>;

std::byte* locate(rs::Address address, const rs::Device& device) {
  if (device.has_pointers()) return address.pointer();
  return static_cast<Cells*>(address.handle)->data() + address.offset;
}

rs::KernelArgs last_args;
rs::CopyPlan last_plan;

// These kernels convert from int16 to float32 alone.
void move_element(const rs::CopyPlan& plan, const std::byte* src, std::byte* dst, int64_t index) {
  if (!plan.conversion) {
    std::memcpy(dst, src, plan.element_bytes);
    return;
  }
  const rs::Conversion& conversion = *plan.conversion;
  int16_t number = 0;
  std::memcpy(&number, src, sizeof number);
  float value = number;
  if (!conversion.scale.empty()) {
    index += conversion.first_index;
    value = value * conversion.scale.at(index) + conversion.bias.at(index);
  }
  std::memcpy(dst, &value, sizeof value);
}

void run_loops(const rs::CopyPlan& plan, size_t depth, const std::byte* src, std::byte* dst,
               int64_t index) {
  if (depth == plan.loops.size()) return move_element(plan, src, dst, index);
  const rs::Loop& loop = plan.loops[depth];
  CHECK(loop.extent > 1 && loop.dst_stride > 0);
  CHECK(depth == 0 || loop.dst_stride < plan.loops[depth - 1].dst_stride);
  for (int64_t i = 0; i < loop.extent; ++i) {
    run_loops(plan, depth + 1, src + i * loop.src_stride, dst + i * loop.dst_stride,
              index + i * loop.scale_stride);
  }
}

rs::CopyFunction prepare_copy(const rs::CopyPlan& plan, const rs::Device& device) {
  if (plan.conversion &&
      (plan.conversion->from != rs::int16 || plan.conversion->to != rs::float32)) {
    return nullptr;
  }
  CHECK(!rs::to_string(plan).empty());
  return [&plan, &device](const rs::KernelArgs& args) {
    last_args = args;
    last_plan = plan;
    const std::byte* src = plan.fill.empty() ? locate(args.src, device) : args.src.pointer();
    CHECK(std::equal(plan.fill.begin(), plan.fill.end(), src));
    run_loops(plan, 0, src, locate(args.dst, device), 0);
  };
}

// The tests' numbers are below 2^32, which keeps the high half of the product simple.
uint64_t divide(uint64_t n, const rs::Divisor& divisor) {
  const uint64_t high =
      (n * (divisor.magic >> 32) + (n * (divisor.magic & 0xffffffff) >> 32)) >> 32;
  const uint64_t high32 = n * divisor.magic32 >> 32;
  const uint64_t quotient = (high + ((n - high) >> 1)) >> divisor.shift;
  CHECK(quotient == (high32 + ((n - high32) >> 1)) >> divisor.shift);
  return quotient;
}

template <class Index>
Index& index_at(std::byte* first, const rs::IndexMatrix& matrix, int64_t entry, int64_t axis) {
  CHECK(matrix.index_bytes == sizeof(Index) && axis < matrix.rank);
  return *reinterpret_cast<Index*>(first + entry * matrix.entry_stride + axis * matrix.axis_stride);
}

bool rewrite_entry(const rs::IndexPlan& plan, std::byte* src, std::byte* dst, int64_t entry) {
  for (int axis = 0; axis < plan.src.rank; ++axis) {
    const int32_t index = index_at<int32_t>(src, plan.src, entry, axis);
    if (index < 0 || index >= plan.shape[axis]) return false;
  }
  for (int axis = 0; axis < plan.dst.rank; ++axis)
    index_at<int32_t>(dst, plan.dst, entry, axis) = 0;
  for (const rs::IndexGroup& group : plan.groups) {
    CHECK(group.bits == 32 || group.bits == 64 || group.bits == 128);
    uint64_t merged = 0;
    for (const int64_t axis : group.axes) {
      merged = merged * plan.shape[axis] + index_at<int32_t>(src, plan.src, entry, axis);
    }
    for (size_t place = group.digits.size(); place-- > 0;) {
      const rs::IndexDigit& digit = group.digits[place];
      const uint64_t rest = place == 0 ? 0 : divide(merged, digit.divisor);
      index_at<int32_t>(dst, plan.dst, entry, digit.axis) +=
          static_cast<int32_t>((merged - rest * digit.extent) * digit.weight);
      merged = rest;
    }
  }
  return true;
}

rs::IndexFunction prepare_index(const rs::IndexPlan& plan, const rs::Device& device) {
  if (plan.src.index_bytes != 4 || plan.dst.index_bytes != 4) return {};
  CHECK(!rs::to_string(plan).empty());
  return [&plan, &device](const rs::KernelArgs& args) -> int64_t {
    last_args = args;
    for (int64_t entry = 0; entry < plan.entry_count; ++entry) {
      if (!rewrite_entry(plan, locate(args.src, device), locate(args.dst, device), entry)) {
        return entry;
      }
    }
    return -1;
  };
}

// It overrides only what it must.
class CellDevice : public rs::Device {
 public:
  std::string name() const override { return "cells"; }
  std::shared_ptr<void> allocate(int64_t bytes, void* /*stream*/) const override {
    return std::make_shared<Cells>(bytes);
  }
  void upload(const void* from, rs::Address to, int64_t bytes, void* stream) const override {
    last_stream = stream;
    std::copy_n(static_cast<const std::byte*>(from), bytes, locate(to, *this));
  }
  void download(rs::Address from, void* to, int64_t bytes, void* stream) const override {
    last_stream = stream;
    std::copy_n(locate(from, *this), bytes, static_cast<std::byte*>(to));
  }
  std::span<const rs::Kernel> kernels() const override {
    static constexpr rs::Kernel kTable[] = {
        {"cells.copy", "copies", prepare_copy},
        {.name = "cells.index", .accepts = "int32 indices", .prepare_index = prepare_index}};
    return kTable;
  }

  mutable void* last_stream = nullptr;
};

class PointerDevice final : public CellDevice {
 public:
  std::string name() const override { return "pointers"; }
  std::string description() const override { return "host memory by another name"; }
  bool has_pointers() const override { return true; }
  std::shared_ptr<void> allocate(int64_t bytes, void* /*stream*/) const override {
    const auto cells = std::make_shared<Cells>(bytes);
    return {cells, cells->data()};
  }
};

static_assert(std::has_virtual_destructor_v<rs::Device>);

void dense_ops_on(const CellDevice& device) {
  const auto there = [&](const rs::Dims& shape) { return iota(shape).to(device); };
  const auto back = [&](const rs::Tensor& y) {
    CHECK(&y.device() == &device);
    return y.to(rs::host());
  };
  CHECK(holds(back(rs::depth_to_space(there({4, 1, 2}), 2, rs::Layout::CHW)), {1, 2, 4},
              {0, 2, 1, 3, 4, 6, 5, 7}));
  CHECK(
      holds(back(rs::space_to_batch(there({1, 3}), {2}, {{1, 2}}, 9)), {2, 3}, {9, 1, 9, 0, 2, 9}));
  CHECK(holds(back(rs::batch_to_space(there({2, 2}), {2}, {{1, 0}})), {1, 3}, {2, 1, 3}));
  CHECK(holds(back(rs::flip(rs::slice(there({2, 3}), 1, 1, {}), 0)), {2, 2}, {4, 5, 1, 2}));

  const rs::Tensor out = rs::Tensor::empty(rs::float32, {3}, device);
  rs::copy(there({3}), {.out = rs::flip(out), .convert = {{rs::float32, {1, 2, 3}, {}, 0}}});
  CHECK(holds<float>(back(out), {3}, {6, 2, 0}));
  REFUSED(rs::copy(there({3}), {.convert = {{rs::uint8}}}));
  REFUSED(rs::copy(there({3}), {.out = iota({3})}));
}

void sparse_ops_on(const CellDevice& device) {
  const int32_t entries[] = {0, 1, 0, 1, 2, 3};
  const rs::Tensor x = rs::Tensor::borrow(entries, {2, 3}).to(device);
  const rs::Tensor flat = rs::sparse_reshape(x, {2, 3, 6}, {9, 4}).indices;
  CHECK(holds<int32_t>(flat.to(rs::host()), {2, 2}, {1, 2, 8, 1}));
  const rs::Tensor moved = rs::sparse_rearrange(x, {2, 3, 6}, "a b (c d) -> (d a) (b c)",
                                                {{"d", 2}}, {.check_indices = false})
                               .indices;
  CHECK(!last_args.check_indices);
  CHECK(holds<int32_t>(moved.to(rs::host()), {2, 2}, {0, 3, 3, 7}));
  REFUSED(rs::sparse_reshape(x, {2, 3, 3}, {-1}));
}

void options_reach(const CellDevice& device) {
  int stream = 0;
  rs::Executor& executor = rs::default_executor();
  const rs::Tensor x = iota({2, 3}).to(device, &stream);
  CHECK(device.last_stream == &stream);
  const rs::Tensor y = rs::copy(x, {.executor = &executor, .stream = &stream});
  CHECK(last_args.executor == &executor && last_args.stream == &stream && last_args.check_indices);

  const rs::Plan plan = rs::plan::copy(rs::TensorSpec(rs::int16, {2, 3}, device));
  CHECK(plan.kernels() == std::vector<std::string_view>{"cells.copy"});
  plan.run(x, y);
  CHECK(last_args.stream == nullptr);
  plan.run(x, y, {&executor, &stream});
  CHECK(last_args.executor == &executor && last_args.stream == &stream);
}

void devices() {
  static const CellDevice cells;
  static const PointerDevice pointers;
  CHECK(cells.description().empty() && !cells.has_pointers());
  REFUSED(rs::find_device("cells"));
  for (const CellDevice* device : {&cells, static_cast<const CellDevice*>(&pointers)}) {
    rs::register_device(*device);
    REFUSED(rs::register_device(*device));
    CHECK(&rs::find_device(device->name()) == device && rs::list_kernels(*device).size() == 2);
    dense_ops_on(*device);
    sparse_ops_on(*device);
    options_reach(*device);
  }
  const std::vector<std::string> names = rs::list_devices();
  for (const char* name : {"cpu", "cuda", "gles", "cells", "pointers"}) {
    CHECK(std::count(names.begin(), names.end(), name) == 1);
  }
  REFUSED(iota({2}).to(cells).data());
  CHECK(iota({2}).to(pointers).data<int16_t>()[1] == 1);
}

void the_host() {
  const rs::Device& cpu = rs::host();
  CHECK(&rs::find_device("cpu") == &cpu && cpu.name() == "cpu" && cpu.has_pointers());
  const std::shared_ptr<void> memory = cpu.allocate(4, nullptr);
  char text[4] = {};
  cpu.upload("abc", {memory.get(), 0}, 4, nullptr);
  cpu.download({memory.get(), 1}, text, 3, nullptr);
  CHECK(std::string_view(text) == "bc");

  CHECK(!cpu.kernels().empty() && rs::list_kernels().size() == cpu.kernels().size());
  const rs::Tensor x = iota({2, 2});
  const std::string_view chosen = rs::plan::rearrange(x.spec(), "a b -> b a").kernels().at(0);
  CHECK(holds(rs::rearrange(x, "a b -> b a", {}, {.kernel = chosen}), {2, 2}, {0, 2, 1, 3}));
  REFUSED(rs::copy(x, {.kernel = "no such kernel"}));
}

// A kernel may hand a plan of its own making to a built-in one.
void plans_by_hand() {
  const rs::Conversion conversion{
      .from = rs::int16, .to = rs::float32, .scale = {1, 2}, .bias = {0, 5}, .first_index = 0};
  const rs::CopyPlan named{
      .element_bytes = 2,
      .loops = {{.extent = 2, .src_stride = 4, .dst_stride = 4, .scale_stride = 1}},
      .src_offset = 0,
      .dst_offset = 0,
      .conversion = conversion,
      .fill = {}};
  const rs::CopyPlan unnamed{2, {{2, 4, 4, 1}}, 0, 0, {{rs::int16, rs::float32, {1, 2}, {0, 5}, 0}},
                             {}};
  for (const rs::CopyPlan& plan : {named, unnamed}) {
    rs::CopyFunction function;
    for (const rs::Kernel& kernel : rs::host().kernels()) {
      if (!function && kernel.prepare_copy) function = kernel.prepare_copy(plan, rs::host());
    }
    const rs::Tensor x = iota({3});
    const rs::Tensor y = iota<float>({2});
    function({.src = x.address(),
              .dst = y.address(),
              .executor = nullptr,
              .stream = nullptr,
              .check_indices = true});
    CHECK(holds<float>(y, {2}, {0, 9}));
  }

  const rs::IndexDigit digit{
      .extent = 6, .axis = 0, .weight = 1, .divisor = {.magic = 0, .magic32 = 0, .shift = 0}};
  const rs::IndexPlan merge{
      .entry_count = 1,
      .src = {.rank = 2, .index_bytes = 4, .entry_stride = 8, .axis_stride = 4},
      .dst = {1, 4, 4, 4},
      .shape = {2, 3},
      .groups = {{.axes = {0, 1}, .digits = {digit}, .bits = 32}}};
  int32_t entry[] = {1, 2};
  int32_t merged = 0;
  CHECK(prepare_index(merge, rs::host())({{entry, 0}, {&merged, 0}, nullptr, nullptr, true}) == -1);
  CHECK(merged == 5);
}

rs::CopyFunction prepare_pixels(const rs::CopyPlan& plan, const rs::Device& device) {
  return plan.element_bytes == 3 ? prepare_copy(plan, device) : nullptr;
}

void registered_kernels() {
  const rs::Tensor image = iota<uint8_t>({2, 2, 3});
  const rs::Plan earlier = rs::plan::rearrange(image.spec(), "h w c -> w h c");
  rs::register_kernel(rs::host(), {"mine.any", "copies and indices", prepare_copy, prepare_index});
  rs::register_kernel(rs::host(), {"mine.pixels", "RGB pixels", prepare_pixels});
  REFUSED(rs::register_kernel(rs::host(), {"mine.any", "a second time", prepare_copy}));
  const std::vector<rs::Kernel> kernels = rs::list_kernels(rs::host());
  CHECK(kernels[0].name == "mine.pixels" && kernels[0].accepts == "RGB pixels");
  CHECK(kernels[0].prepare_copy == prepare_pixels && kernels[0].prepare_index == nullptr);

  CHECK(!earlier.kernels().at(0).starts_with("mine"));
  CHECK(rs::plan::rearrange(image.spec(), "h w c -> w h c").kernels().at(0) == "mine.pixels");
  CHECK(rs::plan::copy(image.spec()).kernels().at(0) == "mine.any");
  CHECK(rs::plan::rearrange(image.spec(), "h w c -> w h c", {}, {.kernel = "mine.any"})
            .kernels()
            .at(0) == "mine.any");
  REFUSED(rs::copy(image, {.kernel = "mine.pixels"}));

  CHECK(holds<uint8_t>(rs::rearrange(image, "h w c -> w h c"), {2, 2, 3},
                       {0, 1, 2, 6, 7, 8, 3, 4, 5, 9, 10, 11}));
  CHECK(last_plan.element_bytes == 3 && last_plan.loops.size() == 2);
  CHECK(last_plan.loops[0].src_stride == 3 && last_plan.loops[0].dst_stride == 6);

  // The addresses include the plan's offsets.
  const rs::Tensor x = iota({1, 3});
  const rs::Tensor y = rs::batch_to_space(x, {1}, {{1, 0}});
  CHECK(holds(y, {1, 2}, {1, 2}) && last_plan.src_offset == 2 && last_plan.dst_offset == 0);
  CHECK(last_args.src.pointer() == x.data<std::byte>() + 2);

  const rs::Tensor indices = iota<int32_t>({2, 2});
  CHECK(rs::plan::sparse_reshape(indices.spec(), {4, 4}, {16}).kernels().at(0) == "mine.any");
  CHECK(holds<int32_t>(rs::sparse_reshape(indices, {4, 4}, {16}).indices, {2, 1}, {1, 11}));
}

}  // namespace

int main() {
  the_host();
  plans_by_hand();
  devices();
  registered_kernels();
}
