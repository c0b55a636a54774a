#include "base/arithmetic.hpp"
#include "base/dtype.hpp"
#include "base/small_vector.hpp"
#include "support/helpers.hpp"

namespace restride::test {

TEST(DType, NamesReadBack) {
  for (const DType dtype :
       {bool8, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, bfloat16, float32,
        float64, complex64, complex128, float8_e4m3fn, float8_e5m2, DType::opaque(3)}) {
    EXPECT_EQ(parse_dtype(to_string(dtype)), dtype);
  }
  EXPECT_EQ(to_string(bfloat16), "bfloat16");
  EXPECT_EQ(to_string(DType::opaque(3)), "bytes3");
}

TEST(DType, RefusesPackedAndUnknownTypes) {
  for (const char* name : {"int4", "float", "", "bytes", "bytes0", "bytes-1", "bytes3x",
                           "bytes99999999999999999999"}) {
    EXPECT_REFUSED(parse_dtype(name), "is not a dtype");
  }
}

TEST(DType, ANameMakesAnOpaqueDtypeOfItsOwn) {
  EXPECT_EQ(named_dtype("float32", 4), float32);
  EXPECT_NE(named_dtype(">u2", 2), named_dtype(">i2", 2));
  EXPECT_TRUE(is_opaque(named_dtype(">u2", 2)));
  EXPECT_TRUE(is_opaque(DType::opaque(2)));
  EXPECT_FALSE(is_opaque(complex128));
  EXPECT_FALSE(is_opaque(named_dtype("float8_e5m2", 1)));
  // Enough names that many share a chain of the table.
  std::vector<DType> made(5000);
  for (int i = 0; i < 5000; ++i) made[i] = named_dtype("name" + std::to_string(i), 3);
  for (int i = 0; i < 5000; ++i) {
    ASSERT_EQ(to_string(made[i]), "name" + std::to_string(i));
    ASSERT_EQ(named_dtype(to_string(made[i]), 3), made[i]);
  }
}

TEST(DType, FollowsTheCppType) {
  struct Rgb {
    uint8_t channels[3];
  };
  EXPECT_EQ(dtype_of<const float>(), float32);
  EXPECT_EQ(dtype_of<bool>(), bool8);
  EXPECT_EQ(dtype_of<uint16_t>(), uint16);
  EXPECT_EQ(dtype_of<Rgb>(), DType::opaque(3));
}

TEST(Dims, HoldsAtMost32Axes) {
  EXPECT_EQ(repeated(1, 32).size(), 32);
  EXPECT_REFUSED(repeated(1, 33), "limit of 32");
}

TEST(SmallVector, OwnsItsValuesInPlaceAndOnTheHeap) {
  const auto value = std::make_shared<int>();
  for (const int count : {1, 2, 3, 9}) {
    SmallVector<std::shared_ptr<int>, 2> list;
    for (int i = 0; i < count; ++i) list.push_back(value);
    auto copy = list;
    EXPECT_EQ(value.use_count(), 1 + 2 * count);
    copy.insert(1, nullptr);
    copy.erase(0);
    EXPECT_EQ(copy[0], nullptr);
    list = std::move(copy);
    EXPECT_EQ(value.use_count(), count);
    list.truncate(1);
    EXPECT_EQ(value.use_count(), 1);
  }
}

TEST(Arithmetic, RefusesToWrap) {
  EXPECT_EQ(checked_mul(kInt64Max, -1), -kInt64Max);
  EXPECT_EQ(checked_add(kInt64Max - 1, 1), kInt64Max);
  EXPECT_REFUSED(checked_mul(int64_t{1} << 32, int64_t{1} << 31), "64-bit");
  EXPECT_REFUSED(checked_mul(int64_t{1} << 32, -(int64_t{1} << 31)), "64-bit");
  EXPECT_REFUSED(checked_add(kInt64Max, 1), "64-bit");
  EXPECT_REFUSED(checked_add(-kInt64Max, -1), "64-bit");
}

TEST(Quote, KeepsAUsersTextPrintableAndShort) {
  EXPECT_EQ(quote("h\xc3\xb6he"), "'h\xc3\xb6he'");
  EXPECT_EQ(quote("a\x1b[2J\n"), "'a\\x1b[2J\\x0a'");
  EXPECT_EQ(quote("\xff\xc2\x9b\xc3"), "'\\xff\\xc2\\x9b\\xc3'");
  EXPECT_LT(quote(std::string(5000, 'a')).size(), 200U);
  EXPECT_EQ(escape(std::string(5000, 'a') + '\x7f'), std::string(5000, 'a') + "\\x7f");
}

}  // namespace restride::test
