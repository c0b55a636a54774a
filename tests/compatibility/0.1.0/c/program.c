/* Every function and field of restride.h. It ends with status 1 at its first failed check. */
#include <restride/restride.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == RESTRIDE_OK)
#define REFUSED(call) CHECK((call) == RESTRIDE_ERROR && strlen(restride_last_error()) > 0)

#define LIST(...) ((int64_t[]){__VA_ARGS__})
#define COUNTED(...) LIST(__VA_ARGS__), (int)(sizeof LIST(__VA_ARGS__) / sizeof(int64_t))
#define TENSOR(data, code, bits, ...) tensor(data, code, bits, COUNTED(__VA_ARGS__))
#define IOTA(...) TENSOR(numbers, kDLInt, 64, __VA_ARGS__)
#define OUT(...) TENSOR(results, kDLInt, 64, __VA_ARGS__)
#define RESULTS_ARE(...) take_results(COUNTED(__VA_ARGS__))

/* Runs an op on x into y, and then its plan. Both must leave `expected` in `results`. */
#define BOTH(expected, op, ...)                                             \
  OK(restride_##op(&x, __VA_ARGS__, &y, NULL));                             \
  CHECK(take_results(expected, (int)(sizeof(expected) / sizeof(int64_t)))); \
  OK(restride_plan_##op(&x, __VA_ARGS__, NULL, NULL, &plan));               \
  run_and_destroy(&x, &y);                                                  \
  CHECK(take_results(expected, (int)(sizeof(expected) / sizeof(int64_t))))

static int64_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static int64_t results[16];
static restride_plan* plan;

static void check(int passed, const char* text, int line) {
  if (passed) return;
  fprintf(stderr, "line %d: failed: %s\nlast error: %s\n", line, text, restride_last_error());
  exit(1);
}

static DLTensor tensor(void* data, uint8_t code, uint8_t bits, int64_t* shape, int rank) {
  const DLTensor x = {data, {kDLCPU, 0}, rank, {code, bits, 1}, shape, NULL, 0};
  return x;
}

/* Compares `results` and then spoils them, so that the next call has to write them again. */
static int take_results(const int64_t* expected, int count) {
  const int same = memcmp(results, expected, count * sizeof(int64_t)) == 0;
  memset(results, 0xff, sizeof results);
  return same;
}

static int has_shape(const DLTensor* x, const int64_t* shape, int rank) {
  return x->ndim == rank && memcmp(x->shape, shape, rank * sizeof(int64_t)) == 0;
}

static void run_and_destroy(const DLTensor* x, const DLTensor* y) {
  restride_view output;
  OK(restride_plan_output(plan, &output));
  CHECK(has_shape(&output.tensor, y->shape, y->ndim));
  output.tensor.data = y->data;
  OK(restride_plan_run(plan, x, &output.tensor, NULL));
  restride_plan_destroy(plan);
}

static void depth_and_space(void) {
  const int64_t dcr[] = {0, 4, 1, 5, 8, 12, 9, 13, 2, 6, 3, 7, 10, 14, 11, 15};
  const int64_t dcr_back[] = {0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15};
  const int64_t crd[] = {0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15};
  DLTensor x = IOTA(1, 8, 1, 2), y = OUT(1, 2, 2, 4);
  BOTH(dcr, depth_to_space, COUNTED(2), "NCHW", NULL);
  BOTH(crd, depth_to_space, COUNTED(2, 2), "nchw", "CRD");
  BOTH(crd, pixel_shuffle, 2);
  REFUSED(restride_depth_to_space(&x, COUNTED(3), "NCHW", "DCR", &y, NULL));
  x = IOTA(1, 2, 2, 4), y = OUT(1, 8, 1, 2);
  BOTH(dcr_back, space_to_depth, COUNTED(2), "NCHW", NULL);
  BOTH(crd, space_to_depth, COUNTED(2, 2), "NCHW", "CRD");
  BOTH(crd, pixel_unshuffle, 2);
}

static void channels(void) {
  const int64_t by_two[] = {0, 4, 1, 5, 2, 6, 3, 7};
  const DLTensor x = IOTA(1, 8), y = OUT(1, 8);
  BOTH(by_two, channel_shuffle, 2, -1);
  BOTH(by_two, reorder_channels, COUNTED(2, 2), 1, "CRD", "DCR");
}

static void batch_and_space(void) {
  const int64_t dealt[] = {0, 2, 1, 3}, with_zero[] = {0, 2, 1, 0}, with_nine[] = {9, 1, 0, 2};
  const int64_t cropped[] = {2, 1, 3};
  DLTensor x = IOTA(1, 4), y = OUT(2, 2);
  BOTH(dealt, space_to_batch, COUNTED(2), NULL, NULL);
  x = IOTA(1, 3);
  BOTH(with_zero, space_to_batch, COUNTED(2), LIST(0, 1), NULL);
  BOTH(with_nine, space_to_batch, COUNTED(2), LIST(1, 0), &numbers[9]);
  x = IOTA(2, 2), y = OUT(1, 4);
  BOTH(dealt, batch_to_space, COUNTED(2), NULL);
  y = OUT(1, 3);
  BOTH(cropped, batch_to_space, COUNTED(2), LIST(1, 0));
}

static void reshapes(void) {
  const int64_t same[] = {0, 1, 2, 3, 4, 5}, turned[] = {0, 3, 1, 4, 2, 5};
  const restride_size sizes[] = {{"a", 2}, {.name = "b", .size = 3}};
  DLTensor x = IOTA(6), y = OUT(3, 2);
  BOTH(turned, rearrange, "(a b) -> b a", sizes, 2);
  BOTH(same, reshape, COUNTED(3, -1));
  x = IOTA(2, 3), y = OUT(6);
  BOTH(turned, rearrange, "a b -> (b a)", NULL, 0);
  BOTH(same, flatten, 0, -1);
}

static void strides_and_offsets(void) {
  DLTensor x = IOTA(3), y = OUT(3);
  x.strides = LIST(-2);
  x.byte_offset = 5 * sizeof(int64_t);
  OK(restride_copy(&x, &y, NULL));
  CHECK(RESULTS_ARE(5, 3, 1));

  y.strides = LIST(2);
  x.data = NULL;
  OK(restride_plan_copy(&x, &y, NULL, &plan));
  x.data = numbers;
  OK(restride_plan_run(plan, &x, &y, NULL));
  CHECK(RESULTS_ARE(5, -1, 3, -1, 1));
  REFUSED(restride_plan_run(plan, &y, &x, NULL));
  restride_plan_destroy(plan);
  REFUSED(restride_copy(&y, &y, NULL));
}

static void sparse(void) {
  const DLTensor x = TENSOR(LIST(0, 1, 0, 1, 2, 3), kDLInt, 64, 2, 3), y = OUT(2, 2);
  const char* const pattern = "a b (c d) -> (d a) (b c)";
  const restride_size size = {"d", 2};
  const restride_options unchecked = {.skip_index_check = 1};
  restride_shape dense;
  OK(restride_sparse_reshape(&x, COUNTED(2, 3, 6), COUNTED(9, -1), &y, NULL, &dense));
  CHECK(RESULTS_ARE(1, 2, 8, 1) && dense.rank == 2 && dense.sizes[0] == 9 && dense.sizes[1] == 4);
  OK(restride_sparse_rearrange(&x, COUNTED(2, 3, 6), pattern, &size, 1, &y, &unchecked, &dense));
  CHECK(RESULTS_ARE(0, 3, 3, 7) && dense.sizes[0] == 4 && dense.sizes[1] == 9);
  REFUSED(restride_sparse_reshape(&x, COUNTED(2, 3, 3), COUNTED(9, 2), &y, NULL, NULL));

  OK(restride_plan_sparse_reshape(&x, COUNTED(2, 3, 6), COUNTED(9, -1), NULL, NULL, &plan));
  OK(restride_plan_dense_shape(plan, &dense));
  run_and_destroy(&x, &y);
  CHECK(RESULTS_ARE(1, 2, 8, 1) && dense.sizes[0] == 9);
  OK(restride_plan_sparse_rearrange(&x, COUNTED(2, 3, 6), pattern, &size, 1, &y, NULL, &plan));
  run_and_destroy(&x, &y);
  CHECK(RESULTS_ARE(0, 3, 3, 7));
}

static int64_t first_element(const restride_view* view) {
  return *(const int64_t*)((const char*)view->tensor.data + view->tensor.byte_offset);
}

static void views(void) {
  const DLTensor x = IOTA(2, 3);
  restride_view view;
  const DLTensor* const seen = &view.tensor;
  OK(restride_expand_dims(&x, COUNTED(0, -1), &view));
  CHECK(has_shape(seen, COUNTED(1, 2, 3, 1)) && seen->data == numbers);
  CHECK(seen->shape == view.shape && seen->strides == view.strides);
  OK(restride_squeeze(seen, COUNTED(0), &view));
  CHECK(has_shape(seen, COUNTED(2, 3, 1)));
  OK(restride_squeeze(seen, NULL, 0, &view));
  CHECK(has_shape(seen, COUNTED(2, 3)));
  OK(restride_flip(&x, NULL, 0, &view));
  CHECK(first_element(&view) == 5 && view.strides[0] == -3 && view.strides[1] == -1);
  OK(restride_flip(&x, COUNTED(-1), &view));
  CHECK(first_element(&view) == 2 && view.strides[0] == 3 && view.strides[1] == -1);
  OK(restride_slice(&x, 1, LIST(1), LIST(-1), 1, &view));
  CHECK(has_shape(seen, COUNTED(2, 1)) && first_element(&view) == 1);
  OK(restride_slice(&x, -1, NULL, NULL, -2, &view));
  CHECK(has_shape(seen, COUNTED(2, 2)) && first_element(&view) == 2 && view.strides[1] == -2);
  OK(restride_permute(&x, COUNTED(1, 0), &view));
  CHECK(has_shape(seen, COUNTED(3, 2)) && view.strides[0] == 1 && view.strides[1] == 3);
}

static void views_that_may_fail(void) {
  DLTensor x = IOTA(2, 3);
  const restride_size size = {"b", 3};
  restride_view view;
  OK(restride_rearrange_view(&x, "a (b c) -> (a b) c", &size, 1, &view));
  CHECK(has_shape(&view.tensor, COUNTED(6, 1)) && view.tensor.data == numbers);
  OK(restride_reshape_view(&x, COUNTED(-1, 2), &view));
  CHECK(has_shape(&view.tensor, COUNTED(3, 2)) && view.tensor.data == numbers);
  OK(restride_flatten_view(&x, 0, -1, &view));
  CHECK(has_shape(&view.tensor, COUNTED(6)) && view.tensor.data == numbers);
  REFUSED(restride_rearrange_view(&x, "a b -> b a", NULL, 0, &view));
  x.strides = LIST(1, 2);
  REFUSED(restride_reshape_view(&x, COUNTED(6), &view));
  REFUSED(restride_flatten_view(&x, 0, 1, &view));
}

static void conversion(void) {
  uint8_t pixels[] = {0, 1, 2, 3};
  float planes[4] = {0};
  const float scale[] = {2, 3}, bias = 0.5f;
  const DLTensor x = TENSOR(pixels, kDLUInt, 8, 2, 2), y = TENSOR(planes, kDLFloat, 32, 2, 2);
  const restride_convert scaled = {.dtype = {kDLFloat, 32, 1},
                                   .scale = scale,
                                   .scale_count = 2,
                                   .bias = &bias,
                                   .bias_count = 1,
                                   .axis = 1};
  const restride_convert cast = {{kDLFloat, 32, 1}, NULL, 0, NULL, 0, 99};
  restride_options options = {0};
  options.convert = &scaled;
  OK(restride_rearrange(&x, "a b -> b a", NULL, 0, &y, &options));
  CHECK(planes[0] == 0.5 && planes[1] == 4.5 && planes[2] == 3.5 && planes[3] == 9.5);
  options.convert = &cast;
  OK(restride_plan_copy(&x, NULL, &options, &plan));
  run_and_destroy(&x, &y);
  CHECK(planes[0] == 0 && planes[1] == 1 && planes[2] == 2 && planes[3] == 3);
}

static void run_backwards(void* pool, int count, void (*task)(void* context, int index),
                          void* context) {
  *(int*)pool += count;
  while (count-- > 0) task(context, count);
}

static void threads(void) {
  static int32_t from[1024][1024], to[1024][1024];
  const DLTensor x = TENSOR(from, kDLInt, 32, 1024, 1024), y = TENSOR(to, kDLInt, 32, 1024, 1024);
  int tasks = 0, count = 0;
  const restride_executor executor = {.pool = &tasks, .concurrency = 4, .run = run_backwards};
  const restride_options options = {.executor = &executor, .stream = NULL, .reserved = {NULL}};
  from[3][1000] = 7;
  OK(restride_rearrange(&x, "a b -> b a", NULL, 0, &y, &options));
  CHECK(tasks > 1 && to[1000][3] == 7);
  tasks = 0;
  OK(restride_plan_rearrange(&x, "a b -> b a", NULL, 0, NULL, NULL, &plan));
  OK(restride_plan_run(plan, &x, &y, &options));
  restride_plan_destroy(plan);
  CHECK(tasks > 1);

  OK(restride_set_num_threads(3));
  OK(restride_num_threads(&count));
  CHECK(count == 3);
  REFUSED(restride_set_num_threads(-1));
}

static void texts_and_failures(void) {
  const DLTensor x = IOTA(2, 3);
  const char* text = NULL;
  restride_plan* made;
  OK(restride_plan_copy(&x, NULL, NULL, &made));
  OK(restride_plan_explain(made, &text));
  CHECK(strlen(text) > 0 && strchr(restride_version(), '.') != NULL);
  plan = made;
  REFUSED(restride_plan_reshape(&x, COUNTED(4), NULL, NULL, &plan));
  CHECK(plan == NULL);
  restride_plan_destroy(plan);
  restride_plan_destroy(made);
  REFUSED(restride_copy(NULL, &x, NULL));
}

/* Programs that are already compiled, and bindings from other languages, rely on these layouts. */
struct view {
  DLTensor tensor;
  int64_t shape[32], strides[32];
};
struct shape {
  int rank;
  int64_t sizes[32];
};
struct size {
  const char* name;
  int64_t size;
};
struct convert {
  DLDataType dtype;
  const float* scale;
  int64_t scale_count;
  const float* bias;
  int64_t bias_count, axis;
};
struct executor {
  void* pool;
  int concurrency;
  void (*run)(void);
};
struct options {
  const void *convert, *executor, *stream;
  int skip_index_check;
  void* reserved[4];
};

#define SAME_SIZE(name) (sizeof(struct restride_##name) == sizeof(struct name))
#define SAME_PLACE(name, field) (offsetof(restride_##name, field) == offsetof(struct name, field))

static void binary_layout(void) {
  const restride_status statuses[] = {RESTRIDE_OK, RESTRIDE_ERROR, RESTRIDE_OUT_OF_MEMORY,
                                      RESTRIDE_INTERNAL_ERROR};
  for (int i = 0; i < 4; ++i) CHECK((int)statuses[i] == i);
  CHECK(sizeof(((restride_shape*)NULL)->sizes) == RESTRIDE_MAX_RANK * sizeof(int64_t));
  CHECK(SAME_SIZE(view) && SAME_PLACE(view, shape) && SAME_PLACE(view, strides));
  CHECK(SAME_SIZE(shape) && SAME_PLACE(shape, sizes));
  CHECK(SAME_SIZE(size) && SAME_PLACE(size, size));
  CHECK(SAME_SIZE(convert) && SAME_PLACE(convert, scale) && SAME_PLACE(convert, scale_count));
  CHECK(SAME_PLACE(convert, bias) && SAME_PLACE(convert, bias_count) && SAME_PLACE(convert, axis));
  CHECK(SAME_SIZE(executor) && SAME_PLACE(executor, concurrency) && SAME_PLACE(executor, run));
  CHECK(SAME_SIZE(options) && SAME_PLACE(options, convert) && SAME_PLACE(options, executor));
  CHECK(SAME_PLACE(options, stream) && SAME_PLACE(options, skip_index_check));
}

int main(void) {
  depth_and_space();
  channels();
  batch_and_space();
  reshapes();
  strides_and_offsets();
  sparse();
  views();
  views_that_may_fail();
  conversion();
  threads();
  texts_and_failures();
  binary_layout();
  return 0;
}
