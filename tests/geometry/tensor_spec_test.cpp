#include "support/helpers.hpp"

namespace restride::test {

TEST(TensorSpec, KnowsTheBytesItSpans) {
  const TensorSpec spec(int16, {3, 4}, {-100, 2});
  EXPECT_EQ(spec.span_begin(), -200);
  EXPECT_EQ(spec.span_end(), 8);
  EXPECT_EQ(spec.byte_count(), 24);
  EXPECT_EQ(TensorSpec(int16, {3, 0}, {-100, 2}).span_begin(), 0);
  EXPECT_EQ(TensorSpec(int16, {}).element_count(), 1);
}

TEST(TensorSpec, ContiguityIgnoresUnitAxes) {
  EXPECT_TRUE(TensorSpec(int32, {2, 1, 3}, {12, -7, 4}).is_contiguous());
  EXPECT_TRUE(TensorSpec(int32, {2, 0}, {1, 1}).is_contiguous());
  EXPECT_FALSE(TensorSpec(int32, {2, 3}, {4, 8}).is_contiguous());
  EXPECT_FALSE(TensorSpec(int32, {2}, {0}).is_contiguous());
}

TEST(TensorSpec, RefusesWhatCannotBeAddressed) {
  const int64_t big = int64_t{1} << 62;
  EXPECT_REFUSED(TensorSpec(int8, {2, -1}), "negative");
  EXPECT_REFUSED(TensorSpec(DType::opaque(0), {2}), "1 byte or more");
  EXPECT_REFUSED(TensorSpec(int8, {2, 2}, {1}), "needs 2 strides");
  EXPECT_REFUSED(TensorSpec(int8, {big, 4}), "64-bit");
  EXPECT_REFUSED(TensorSpec(int32, {big}), "64-bit");
  EXPECT_REFUSED(TensorSpec(int8, {3}, {big}), "64-bit");
  EXPECT_REFUSED(TensorSpec(int8, {2, 2}, {big, -big}), "64-bit");
  EXPECT_REFUSED(TensorSpec(int8, {2}, {INT64_MIN}), "64-bit");
}

TEST(Layout, NamesAreReadInAnyLetterCase) {
  EXPECT_EQ(parse_layout("nChw"), Layout::NCHW);
  EXPECT_EQ(parse_layout("dhwc"), Layout::DHWC);
  EXPECT_EQ(parse_order("crd"), Order::CRD);
  EXPECT_EQ(to_string(Layout::NWC), "NWC");
  EXPECT_REFUSED(parse_layout("NHCW"), "unknown layout 'NHCW'");
  EXPECT_REFUSED(parse_order(""), "DCR, CRD");
}

}  // namespace restride::test
