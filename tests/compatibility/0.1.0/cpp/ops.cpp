// Every op and its twin in restride::plan, with each argument given, left out, and written `{}`.
#include <optional>
#include <string>
#include <string_view>

#include "check.hpp"

namespace {

using rs::Layout;
using rs::Order;
using Values = std::vector<int16_t>;

// Calls an op and its plan with the same arguments. A macro, since they may be lists in braces.
#define BOTH(shape, values, op, x, ...)                 \
  CHECK(holds(rs::op(x, __VA_ARGS__), shape, values) && \
        holds(run(rs::plan::op((x).spec(), __VA_ARGS__), x), shape, values))

rs::Tensor run(const rs::Plan& plan, const rs::Tensor& x) {
  rs::Tensor out = rs::Tensor::empty(plan.output().dtype(), plan.output().shape());
  plan.run(x, out);
  return out;
}

void depth_and_space() {
  const rs::Dims deep{1, 8, 1, 2};
  const rs::Dims wide{1, 2, 2, 4};
  const rs::Tensor x = iota(deep);
  const rs::Tensor y = iota(wide);
  const Values dcr{0, 4, 1, 5, 8, 12, 9, 13, 2, 6, 3, 7, 10, 14, 11, 15};
  const Values dcr_back{0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15};
  const Values crd{0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15};

  BOTH(wide, dcr, depth_to_space, x, 2, Layout::NCHW);
  BOTH(wide, dcr, depth_to_space, x, {2}, {}, {}, {});
  BOTH(wide, crd, depth_to_space, x, {2, 2}, Layout::NCHW, Order::CRD);
  BOTH(wide, crd, depth_to_space, x, std::vector{2, 2}, Layout::NCHW, Order::CRD);
  BOTH(deep, dcr_back, space_to_depth, y, 2, Layout::NCHW);
  BOTH(deep, crd, space_to_depth, y, rs::Dims{2, 2}, Layout::NCHW, Order::CRD, {});
  BOTH(wide, crd, pixel_shuffle, x, 2);
  BOTH(wide, crd, pixel_shuffle, x, 2, {});
  BOTH(deep, crd, pixel_unshuffle, y, 2);
  BOTH(deep, crd, pixel_unshuffle, y, 2, {});
  CHECK(rs::depth_to_space(iota({1, 1, 1, 6}), {2, 3}, Layout::NHWC).shape() ==
        rs::Dims{1, 2, 3, 1});
  CHECK(rs::pixel_shuffle(iota({2, 3, 4, 1, 1}), 2).shape() == rs::Dims{2, 3, 1, 2, 2});
  REFUSED(rs::depth_to_space(x, 3, Layout::NCHW));
  REFUSED(rs::depth_to_space(x, 0, Layout::NCHW));
  REFUSED(rs::plan::space_to_depth(y.spec(), 3, Layout::NCHW));
}

void every_layout() {
  struct Row {
    Layout layout;
    rs::Dims from, to;
  };
  const Row rows[] = {{Layout::CW, {8, 3}, {4, 6}},
                      {Layout::WC, {3, 8}, {6, 4}},
                      {Layout::NCW, {5, 8, 3}, {5, 4, 6}},
                      {Layout::NWC, {5, 3, 8}, {5, 6, 4}},
                      {Layout::CHW, {8, 1, 3}, {2, 2, 6}},
                      {Layout::HWC, {1, 3, 8}, {2, 6, 2}},
                      {Layout::NCHW, {5, 8, 1, 3}, {5, 2, 2, 6}},
                      {Layout::NHWC, {5, 1, 3, 8}, {5, 2, 6, 2}},
                      {Layout::CDHW, {8, 1, 2, 3}, {1, 2, 4, 6}},
                      {Layout::DHWC, {1, 2, 3, 8}, {2, 4, 6, 1}},
                      {Layout::NCDHW, {5, 8, 1, 2, 3}, {5, 1, 2, 4, 6}},
                      {Layout::NDHWC, {5, 1, 2, 3, 8}, {5, 2, 4, 6, 1}}};
  for (const Row& row : rows) {
    const rs::Tensor x = iota(row.from);
    const rs::Tensor y = rs::depth_to_space(x, 2, row.layout);
    CHECK(y.shape() == row.to);
    const Values values(x.data<int16_t>(), x.data<int16_t>() + x.spec().element_count());
    CHECK(holds(rs::space_to_depth(y, 2, row.layout), row.from, values));
  }
}

void channels() {
  const rs::Tensor x = iota({1, 8});
  const rs::Dims shape{1, 8};
  const Values by_two{0, 4, 1, 5, 2, 6, 3, 7};
  const Values by_four{0, 2, 4, 6, 1, 3, 5, 7};
  BOTH(shape, by_two, channel_shuffle, x, 2);
  BOTH(shape, by_four, channel_shuffle, x, 4, -1, {});
  BOTH(shape, by_two, reorder_channels, x, {2, 2}, 1, Order::CRD, Order::DCR);
  BOTH(shape, by_four, reorder_channels, x, {2, 2}, -1, Order::DCR, Order::CRD, {});
  BOTH(shape, by_four, reorder_channels, x, {2}, 1, Order::CRD, Order::DCR);
  REFUSED(rs::channel_shuffle(x, 3));
}

void batch_and_space() {
  const rs::Dims square{2, 2};
  const rs::Dims row{1, 4};
  const rs::Dims short_row{1, 3};
  const Values dealt{0, 2, 1, 3};
  const Values with_zero{0, 2, 1, 0};
  const Values with_nine{9, 1, 0, 2};
  const Values cropped{2, 1, 3};
  const rs::Tensor x = iota(short_row);
  BOTH(square, dealt, space_to_batch, iota(row), {2});
  BOTH(square, dealt, space_to_batch, iota(row), {2}, {}, {}, {});
  BOTH(square, with_zero, space_to_batch, x, {2}, {{0, 1}});
  BOTH(square, with_nine, space_to_batch, x, {2}, {{1, 0}}, 9);
  BOTH(square, with_nine, space_to_batch, x, {2}, {{1, 0}}, uint64_t{9});
  BOTH(square, with_nine, space_to_batch, x, {2}, rs::Margins{{1, 0}}, 9.0);
  BOTH(row, dealt, batch_to_space, iota(square), {2});
  BOTH(row, dealt, batch_to_space, iota(square), {2}, {}, {});
  BOTH(short_row, cropped, batch_to_space, iota(square), {2}, {{1, 0}});
  CHECK(holds(rs::space_to_batch(iota({1, 1, 2}), {2, 1}, {{0, 1}, {1, 0}}, -1), {2, 1, 3},
              {-1, 0, 1, -1, -1, -1}));
  CHECK(holds(rs::space_to_batch(x, {2}, {{1, 0}}, std::vector<std::byte>(2, std::byte{1})), square,
              {257, 1, 0, 2}));
  REFUSED(rs::space_to_batch(x, {2}));
  REFUSED(rs::space_to_batch(x, {2}, {{1, 0}}, 40000));
}

void patterns() {
  const rs::Tensor x = iota({2, 3});
  const rs::Dims tall{3, 2};
  const rs::Dims flat{6};
  const Values turned{0, 3, 1, 4, 2, 5};
  const rs::AxisSize size{.name = "a", .size = 2};
  BOTH(tall, turned, rearrange, x, "a b -> b a");
  BOTH(tall, turned, rearrange, x, std::string("a ... -> ... a"), {}, {});
  BOTH(flat, turned, rearrange, x, std::string_view("a größe_2 -> (größe_2 a)"), {size});
  BOTH(tall, turned, rearrange, iota(flat), "(a b) -> b a", {{"a", 2}});
  BOTH(tall, turned, rearrange, iota(flat), "(a b) -> b a", {{"a", 2}, {"b", 3}});
  CHECK(rs::rearrange(iota({1, 2, 3}), "1 ... -> () (...) 1").shape() == rs::Dims{1, 6, 1});
  CHECK(holds(rs::rearrange({x}, "a b -> b a"), tall, turned));
  for (const char* pattern : {"a b -> a", "a b -> a b c", "a a -> a", "a b -> (a b", "a b"}) {
    REFUSED(rs::rearrange(x, pattern));
  }
  REFUSED(rs::rearrange(x, "a b -> b a", {{"a", 3}}));
  REFUSED(rs::rearrange(x, "a b -> b a", {{"c", 3}}));
}

void reshapes() {
  const rs::Tensor x = iota({1, 2, 3});
  const Values same{0, 1, 2, 3, 4, 5};
  const rs::Dims tall{3, 2};
  const rs::Dims flat{6};
  const rs::Dims row{1, 6};
  const rs::Dims matrix{2, 3};
  BOTH(tall, same, reshape, x, {3, -1});
  BOTH(flat, same, reshape, x, {6}, {});
  BOTH(row, same, flatten, x, 1);
  BOTH(matrix, same, flatten, x, 0, -2, {});
  BOTH(x.shape(), same, copy, x, {});
  CHECK(holds(rs::flatten(x), flat, same) &&
        holds(run(rs::plan::flatten(x.spec()), x), flat, same));
  CHECK(holds(rs::copy(x), x.shape(), same));
  CHECK(holds(run(rs::plan::copy(x.spec()), x), x.shape(), same));
  CHECK(holds(rs::reshape(iota({1}), {}), {}, {0}));
  CHECK(holds(rs::reshape(iota({0, 3}), {5, 0}), {5, 0}, {}));
  REFUSED(rs::reshape(x, {4}));
  REFUSED(rs::reshape(x, {-1, -1}));
}

void views() {
  const rs::Tensor x = iota({2, 3});
  const Values same{0, 1, 2, 3, 4, 5};
  CHECK(holds(rs::expand_dims(x, 0), {1, 2, 3}, same));
  CHECK(holds(rs::expand_dims(x, {1, -1}), {2, 1, 3, 1}, same));
  CHECK(holds(rs::squeeze(iota({1, 6, 1})), {6}, same));
  CHECK(holds(rs::squeeze(iota({1, 6, 1}), 0), {6, 1}, same));
  CHECK(holds(rs::squeeze(iota({1, 6, 1}), {0, -1}), {6}, same));
  CHECK(holds(rs::squeeze(iota({1, 6, 1}), {}), {1, 6, 1}, same));
  CHECK(holds(rs::permute(x, {-1, 0}), {3, 2}, {0, 3, 1, 4, 2, 5}));
  CHECK(holds(rs::flip(x), {2, 3}, {5, 4, 3, 2, 1, 0}));
  CHECK(holds(rs::flip(x, 0), {2, 3}, {3, 4, 5, 0, 1, 2}));
  CHECK(holds(rs::flip(x, {0, -1}), {2, 3}, {5, 4, 3, 2, 1, 0}));
  CHECK(holds(rs::flip(x, {}), {2, 3}, same));
  CHECK(holds(rs::slice(x, 1, 1, {}), {2, 2}, {1, 2, 4, 5}));
  CHECK(holds(rs::slice(x, 1, std::nullopt, -1), {2, 2}, {0, 1, 3, 4}));
  CHECK(holds(rs::slice(x, -1, {}, {}, -2), {2, 2}, {2, 0, 5, 3}));
  CHECK(holds(rs::slice(x, 0, 5, 9), {0, 3}, {}));
  for (const rs::Tensor& view : {rs::expand_dims(x, 1), rs::squeeze(x), rs::permute(x, {1, 0}),
                                 rs::flip(rs::flip(x)), rs::slice(x, 1, 0, 3, 2)}) {
    CHECK(same_place(view, x) && view.access() == rs::Access::ReadWrite);
  }
  REFUSED(rs::expand_dims(x, 3));
  REFUSED(rs::squeeze(x, 0));
  REFUSED(rs::permute(x, {0, 0}));
  REFUSED(rs::flip(x, 2));
  REFUSED(rs::slice(x, 0, {}, {}, 0));
}

void sparse() {
  const int64_t entries[] = {0, 1, 0, 1, 2, 3};
  const rs::Tensor x = rs::Tensor::borrow(entries, {2, 3});
  const auto [indices, shape] = rs::sparse_reshape(x, {2, 3, 6}, {9, -1});
  CHECK(holds<int64_t>(indices, {2, 2}, {1, 2, 8, 1}) && shape == rs::Dims{9, 4});

  const rs::Tensor out = rs::Tensor::empty(rs::int64, {2, 2});
  const rs::SparseResult moved = rs::sparse_rearrange(
      x, {2, 3, 6}, "a b (c d) -> (d a) (b c)", {{"d", 2}}, {.out = out, .check_indices = false});
  CHECK(holds<int64_t>(out, {2, 2}, {0, 3, 3, 7}));
  CHECK(same_place(moved.indices, out) && moved.shape == rs::Dims{4, 9});
  CHECK(rs::sparse_rearrange(x, {2, 3, 6}, "a b c -> c b a").shape == rs::Dims{6, 3, 2});
  CHECK(rs::sparse_rearrange(x, {2, 3, 6}, "... -> (...)", {}, {}).shape == rs::Dims{36});

  const rs::Plan reshape = rs::plan::sparse_reshape(x.spec(), {2, 3, 6}, {9, -1}, {});
  CHECK(holds<int64_t>(run(reshape, x), {2, 2}, {1, 2, 8, 1}) && reshape.dense_shape() == shape);
  const rs::Plan turn = rs::plan::sparse_rearrange(x.spec(), {2, 3, 6}, "a b c -> c (a b)");
  CHECK(holds<int64_t>(run(turn, x), {2, 2}, {0, 1, 3, 5}));
  CHECK(rs::plan::sparse_rearrange(x.spec(), {2, 3, 6}, "a b (c d) -> a b c d", {{"c", 2}}, {})
            .dense_shape() == rs::Dims{2, 3, 2, 3});

  const int32_t narrow[] = {70000, 1};
  const rs::Tensor y = rs::Tensor::borrow(narrow, {1, 2});
  CHECK(holds<int32_t>(rs::sparse_reshape(y, {100000, 2}, {-1}, {}).indices, {1, 1}, {140001}));
  CHECK(
      holds<int64_t>(rs::sparse_reshape(y, {100000, 100000}, {-1}).indices, {1, 1}, {7000000001}));
  REFUSED(rs::sparse_reshape(x, {2, 3, 3}, {-1}));
  REFUSED(rs::plan::sparse_reshape(x.spec(), {2, 3, 6}, {5}));
}

}  // namespace

int main() {
  depth_and_space();
  every_layout();
  channels();
  batch_and_space();
  patterns();
  reshapes();
  views();
  sparse();
}
