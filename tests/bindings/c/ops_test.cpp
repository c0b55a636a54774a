// What is particular to C. table_test.cpp compares every op with the oracle.
#include <thread>

#include "dl_tensor.hpp"

namespace restride::test {
namespace {

Tensor minus_ones(const Dims& shape) {
  Tensor x = Tensor::empty(int32, shape);
  std::fill_n(x.data<int32_t>(), x.spec().element_count(), -1);
  return x;
}

// `op` fills a strided output. `twin` tells its output's shape without any data, and fills that.
template <class Op, class Twin, class... Arguments>
void check_op(const Tensor& expected, Op op, Twin twin, const Tensor& input,
              Arguments... arguments) {
  const Dl x(input);
  const Dl out(flip(minus_ones(expected.shape())));
  EXPECT_OK(op(&x, arguments..., &out, nullptr));
  EXPECT_EQ(values(out.tensor), values(expected));

  DLTensor description = static_cast<const DLTensor&>(x);
  description.data = nullptr;
  restride_plan* plan = nullptr;
  ASSERT_EQ(twin(&description, arguments..., nullptr, nullptr, &plan), RESTRIDE_OK);
  const OwnedPlan owner(plan);
  restride_view output;
  ASSERT_EQ(restride_plan_output(plan, &output), RESTRIDE_OK);
  const Tensor result = minus_ones(dims_of(output.shape, output.tensor.ndim));
  output.tensor.data = result.data();
  EXPECT_OK(restride_plan_run(plan, &x, &output.tensor, nullptr));
  EXPECT_EQ(result.shape(), expected.shape());
  EXPECT_EQ(values(result), values(expected));
}

#define CHECK_OP(expected, name, ...)                                       \
  do {                                                                      \
    SCOPED_TRACE(#name);                                                    \
    check_op(expected, restride_##name, restride_plan_##name, __VA_ARGS__); \
  } while (false)

TEST(C, CopyingOpsAndTheirPlans) {
  const Tensor x = flip(iota({6, 12, 4, 6}), 2);
  const int64_t block[] = {2, 3};
  const int64_t margins[] = {0, 2, 4, 1};
  const int64_t shape[] = {9, -1};
  const int32_t seven = 7;
  const restride_size sizes[] = {{"p", 3}, {"q", 2}};
  const char* pattern = "b (c p) (h q) w -> (q b) w c h p";
  CHECK_OP(depth_to_space(x, {2, 3}, Layout::NCHW, Order::CRD), depth_to_space, x, block, 2, "nchw",
           "CRD");
  CHECK_OP(space_to_depth(x, 2, Layout::NHWC), space_to_depth, x, block, 1, "NHWC", nullptr);
  CHECK_OP(pixel_shuffle(x, 2), pixel_shuffle, x, 2);
  CHECK_OP(pixel_unshuffle(x, 2), pixel_unshuffle, x, 2);
  CHECK_OP(channel_shuffle(x, 3, -1), channel_shuffle, x, 3, -1);
  CHECK_OP(reorder_channels(x, {2, 3}, 1, Order::CRD, Order::DCR), reorder_channels, x, block, 2, 1,
           "CRD", "DCR");
  CHECK_OP(space_to_batch(x, {2, 3}, {{0, 2}, {4, 1}}, int64_t{7}), space_to_batch, x, block, 2,
           margins, &seven);
  CHECK_OP(space_to_batch(x, {2}, {{0, 2}}), space_to_batch, x, block, 1, margins, nullptr);
  CHECK_OP(batch_to_space(x, {2, 3}, {{0, 2}, {4, 1}}), batch_to_space, x, block, 2, margins);
  CHECK_OP(batch_to_space(x, {2, 3}), batch_to_space, x, block, 2, nullptr);
  CHECK_OP(copy(x), copy, x);
  CHECK_OP(copy(iota({})), copy, iota({}));
  CHECK_OP(copy(iota({2, 0})), copy, iota({2, 0}));
  CHECK_OP(rearrange(x, pattern, {{"p", 3}, {"q", 2}}), rearrange, x, pattern, sizes, 2);
  CHECK_OP(reshape(x, {9, -1}), reshape, x, shape, 2);
  CHECK_OP(flatten(x, 1, 2), flatten, x, 1, 2);
}

TEST(C, NullLeavesOutAnArgument) {
  const Tensor x = iota({2, 3});
  const int64_t margins[] = {1, 0, 0, 2};
  const int64_t two = 2;
  CHECK_OP(pad(x, {{1, 0}, {0, 2}}), pad, x, margins, 2, nullptr, nullptr);
  CHECK_OP(roll(x, 2), roll, x, &two, 1, nullptr, 0);
  const Dl dl(x);
  restride_view view;
  EXPECT_OK(restride_windows(&dl, &two, 1, nullptr, 0, nullptr, 0, &view));
  EXPECT_EQ(values(int32_tensor(view.tensor)), (Ints{0, 1, 1, 2, 3, 4, 4, 5}));
}

TEST(C, AJoinedPlanConvertsItsResultIntoAStridedOutput) {
  const Dl x(tensor_of<int8_t>({2}, {1, 2}));
  const Dl out(flip(Tensor::empty(float32, {2, 2}), 0));
  const DLTensor xs[] = {x, x};
  const float scale[] = {1, 10};
  const restride_convert convert{{kDLFloat, 32, 1}, scale, 2, nullptr, 0, 0};
  restride_options options{};
  options.convert = &convert;
  restride_plan* firsts[2] = {};
  restride_plan* last = nullptr;
  EXPECT_OK(restride_plan_flip(&x, nullptr, 0, nullptr, nullptr, &firsts[1]));
  EXPECT_OK(restride_plan_stack(xs, 2, 0, nullptr, nullptr, &last));
  OwnedPlan parts[] = {OwnedPlan(firsts[1]), OwnedPlan(last)};
  ASSERT_EQ(restride_plan_join(firsts, 2, last, &out, &options, &firsts[1]), RESTRIDE_OK);
  const OwnedPlan joined(firsts[1]);
  for (OwnedPlan& part : parts) part.reset();
  EXPECT_OK(restride_plan_run_list(joined.get(), xs, 2, &out, nullptr));
  EXPECT_EQ(values<float>(out.tensor), (std::vector<float>{1, 2, 20, 10}));
  const char* text = "";
  EXPECT_OK(restride_plan_explain(joined.get(), &text));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "pass 1 of 1", text);
}

TEST(C, ATunedPlanOutlivesTheOneThatItCameFrom) {
  const Dl x(iota({2, 3}));
  const Dl out(minus_ones({2, 3}));
  restride_plan* plan = nullptr;
  EXPECT_OK(restride_plan_flip(&x, nullptr, 0, nullptr, nullptr, &plan));
  OwnedPlan first(plan);
  EXPECT_EQ(restride_plan_tune(first.get(), &x, 1, &out, 0, nullptr, &plan), RESTRIDE_ERROR);
  EXPECT_EQ(plan, nullptr);
  ASSERT_EQ(restride_plan_tune(first.get(), &x, 1, &out, 1, nullptr, &plan), RESTRIDE_OK);
  const OwnedPlan tuned(plan);
  first.reset();
  const Dl other(minus_ones({2, 3}));
  EXPECT_OK(restride_plan_run(tuned.get(), &x, &other, nullptr));
  EXPECT_EQ(values(other.tensor), (Ints{5, 4, 3, 2, 1, 0}));
}

TEST(C, AReshapeMayTakeTwoPasses) {
  const Dl x(permute(iota({3, 2}), {1, 0}));
  const Dl out(slice(minus_ones({3, 3}), 1, 0, 2));
  const int64_t shape[] = {3, 2};
  EXPECT_OK(restride_reshape(&x, shape, 2, &out, nullptr));
  EXPECT_EQ(values(out.tensor), (Ints{0, 2, 4, 1, 3, 5}));
}

TEST(C, SparseOps) {
  const Dl indices(tensor_of<int32_t>({2, 3}, {0, 1, 0, 1, 2, 3}));
  const Dl out(minus_ones({2, 2}));
  const int64_t shape[] = {2, 3, 6};
  const int64_t new_shape[] = {9, -1};
  restride_shape dense;
  EXPECT_OK(restride_sparse_reshape(&indices, shape, 3, new_shape, 2, &out, nullptr, &dense));
  EXPECT_EQ(values(out.tensor), (Ints{1, 2, 8, 1}));
  EXPECT_EQ(dims_of(dense.sizes, dense.rank), (Dims{9, 4}));

  const restride_size size{"d", 2};
  EXPECT_OK(restride_sparse_rearrange(&indices, shape, 3, "a b (c d) -> d (b a c)", &size, 1, &out,
                                      nullptr, nullptr));
  EXPECT_EQ(values(out.tensor), (Ints{0, 6, 1, 16}));
}

TEST(C, ASparsePlanSaysWhenIndicesWiden) {
  const Dl indices(tensor_of<int32_t>({1, 2}, {69999, 69999}));
  const int64_t shape[] = {70000, 70000};
  const int64_t flat = -1;
  restride_plan* plan = nullptr;
  ASSERT_EQ(restride_plan_sparse_reshape(&indices, shape, 2, &flat, 1, nullptr, nullptr, &plan),
            RESTRIDE_OK);
  const OwnedPlan owner(plan);
  restride_view output;
  restride_shape dense;
  EXPECT_OK(restride_plan_output(plan, &output));
  EXPECT_OK(restride_plan_dense_shape(plan, &dense));
  ASSERT_EQ(output.tensor.dtype.bits, 64);
  EXPECT_EQ(dims_of(dense.sizes, dense.rank), Dims{4900000000});
  int64_t index = 0;
  output.tensor.data = &index;
  EXPECT_OK(restride_plan_run(plan, &indices, &output.tensor, nullptr));
  EXPECT_EQ(index, 4899999999);
}

TEST(C, Views) {
  const Tensor x = iota({4, 1, 6, 1});
  const Dl dl(x);
  restride_view view;
  const auto check = [&](restride_status status, const Tensor& expected) {
    ASSERT_EQ(message_of(status), "(no error)");
    const Tensor got = int32_tensor(view.tensor);
    EXPECT_EQ(got.shape(), expected.shape());
    EXPECT_EQ(got.byte_strides(), expected.byte_strides());
    EXPECT_EQ(got.data(), expected.data());
  };
  const int64_t axes[] = {1, 2, 0, -1};
  const int64_t bounds[] = {1, -1};
  const restride_size size{"p", 2};
  check(restride_expand_dims(&dl, axes, 2, &view), expand_dims(x, {1, 2}));
  check(restride_squeeze(&dl, nullptr, 0, &view), squeeze(x));
  check(restride_squeeze(&dl, axes, 0, &view), x);
  check(restride_squeeze(&dl, axes, 1, &view), squeeze(x, 1));
  check(restride_flip(&dl, nullptr, 0, &view), flip(x));
  check(restride_flip(&dl, axes, 2, &view), flip(x, {1, 2}));
  check(restride_permute(&dl, axes, 4, &view), permute(x, {1, 2, 0, 3}));
  check(restride_slice(&dl, 2, bounds, bounds + 1, 2, &view), slice(x, 2, 1, -1, 2));
  check(restride_slice(&dl, 0, nullptr, nullptr, -1, &view), flip(x, 0));
  check(restride_reshape_view(&dl, bounds, 2, &view), reshape(x, {1, 24}));
  check(restride_flatten_view(&dl, 0, 2, &view), flatten(x, 0, 2));
  check(restride_rearrange_view(&dl, "a 1 (b p) 1 -> (a b) p", &size, 1, &view),
        reshape(x, {12, 2}));

  // Undoing a flip leads below the data pointer, which DLPack's unsigned offset cannot say.
  const Dl flipped(flip(x));
  check(restride_flip(&flipped, nullptr, 0, &view), flip(flip(x)));
  EXPECT_EQ(view.tensor.byte_offset, 0U);
  check(restride_permute(&view.tensor, axes, 4, &view), permute(flip(flip(x)), {1, 2, 0, 3}));
}

TEST(C, NullStridesAndAByteOffset) {
  Dl x(iota({3, 2}));
  x.strides = nullptr;
  x.shape[0] = 2;
  x.byte_offset = 8;
  const Dl out(minus_ones({2, 2}));
  EXPECT_OK(restride_rearrange(&x, "a b -> b a", nullptr, 0, &out, nullptr));
  EXPECT_EQ(values(out.tensor), (Ints{2, 4, 3, 5}));
}

TEST(C, AnUnknownDtypeMovesAsBitsAndKeepsItsName) {
  Dl x(iota({2}));
  x.dtype = {10, 8, 4};  // Four 8-bit floats, which DLPack 1.1 names.
  restride_view view;
  EXPECT_OK(restride_flip(&x, nullptr, 0, &view));
  EXPECT_EQ(view.tensor.dtype.code, 10);
  EXPECT_EQ(view.tensor.dtype.lanes, 4);
  Dl out(minus_ones({2}));
  out.dtype = x.dtype;
  EXPECT_OK(restride_copy(&view.tensor, &out, nullptr));
  EXPECT_EQ(values(out.tensor), (Ints{1, 0}));
  out.dtype.code = 12;
  EXPECT_FAILS(restride_copy(&x, &out, nullptr), "float8_e5m2x4, not float8_e4m3fnx4");
}

TEST(C, MessagesNameTheCallersDtype) {
  const Dl x(iota({2}));
  Dl out(minus_ones({2}));
  const std::pair<DLDataType, const char*> names[] = {{{14, 8, 1}, "float8_e8m0fnu,"},
                                                      {{kDLFloat, 16, 2}, "float16x2,"},
                                                      {{kDLComplex, 32, 1}, "complex32,"},
                                                      {{99, 32, 1}, "(DLPack code 99, 32 bits),"}};
  for (const auto& [dtype, name] : names) {
    out.dtype = dtype;
    EXPECT_FAILS(restride_copy(&x, &out, nullptr), name);
  }
}

TEST(C, APlanServesOnlyItsOwnFloat8) {
  Dl x(tensor_of<uint8_t>({2}, {0x38, 0xc0}));
  Dl moved(tensor_of<uint8_t>({2}, {0, 0}));
  Dl floats(tensor_of<float>({2}, {0, 0}));
  x.dtype = {10, 8, 1};
  restride_convert convert{};
  convert.dtype = floats.dtype;
  restride_options options{};
  options.convert = &convert;
  restride_plan* move = nullptr;
  restride_plan* widen = nullptr;
  EXPECT_OK(restride_plan_copy(&x, nullptr, nullptr, &move));
  EXPECT_OK(restride_plan_copy(&x, nullptr, &options, &widen));
  EXPECT_OK(restride_plan_run(widen, &x, &floats, nullptr));
  EXPECT_EQ(values<float>(floats.tensor), (std::vector<float>{1, -2}));
  for (const uint8_t code : {12, 14}) {
    x.dtype.code = code;
    moved.dtype = x.dtype;
    EXPECT_FAILS(restride_plan_run(move, &x, &moved, nullptr), "not float8_e4m3fn");
    EXPECT_FAILS(restride_plan_run(widen, &x, &floats, nullptr), "not float8_e4m3fn");
  }
  x.dtype.code = 12;
  EXPECT_OK(restride_copy(&x, &floats, &options));
  EXPECT_EQ(values<float>(floats.tensor), (std::vector<float>{0.5, -2}));
  restride_plan_destroy(move);
  restride_plan_destroy(widen);
}

TEST(C, ConvertsAlongAnAxisAndPadsInTheOutputsDtype) {
  const Dl x(tensor_of<int8_t>({1, 1, 2}, {1, 2}));
  const Dl out(Tensor::empty(float32, {2, 1, 2}));
  const float scale[] = {2, 10};
  const float bias = 0.5F;
  const float value = -3;
  const int64_t block = 2;
  const int64_t paddings[] = {1, 0};
  const restride_convert convert{{kDLFloat, 32, 1}, scale, 2, &bias, 1, -1};
  restride_options options{};
  options.convert = &convert;
  EXPECT_OK(restride_space_to_batch(&x, &block, 1, paddings, &value, &out, &options));
  EXPECT_EQ(values<float>(out.tensor), (std::vector<float>{-3, -3, 2.5F, 20.5F}));
}

TEST(C, Normalizes) {
  const double mean[] = {1, 6};
  const double deviation[] = {4, 2, 0};
  std::vector<float> numbers(4);
  EXPECT_OK(restride_normalize(mean, deviation, 2, numbers.data(), &numbers[2]));
  EXPECT_EQ(numbers, (std::vector<float>{0.25, 0.5, -0.25, -3}));
  EXPECT_FAILS(restride_normalize(mean, deviation + 1, 2, numbers.data(), &numbers[2]),
               "deviation is 0");
}

TEST(C, ACallSeesWhatItsPointersPointAtNow) {
  const Dl x(iota({2}));
  const Dl out(minus_ones({3}));
  int64_t margins[] = {1, 0};
  int32_t value = 7;
  float scale = 2;
  const restride_convert convert{x.dtype, &scale, 1, nullptr, 0, 0};
  restride_options options{};
  const auto padded = [&] {
    EXPECT_OK(restride_pad(&x, margins, 1, nullptr, &value, &out, &options));
    return values(out.tensor);
  };
  EXPECT_EQ(padded(), (Ints{7, 0, 1}));
  value = 8;
  EXPECT_EQ(padded(), (Ints{8, 0, 1}));
  std::swap(margins[0], margins[1]);
  EXPECT_EQ(padded(), (Ints{0, 1, 8}));
  options.convert = &convert;
  EXPECT_EQ(padded(), (Ints{0, 2, 8}));
  scale = 3;
  EXPECT_EQ(padded(), (Ints{0, 3, 8}));
}

TEST(C, AJoinKeepsEachConversionAndOutlivesItsParts) {
  const Dl x(tensor_of<int8_t>({2}, {3, 5}));
  const Dl out(minus_ones({4}));
  const float scales[] = {0.5, 1, 2, 3, 4};
  const restride_convert halved{{kDLInt, 16, 1}, scales, 1, nullptr, 0, 0};
  const restride_convert weighted{{kDLInt, 32, 1}, scales + 1, 4, nullptr, 0, 0};
  restride_options options[2] = {};
  options[0].convert = &halved;
  options[1].convert = &weighted;
  restride_plan* plans[3] = {};
  restride_view middle;
  EXPECT_OK(restride_plan_copy(&x, nullptr, &options[0], &plans[0]));
  EXPECT_OK(restride_plan_output(plans[0], &middle));
  EXPECT_OK(
      restride_plan_repeat(&middle.tensor, "w -> (2 w)", nullptr, 0, nullptr, nullptr, &plans[1]));
  EXPECT_OK(restride_plan_join(plans, 1, plans[1], nullptr, &options[1], &plans[2]));
  restride_plan_destroy(plans[0]);
  restride_plan_destroy(plans[1]);
  EXPECT_OK(restride_plan_run(OwnedPlan(plans[2]).get(), &x, &out, nullptr));
  EXPECT_EQ(values(out.tensor), (Ints{2, 4, 6, 8}));
}

// Alone, the pad has more boxes than one op may have.
TEST(C, AJoinDoesNotPlanItsParts) {
  const Dl x(iota(repeated(2, 9)));
  const std::vector<int64_t> margins(18, 1);
  restride_plan* plans[3] = {};
  restride_view middle;
  const char* text = nullptr;
  EXPECT_OK(
      restride_plan_pad(&x, margins.data(), 9, "reflect", nullptr, nullptr, nullptr, &plans[0]));
  EXPECT_OK(restride_plan_output(plans[0], &middle));
  EXPECT_OK(restride_plan_copy(&middle.tensor, nullptr, nullptr, &plans[1]));
  EXPECT_OK(restride_plan_join(plans, 1, plans[1], nullptr, nullptr, &plans[2]));
  EXPECT_OK(restride_plan_explain(plans[2], &text));
  EXPECT_FAILS(restride_plan_explain(plans[0], &text), "limit of 8192 boxes");
  for (restride_plan* plan : plans) restride_plan_destroy(plan);
}

TEST(C, ManyThreadsShareAPlanButNotTheirErrors) {
  const Dl x(iota({4, 8, 8}));
  restride_plan* plan = nullptr;
  ASSERT_EQ(restride_plan_pixel_shuffle(&x, 2, nullptr, nullptr, &plan), RESTRIDE_OK);
  const OwnedPlan owner(plan);
  const Ints expected = values(pixel_shuffle(x.tensor, 2));
  EXPECT_FAILS(restride_num_threads(nullptr), "count is NULL");
  const auto work = [&] {
    const Dl out(minus_ones({1, 16, 16}));
    const char* text = "";
    EXPECT_OK(restride_plan_explain(plan, &text));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "pixel_shuffle: int32 [4, 8, 8]", text);
    EXPECT_OK(restride_plan_run(plan, &x, &out, nullptr));
    EXPECT_EQ(values(out.tensor), expected);
    EXPECT_STREQ(restride_last_error(), "");
    EXPECT_FAILS(restride_plan_run(plan, &x, &x, nullptr), "out has shape");
  };
  std::thread first(work);
  std::thread second(work);
  first.join();
  second.join();
  EXPECT_STREQ(restride_last_error(), "count is NULL");
}

TEST(C, LargeWorkRunsOnTheCallersExecutor) {
  int tasks = 0;
  const auto run = [](void* pool, int count, void (*task)(void*, int), void* context) {
    *static_cast<int*>(pool) += count;
    while (count > 0) task(context, --count);
  };
  const restride_executor executor{&tasks, 3, run};
  restride_options options{};
  options.executor = &executor;
  const Dl x(iota({4, 512, 512}));
  const Dl out(minus_ones({1, 1024, 1024}));
  EXPECT_OK(restride_pixel_shuffle(&x, 2, &out, &options));
  EXPECT_GT(tasks, 1);
  EXPECT_TRUE(values(out.tensor) == values(pixel_shuffle(x.tensor, 2)));

  tasks = 0;
  const int64_t shape[] = {1, 1024, 1024};
  EXPECT_OK(restride_reshape(&x, shape, 3, &out, &options));
  EXPECT_GT(tasks, 1);
}

TEST(C, NoExceptionOfAnExecutorGetsOut) {
  const auto run = [](void*, int, void (*)(void*, int), void*) { throw std::bad_alloc(); };
  const restride_executor executor{nullptr, 2, run};
  restride_options options{};
  options.executor = &executor;
  const Dl x(iota({1024, 1024}));
  const Dl out(minus_ones({1024, 1024}));
  EXPECT_EQ(restride_copy(&x, &out, &options), RESTRIDE_OUT_OF_MEMORY);
  EXPECT_STREQ(restride_last_error(), "out of memory");
}

// A second conversion takes a temporary, which is too large. So the output is never touched.
TEST(C, TheCoresLackOfMemoryIsNotBadInput) {
  int8_t memory[2] = {};
  const Dl x(broadcast_to(Tensor::borrow(memory + 0, {1}), {int64_t{1} << 58}));
  const float scale = 3;
  const restride_convert convert{{kDLFloat, 16, 1}, &scale, 1, nullptr, 0, 0};
  restride_options options{};
  options.convert = &convert;
  restride_plan* plan = nullptr;
  restride_plan* unchanged = nullptr;
  ASSERT_EQ(restride_plan_copy(&x, nullptr, &options, &plan), RESTRIDE_OK);
  const OwnedPlan once(plan);
  ASSERT_EQ(restride_plan_join(&unchanged, 1, once.get(), nullptr, &options, &plan), RESTRIDE_OK);
  const OwnedPlan twice(plan);
  restride_view out;
  ASSERT_EQ(restride_plan_output(plan, &out), RESTRIDE_OK);
  out.tensor.data = memory + 1;
  EXPECT_EQ(restride_plan_run(plan, &x, &out.tensor, nullptr), RESTRIDE_OUT_OF_MEMORY);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "cannot allocate", restride_last_error());
}

// Compiled programs, and bindings that spell the structs out in another language, rely on these.
#if UINTPTR_MAX == UINT64_MAX
static_assert(sizeof(restride_view) == 560 && offsetof(restride_view, strides) == 304);
static_assert(sizeof(restride_shape) == 264 && sizeof(restride_size) == 16);
static_assert(sizeof(restride_convert) == 48 && offsetof(restride_convert, bias) == 24);
static_assert(sizeof(restride_executor) == 24 && offsetof(restride_executor, run) == 16);
static_assert(sizeof(restride_options) == 64 && offsetof(restride_options, stream) == 16);
#endif

TEST(C, VersionAndThreads) {
  EXPECT_EQ(restride_version(), version());
  int count = 0;
  EXPECT_OK(restride_set_num_threads(3));
  EXPECT_OK(restride_num_threads(&count));
  EXPECT_EQ(count, 3);
  EXPECT_EQ(restride_set_num_threads(-1), RESTRIDE_ERROR);
}

}  // namespace
}  // namespace restride::test
