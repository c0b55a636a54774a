#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {

TEST(Tensor, FreshMemoryIsAlignedTo64Bytes) {
  for (const int64_t size : {0, 1, 63, 1000, 5 << 20}) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(Tensor::empty(uint8, {size}).data()) % 64, 0U);
  }
}

TEST(Tensor, TooMuchMemoryIsAnError) {
  EXPECT_REFUSED(Tensor::empty(uint8, {INT64_MAX}), "out of memory");
}

TEST(Tensor, BorrowCountsStridesInElements) {
  int32_t data[6] = {0, 1, 2, 3, 4, 5};
  const Tensor x = Tensor::borrow(data + 2, {3, 2}, {-1, 3});
  EXPECT_EQ(x.byte_strides(), Dims({-4, 12}));
  EXPECT_EQ(values(x), Ints({2, 5, 1, 4, 0, 3}));
}

TEST(Tensor, DataChecksTheTypeAndTheAccess) {
  const int32_t constant[2] = {1, 2};
  const Tensor x = Tensor::borrow(constant, {2});
  EXPECT_EQ(x.data<const int32_t>(), constant);
  EXPECT_REFUSED(x.data<int32_t>(), "read-only");
  EXPECT_REFUSED(flip(x).data(), "read-only");
  EXPECT_REFUSED(x.data<const int16_t>(), "4 bytes, not 2");
}

TEST(Tensor, OnlyAnEmptyOneMayBeNull) {
  float* null = nullptr;
  EXPECT_EQ(copy(Tensor::borrow(null, {3, 0})).shape(), Dims({3, 0}));
  EXPECT_REFUSED(Tensor::borrow(null, {3}), "null pointer");
}

TEST(Tensor, AViewKeepsItsMemoryAlive) {
  std::optional<Tensor> view = expand_dims(iota({3}), 0);
  const std::weak_ptr<void> memory = view->owner();
  EXPECT_FALSE(memory.expired());
  view.reset();
  EXPECT_TRUE(memory.expired());
}

TEST(Tensor, MovesBetweenDevices) {
  const HandleDevice first("first");
  const HandleDevice second("second");
  const Tensor x = permute(iota({2, 3}), {1, 0});
  EXPECT_EQ(x.to(host()).data(), x.data());
  const Tensor moved = x.to(first).to(second);
  EXPECT_EQ(&moved.device(), &second);
  EXPECT_EQ(values(moved), Ints({0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(values(slice(moved, 0, 1, 2)), Ints({1, 4}));
  EXPECT_REFUSED(moved.data(), "has no address");
}

}  // namespace restride::test
