#include "support/helpers.hpp"

namespace restride::test {
namespace {

// x[0, c, h, w] = 9c + 3h + w, from the ONNX specification's example.
Tensor onnx_example() { return slice(iota({1, 8, 3, 3}), 2, 0, 2); }

Ints first_rows(const Tensor& y) { return values(slice(slice(y, 1, 0, 1), 2, 0, 2)); }

}  // namespace

TEST(DepthToSpace, GivesTheKnownAnswers) {
  const Tensor pixel = depth_to_space(tensor_of({1, 1, 1, 4}, Ints{1, 2, 3, 4}), 2, Layout::NHWC);
  EXPECT_EQ(pixel.shape(), Dims({1, 2, 2, 1}));
  EXPECT_EQ(values(pixel), Ints({1, 2, 3, 4}));

  const Tensor dcr = depth_to_space(onnx_example(), 2, Layout::NCHW);
  EXPECT_EQ(dcr.shape(), Dims({1, 2, 4, 6}));
  EXPECT_EQ(first_rows(dcr), Ints({0, 18, 1, 19, 2, 20, 36, 54, 37, 55, 38, 56}));
  EXPECT_EQ(first_rows(depth_to_space(onnx_example(), 2, Layout::NCHW, Order::CRD)),
            Ints({0, 9, 1, 10, 2, 11, 18, 27, 19, 28, 20, 29}));
  EXPECT_EQ(values(depth_to_space(iota({1, 8, 1, 2}), 2, Layout::NCHW, Order::CRD)),
            Ints({0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15}));
}

TEST(DepthToSpace, IsItsPattern) {
  const Tensor x = iota({2, 12, 3, 12});
  const auto by_pattern = [&](const char* p) {
    return values(rearrange(x, p, {{"p", 2}, {"q", 3}}));
  };
  const auto by_op = [&](Layout layout, Order order) {
    return values(depth_to_space(x, {2, 3}, layout, order));
  };
  EXPECT_EQ(by_op(Layout::NCHW, Order::DCR), by_pattern("b (p q c) h w -> b c (h p) (w q)"));
  EXPECT_EQ(by_op(Layout::NCHW, Order::CRD), by_pattern("b (c p q) h w -> b c (h p) (w q)"));
  EXPECT_EQ(by_op(Layout::NHWC, Order::DCR), by_pattern("b h w (p q c) -> b (h p) (w q) c"));
  EXPECT_EQ(by_op(Layout::NHWC, Order::CRD), by_pattern("b h w (c p q) -> b (h p) (w q) c"));
}

TEST(DepthToSpace, IsUndoneBySpaceToDepthInEveryLayout) {
  for (const std::string name :
       {"NCHW", "NHWC", "NCW", "NWC", "NCDHW", "NDHWC", "CHW", "HWC", "CW", "WC", "CDHW", "DHWC"}) {
    Dims shape;
    for (const char axis : name) shape.push_back(axis == 'C' ? 24 : 2 + shape.size() % 2);
    const Tensor x = iota(shape);
    const Layout layout = parse_layout(name);
    for (const Order order : {Order::DCR, Order::CRD}) {
      const Tensor back = space_to_depth(depth_to_space(x, 2, layout, order), 2, layout, order);
      EXPECT_EQ(back.shape(), shape);
      EXPECT_EQ(values(back), values(x)) << name;
    }
  }
}

TEST(DepthToSpace, MovesBitsAndNotNumbers) {
  const Ints bits{16777217, 0x7fa00001, INT32_MIN, -1};  // Also a signalling NaN and -0.
  const Tensor x = Tensor::borrow(static_cast<const void*>(bits.data()), {float32, {4, 1, 1}});
  EXPECT_EQ(values(depth_to_space(flip(x), 2, Layout::CHW)), Ints(bits.rbegin(), bits.rend()));
}

TEST(DepthToSpace, RefusesBadArguments) {
  const Tensor x = iota({1, 8, 4, 4});
  EXPECT_EQ(error_of([] {
              depth_to_space(iota({1, 7, 4, 4}), 2, Layout::NCHW);
            }),
            "depth_to_space of [1, 7, 4, 4] (NCHW), block 2: 7 channels do not divide by 4");
  EXPECT_REFUSED(depth_to_space(x, 0, Layout::NCHW), "1 or more, not 0");
  EXPECT_REFUSED(depth_to_space(x, -2, Layout::NCHW), "1 or more, not -2");
  EXPECT_REFUSED(depth_to_space(x, int64_t{1} << 32, Layout::NCHW), "64-bit");
  EXPECT_REFUSED(depth_to_space(x, {2, 2, 2}, Layout::NCHW), "the block has 3 numbers");
  EXPECT_REFUSED(depth_to_space(x, {}, Layout::NCHW), "the block has 0 numbers");
  EXPECT_REFUSED(depth_to_space(x, 2, Layout::NCDHW), "needs rank 5, not 4");
  EXPECT_REFUSED(depth_to_space(x, 2, static_cast<Layout>(99)), "unknown layout");
  EXPECT_REFUSED(depth_to_space(x, 2, Layout::NCHW, static_cast<Order>(2)), "unknown order");
  EXPECT_REFUSED(depth_to_space(iota({0, 9}), int64_t{1} << 62, Layout::CW), "64-bit");
  EXPECT_REFUSED(depth_to_space(x, 1, Layout::NCHW, Order::DCR, {.copy = false}), "copy = false");
  EXPECT_REFUSED(space_to_depth(x, {2, 3}, Layout::NCHW), "size 4 of axis 3 does not divide by 3");
  EXPECT_REFUSED(space_to_depth(x, 0, Layout::NCHW), "1 or more");
}

TEST(PixelShuffle, ByOneStillCopies) {
  const Tensor x = iota({2, 3, 4});
  const Tensor y = pixel_shuffle(x, 1);
  EXPECT_NE(y.data(), x.data());
  EXPECT_EQ(values(y), values(x));
}

TEST(PixelShuffle, TakesAnyLeadingAxesAndIsUndone) {
  const Tensor x = iota({2, 3, 18, 2, 5});
  EXPECT_EQ(pixel_shuffle(x, 3).shape(), Dims({2, 3, 2, 6, 15}));
  EXPECT_EQ(values(pixel_unshuffle(pixel_shuffle(x, 3), 3)), values(x));
  EXPECT_EQ(pixel_unshuffle(iota({0, 2, 6, 3}), 3).shape(), Dims({0, 18, 2, 1}));
  EXPECT_REFUSED(pixel_shuffle(iota({4, 4}), 2), "rank must be 3 or more");
  EXPECT_REFUSED(pixel_unshuffle(x, 0), "1 or more");
}

TEST(ChannelShuffle, InterleavesTheGroupsAndIsUndone) {
  const Tensor y = channel_shuffle(iota({1, 6}), 2);
  EXPECT_EQ(values(y), Ints({0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(values(channel_shuffle(y, 3, -1)), values(iota({6})));
  EXPECT_REFUSED(channel_shuffle(y, 4), "6 channels do not divide by 4");
  EXPECT_REFUSED(channel_shuffle(y, 0), "1 or more");
  EXPECT_REFUSED(channel_shuffle(y, 2, 2), "axis 2 is out of range");
}

TEST(ReorderChannels, LetsOneOrderStandInForTheOther) {
  const Tensor x = iota({1, 30, 2, 2});
  const Tensor for_dcr = reorder_channels(x, {2, 3}, 1, Order::CRD, Order::DCR);
  EXPECT_EQ(values(depth_to_space(for_dcr, {2, 3}, Layout::NCHW, Order::DCR)),
            values(depth_to_space(x, {2, 3}, Layout::NCHW, Order::CRD)));
  EXPECT_EQ(values(reorder_channels(for_dcr, {2, 3}, -3, Order::DCR, Order::CRD)), values(x));
  EXPECT_REFUSED(reorder_channels(x, {2, 2}, 1, Order::CRD, Order::CRD), "do not divide by 4");
  EXPECT_REFUSED(reorder_channels(x, {}, 1, Order::CRD, Order::DCR), "the block is empty");
  EXPECT_REFUSED(reorder_channels(x, {2}, 1, static_cast<Order>(2), Order::DCR), "unknown order");
}

}  // namespace restride::test
