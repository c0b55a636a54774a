// More than 2^32 elements through each kind of kernel, with every element checked.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <set>

#include "runtime/parallel.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

constexpr int64_t kWrap = int64_t{1} << 32;
constexpr int64_t kRoom = kWrap + (1 << 25);

template <class Body>
void on_all_threads(int64_t count, const Body& body) {
  parallel_for(default_executor(), count, num_threads(), body);
}

// Every bit of the place counts, so an offset that has wrapped finds another value.
uint8_t value_at(int64_t place) { return static_cast<uint64_t>(place) * 0x9e3779b97f4a7c15 >> 56; }

class Copies {
 public:
  Copies() {
    on_all_threads(kRoom, [x = input_.data<uint8_t>()](int64_t begin, int64_t end) {
      for (int64_t place = begin; place < end; ++place) x[place] = value_at(place);
    });
  }

  Tensor permuted(const Dims& shape, const Dims& axes) const {
    return permute(Tensor::borrow(input_.data<uint8_t>(), shape), axes);
  }

  Tensor repeated_column(int64_t rows, int64_t columns) const {
    return Tensor::borrow(input_.data<uint8_t>(), {rows, 1, columns}, {1, 0, 0});
  }

  // Copies one of those views. A Convert must be from uint8 to int8, with a bias of -128.
  void check(const Tensor& x, const PlanOptions& options = {}) {
    ASSERT_TRUE(x.spec().element_count() > kWrap && x.spec().element_count() <= kRoom);
    const Plan plan = plan::copy(x.spec(), options);
    std::memset(output_.data(), 0, kRoom);
    plan.run(x, Tensor::borrow(output_.data(), plan.output()));
    used_.insert(plan.kernels()[0]);
    EXPECT_EQ(count_wrong(x.shape(), x.byte_strides(), options.convert ? 0x80 : 0), 0)
        << plan.explain();
  }

  bool has_used(std::string_view kernel) const { return used_.contains(kernel); }

 private:
  int64_t count_wrong(const Dims& shape, const Dims& strides, uint8_t flipped_bits) const {
    const auto* out = output_.data<const uint8_t>();
    std::atomic<int64_t> total = 0;
    on_all_threads(shape[0], [&, rows = shape[1], columns = shape[2]](int64_t begin, int64_t end) {
      int64_t wrong = 0;
      const uint8_t* next = out + begin * rows * columns;
      for (int64_t i = begin; i < end; ++i) {
        for (int64_t j = 0; j < rows; ++j) {
          const int64_t row = i * strides[0] + j * strides[1];
          for (int64_t k = 0; k < columns; ++k) {
            wrong += *next++ != (value_at(row + k * strides[2]) ^ flipped_bits);
          }
        }
      }
      total += wrong;
    });
    return total;
  }

  Tensor input_ = Tensor::empty(uint8, {kRoom});
  Tensor output_ = Tensor::empty(uint8, {kRoom});
  std::set<std::string_view> used_;
};

// An int32 column whose first 2^32 entries take little memory: they are one file, mapped many
// times.
class LongColumn {
 public:
  static constexpr int64_t kTail = 100'003;

  LongColumn() {
    constexpr int64_t kWindow = 16 << 20;
    constexpr int kAccess = PROT_READ | PROT_WRITE;
    start_ = mmap(nullptr, kBytes, kAccess, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    std::FILE* file = std::tmpfile();
    bool mapped = start_ != MAP_FAILED && file != nullptr && ftruncate(fileno(file), kWindow) == 0;
    for (int64_t at = 0; mapped && at < 4 * kWrap; at += kWindow) {
      char* const window = static_cast<char*>(start_) + at;
      mapped = mmap(window, kWindow, kAccess, MAP_SHARED | MAP_FIXED, fileno(file), 0) == window;
    }
    if (file != nullptr) std::fclose(file);
    if (!mapped) throw std::bad_alloc();
  }
  LongColumn(const LongColumn&) = delete;
  LongColumn& operator=(const LongColumn&) = delete;
  ~LongColumn() { munmap(start_, kBytes); }

  int32_t* tail() const { return static_cast<int32_t*>(start_) + kWrap; }
  Tensor tensor() const { return Tensor::borrow(tail() - kWrap, {kWrap + kTail, 1}); }

 private:
  static constexpr int64_t kBytes = 4 * (kWrap + kTail);
  void* start_;
};

}  // namespace

TEST(Large, EachCopyKernel) {
  Copies copies;
  const Tensor planes = copies.permuted({kWrap / 3 + 77, 1, 3}, {2, 1, 0});
  const Tensor views[] = {copies.permuted({2, 1, kWrap / 2 + 77}, {0, 1, 2}),
                          copies.permuted({3, 1433, 1'000'003}, {1, 0, 2}),
                          copies.permuted({37'001, 23'301, 5}, {1, 0, 2}),
                          copies.permuted({3, 1, kWrap / 3 + 77}, {2, 1, 0}),
                          copies.permuted({kWrap / 6 + 77, 2, 3}, {0, 2, 1}),
                          copies.permuted({65'539, 1, 65'599}, {2, 1, 0}),
                          copies.repeated_column(65'539, 65'599),
                          planes};
  for (const Tensor& x : views) copies.check(x);
  copies.check(planes, {.convert = Convert{int8, {}, {-128}}});
  // A kernel that was chosen for none of these is forced on the first that it accepts.
  for (const Kernel& kernel : list_kernels()) {
    if (kernel.prepare_copy == nullptr) continue;
    for (const Tensor& x : views) {
      if (!copies.has_used(kernel.name))
        error_of([&] { copies.check(x, {.kernel = kernel.name}); });
    }
    EXPECT_TRUE(copies.has_used(kernel.name)) << kernel.name;
  }
}

TEST(Large, Padding) {
  const uint8_t one = 1;
  const Tensor padded =
      space_to_batch(Tensor::borrow(&one, {1, 1}), {1}, {{kWrap + 77, 2}}, int64_t{7});
  const auto* out = padded.data<const uint8_t>();
  EXPECT_EQ(out[kWrap + 77], 1);
  EXPECT_EQ(std::count(out, out + kWrap + 80, 7), kWrap + 79);
}

TEST(Large, SparseEntries) {
  const LongColumn x;
  const LongColumn out;
  for (int32_t i = 0; i < LongColumn::kTail; ++i) x.tail()[i] = i % 35;
  const Plan plan = plan::sparse_rearrange(x.tensor().spec(), {35}, "(a b) -> (b a)", {{"a", 5}});
  plan.run(x.tensor(), out.tensor());
  for (int32_t i = 0; i < LongColumn::kTail; ++i) {
    ASSERT_EQ(out.tail()[i], i % 7 * 5 + i % 35 / 7) << i;
  }
  x.tail()[1000] = 35;
  EXPECT_REFUSED(plan.run(x.tensor(), out.tensor()), "entry 4294968296,");
}

}  // namespace restride::test
