// The types that ops take and return.
#include <algorithm>
#include <array>
#include <memory>
#include <restride/arguments.hpp>
#include <restride/copy_plan.hpp>
#include <restride/device.hpp>
#include <restride/dims.hpp>
#include <restride/dtype.hpp>
#include <restride/error.hpp>
#include <restride/executor.hpp>
#include <restride/export.hpp>
#include <restride/index_plan.hpp>
#include <restride/layout.hpp>
#include <restride/ops.hpp>
#include <restride/options.hpp>
#include <restride/plan.hpp>
#include <restride/sparse.hpp>
#include <restride/tensor.hpp>
#include <restride/version.hpp>
#include <restride/views.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "check.hpp"

namespace {

using Kind = rs::DType::Kind;

struct Pixel {
  uint8_t red, green, blue;
};

static_assert(rs::kMaxRank >= 32);
static_assert(std::is_same_v<rs::Dims::value_type, int64_t>);
static_assert(std::is_base_of_v<rs::Dims, rs::IntOrDims>);
static_assert(std::is_base_of_v<std::runtime_error, rs::Error>);
static_assert(std::is_same_v<rs::Sizes, std::vector<rs::AxisSize>>);
static_assert(std::is_same_v<rs::Margins, std::vector<std::array<int64_t, 2>>>);
static_assert(
    std::is_same_v<rs::Scalar, std::variant<int64_t, uint64_t, double, std::vector<std::byte>>>);

static_assert(rs::DType{} == rs::DType::opaque(1));
static_assert(rs::DType{.kind = Kind::Float, .size = 4} == rs::float32);
static_assert(rs::dtype_of<bool>() == rs::bool8);
static_assert(rs::dtype_of<const int8_t>() == rs::int8);
static_assert(rs::dtype_of<uint64_t>() == rs::uint64);
static_assert(rs::dtype_of<double>() == rs::float64);
static_assert(rs::dtype_of<Pixel>() == rs::DType::opaque(3));

void dims() {
  rs::Dims shape;
  CHECK(shape.empty() && shape.begin() == shape.end());
  shape.push_back(2);
  shape.push_back(5);
  shape[1] = 3;
  *shape.begin() += 2;
  const rs::Dims copy = shape;
  CHECK(copy.size() == 2 && copy[0] == 4 && *(copy.end() - 1) == 3);
  CHECK(copy == rs::Dims{4, 3} && copy != rs::Dims{3, 4} && copy != rs::Dims{4});
  static_assert(std::is_same_v<decltype(copy.size()), int>);
  CHECK(rs::to_string(copy) == "[4, 3]" && to_string(rs::Dims{}) == "[]");

  const std::vector<int> vector{4, 3};
  const std::array<size_t, 2> array{4, 3};
  shape = vector;
  CHECK(shape == copy && rs::Dims(array) == copy && rs::Dims(std::span(vector)) == copy);
  std::sort(shape.begin(), shape.end());
  CHECK(shape == rs::Dims{3, 4});
  REFUSED(rs::Dims(std::vector<int>(rs::kMaxRank + 1)));

  const rs::IntOrDims none;
  const rs::IntOrDims one = 2;
  const rs::IntOrDims two = {4, 3};
  const rs::IntOrDims from_dims = copy;
  const rs::IntOrDims from_vector = vector;
  CHECK(none.empty() && one == rs::Dims{2});
  CHECK(two == copy && from_dims == copy && from_vector == copy);
}

void dtypes() {
  struct Row {
    rs::DType dtype;
    Kind kind;
    int64_t size;
    const char* name;
  };
  const Row rows[] = {{rs::bool8, Kind::Bool, 1, "bool"},
                      {rs::int8, Kind::Int, 1, "int8"},
                      {rs::int16, Kind::Int, 2, "int16"},
                      {rs::int32, Kind::Int, 4, "int32"},
                      {rs::int64, Kind::Int, 8, "int64"},
                      {rs::uint8, Kind::UInt, 1, "uint8"},
                      {rs::uint16, Kind::UInt, 2, "uint16"},
                      {rs::uint32, Kind::UInt, 4, "uint32"},
                      {rs::uint64, Kind::UInt, 8, "uint64"},
                      {rs::float16, Kind::Float, 2, "float16"},
                      {rs::bfloat16, Kind::BFloat, 2, "bfloat16"},
                      {rs::float32, Kind::Float, 4, "float32"},
                      {rs::float64, Kind::Float, 8, "float64"},
                      {rs::complex64, Kind::Complex, 8, "complex64"},
                      {rs::complex128, Kind::Complex, 16, "complex128"},
                      {rs::DType::opaque(3), Kind::Opaque, 3, "bytes3"}};
  for (const Row& row : rows) {
    CHECK(row.dtype.kind == row.kind && row.dtype.size == row.size);
    CHECK(row.dtype == rs::DType{row.kind, row.size});
    CHECK(rs::to_string(row.dtype) == row.name && rs::parse_dtype(row.name) == row.dtype);
  }
  REFUSED(rs::parse_dtype("no such dtype"));
}

void layouts() {
  using enum rs::Layout;
  const std::pair<rs::Layout, std::string_view> rows[] = {
      {NCHW, "NCHW"},   {NHWC, "NHWC"},   {NCW, "NCW"},   {NWC, "NWC"},
      {NCDHW, "NCDHW"}, {NDHWC, "NDHWC"}, {CHW, "CHW"},   {HWC, "HWC"},
      {CW, "CW"},       {WC, "WC"},       {CDHW, "CDHW"}, {DHWC, "DHWC"}};
  for (const auto& [layout, name] : rows) {
    CHECK(rs::to_string(layout) == name && rs::parse_layout(name) == layout);
  }
  CHECK(rs::parse_layout("nhwc") == NHWC && rs::Layout{} == NCHW);
  CHECK(rs::parse_order("dcr") == rs::Order::DCR && rs::parse_order("CRD") == rs::Order::CRD);
  CHECK(rs::to_string(rs::Order{}) == "DCR" && rs::to_string(rs::Order::CRD) == "CRD");
  REFUSED(rs::parse_layout("NNNN"));
  REFUSED(rs::parse_order("DDD"));
}

void specs() {
  const rs::TensorSpec dense(rs::int16, {2, 3});
  CHECK(dense.dtype() == rs::int16 && dense.shape() == rs::Dims{2, 3} && dense.rank() == 2);
  CHECK(dense.byte_strides() == rs::Dims{6, 2} && dense.is_contiguous());
  CHECK(dense.element_count() == 6 && dense.byte_count() == 12);
  CHECK(dense.span_begin() == 0 && dense.span_end() == 12 && &dense.device() == &rs::host());

  rs::TensorSpec strided(rs::int16, {2, 3}, {-20, 4});
  CHECK(!strided.is_contiguous() && strided.span_begin() == -20 && strided.span_end() == 10);
  strided = {rs::uint8, {2}, {0}, rs::host()};
  CHECK(strided.byte_count() == 2 && strided.span_end() == 1);
  CHECK(rs::TensorSpec(rs::uint8, {}, rs::host()).element_count() == 1);
  CHECK(rs::TensorSpec(rs::uint8, {3, 0}).span_end() == 0);
  REFUSED(rs::TensorSpec(rs::uint8, {-1}));
  REFUSED(rs::TensorSpec(rs::uint8, {2, 3}, {1}));
  REFUSED(rs::TensorSpec(rs::uint8, {int64_t{1} << 40, int64_t{1} << 40}));
}

void fresh_tensors() {
  const rs::Tensor x = rs::Tensor::empty(rs::float32, {2, 3});
  CHECK(x.dtype() == rs::float32 && x.shape() == rs::Dims{2, 3} && x.rank() == 2);
  CHECK(x.byte_strides() == rs::Dims{12, 4} && x.spec().is_contiguous());
  CHECK(&x.device() == &rs::host() && x.access() == rs::Access::ReadWrite && x.owner() != nullptr);
  CHECK(reinterpret_cast<uintptr_t>(x.data()) % 64 == 0);
  CHECK(x.address().pointer() == x.data<std::byte>());
  CHECK(same_place(x.to(rs::host()), x) && same_place(x.to(rs::host(), nullptr), x));
  REFUSED(x.data<double>());

  rs::Tensor handle = rs::Tensor::empty(rs::uint8, {}, rs::host());
  CHECK(handle.rank() == 0);
  handle = x;
  CHECK(same_place(handle, x));
}

void borrowed_tensors() {
  int16_t numbers[6] = {0, 1, 2, 3, 4, 5};
  CHECK(holds(rs::Tensor::borrow(numbers, {2, 3}), {2, 3}, {0, 1, 2, 3, 4, 5}));
  CHECK(holds(rs::Tensor::borrow<int16_t>(numbers + 5, {}), {}, {5}));
  CHECK(holds(rs::Tensor::borrow(numbers + 2, {3, 2}, {-1, 3}), {3, 2}, {2, 5, 1, 4, 0, 3}));

  const rs::TensorSpec every_other(rs::int16, {3}, {4});
  const rs::Tensor writable = rs::Tensor::borrow(static_cast<void*>(numbers), every_other);
  CHECK(holds(writable, {3}, {0, 2, 4}) && writable.data<int16_t>() == numbers);
  CHECK(rs::Tensor::borrow(numbers, every_other).access() == rs::Access::ReadWrite);

  const int16_t* constant = numbers;
  for (const rs::Tensor& x :
       {rs::Tensor::borrow(constant, {3}), rs::Tensor::borrow(constant, {3}, {2}),
        rs::Tensor::borrow(constant, every_other),
        rs::Tensor(every_other, {numbers, 0}, nullptr, rs::Access::ReadOnly)}) {
    CHECK(x.access() == rs::Access::ReadOnly && x.data<const int16_t>() == numbers);
    CHECK(rs::flip(x).access() == rs::Access::ReadOnly);
    REFUSED(x.data<int16_t>());
  }

  const rs::Address address{.handle = numbers, .offset = 2};
  CHECK(holds(rs::Tensor(every_other, address), {3}, {1, 3, 5}));
  CHECK(rs::Address{}.handle == nullptr && rs::Address{}.offset == 0);
}

void a_view_keeps_its_owner() {
  auto memory = std::make_shared<int16_t>(7);
  const std::weak_ptr<int16_t> watcher = memory;
  {
    const rs::Tensor view = rs::expand_dims({{rs::int16, {}}, {memory.get(), 0}, memory}, 0);
    memory.reset();
    CHECK(!watcher.expired() && holds(view, {1}, {7}));
  }
  CHECK(watcher.expired());
}

void errors_and_version() {
  CHECK(std::string(rs::Error("text").what()) == "text");
  CHECK(std::string(rs::Error(std::string("text")).what()) == "text");
  const std::string_view version = rs::version();
  CHECK(std::count(version.begin(), version.end(), '.') == 2);
}

}  // namespace

int main() {
  dims();
  dtypes();
  layouts();
  specs();
  fresh_tensors();
  borrowed_tensors();
  a_view_keeps_its_owner();
  errors_and_version();
}
