/* The C99 interface of restride, over DLPack's DLTensor. Link with the library restride_c.
 *
 * - Every function that can fail returns a status; restride_last_error() then says why.
 * - restride never allocates or keeps a tensor. To learn the shape of an op's output, make the
 *   op's plan, which reads no data, and ask restride_plan_output.
 * - A list is a pointer and a count. `layout` and `order` are names such as "NCHW" and "DCR".
 * - `options` may be NULL. Every function may be called from many threads at once.
 */
#ifndef RESTRIDE_RESTRIDE_H_
#define RESTRIDE_RESTRIDE_H_

/* NOLINTBEGIN(modernize-*): this is C. */

#include <stdint.h>

/* The caller's own DLPack comes first. An installed restride carries a spare. */
#if defined(__has_include)
#if !__has_include(<dlpack/dlpack.h>)
#include "restride/third_party/dlpack/dlpack.h"
#endif
#endif
#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

#if !defined(_WIN32)
#define RESTRIDE_C_API __attribute__((visibility("default")))
#elif defined(RESTRIDE_C_STATIC)
#define RESTRIDE_C_API
#elif defined(RESTRIDE_C_BUILDING)
#define RESTRIDE_C_API __declspec(dllexport)
#else
#define RESTRIDE_C_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define RESTRIDE_MAX_RANK 32

typedef enum restride_status {
  RESTRIDE_OK = 0,
  RESTRIDE_ERROR = 1, /* Bad input, or a device's failure. */
  RESTRIDE_OUT_OF_MEMORY = 2,
  RESTRIDE_INTERNAL_ERROR = 3
} restride_status;

/* A DLTensor with room for its shape and strides. `tensor` points into the struct itself, so a
 * copy of the struct is good only as long as the original is. */
typedef struct restride_view {
  DLTensor tensor;
  int64_t shape[RESTRIDE_MAX_RANK];
  int64_t strides[RESTRIDE_MAX_RANK];
} restride_view;

typedef struct restride_shape {
  int rank;
  int64_t sizes[RESTRIDE_MAX_RANK];
} restride_shape;

/* The size of one of a pattern's axes. */
typedef struct restride_size {
  const char* name;
  int64_t size;
} restride_size;

/* A scale or a zero point: a tensor, or else, where that is NULL, one number. */
typedef struct restride_operand {
  const DLTensor* tensor;
  double number;
} restride_operand;

/* Turns each element into x * scale + bias as `dtype`. Scale and bias each have no
 * number (skipped), one, or one per index of the input's `axis`, which is read only then. */
typedef struct restride_convert {
  DLDataType dtype;
  const float* scale;
  int64_t scale_count;
  const float* bias;
  int64_t bias_count;
  int64_t axis;
} restride_convert;

/* The caller's threads. `run` calls task(context, 0) ... task(context, count - 1), each once, in
 * any order on any threads, and returns when all have. */
typedef struct restride_executor {
  void* pool;
  int concurrency;
  void (*run)(void* pool, int count, void (*task)(void* context, int index), void* context);
} restride_executor;

/* All zeros are the defaults. `convert` is read when planning, the others when running. */
typedef struct restride_options {
  const restride_convert* convert;
  const restride_executor* executor; /* In place of the built-in pool. */
  void* stream;                      /* A GPU's, such as a cudaStream_t. */
  int skip_index_check;              /* Lets a GPU skip the range check of indices. */
  void* reserved[4];                 /* Must be NULL. */
} restride_options;

typedef struct restride_plan restride_plan;

/* The message of this thread's latest failure. It is good until the thread's next failure. */
RESTRIDE_C_API const char* restride_last_error(void);
RESTRIDE_C_API const char* restride_version(void);
RESTRIDE_C_API restride_status restride_set_num_threads(int count);
RESTRIDE_C_API restride_status restride_num_threads(int* count);

/* Writes the `count` scales and biases with which a conversion gives (x - mean) / deviation. */
RESTRIDE_C_API restride_status restride_normalize(const double* mean, const double* deviation,
                                                  int64_t count, float* scale, float* bias);

/* Copying ops. They fill `out`, which may be strided but may overlap neither itself nor `x`. Recent
 * calls keep their plans, so one that is repeated neither plans nor allocates. */

/* `block` has one number, or one per spatial axis. A NULL `order` is "DCR". */
RESTRIDE_C_API restride_status restride_depth_to_space(const DLTensor* x, const int64_t* block,
                                                       int block_count, const char* layout,
                                                       const char* order, const DLTensor* out,
                                                       const restride_options* options);
RESTRIDE_C_API restride_status restride_space_to_depth(const DLTensor* x, const int64_t* block,
                                                       int block_count, const char* layout,
                                                       const char* order, const DLTensor* out,
                                                       const restride_options* options);
RESTRIDE_C_API restride_status restride_pixel_shuffle(const DLTensor* x, int64_t factor,
                                                      const DLTensor* out,
                                                      const restride_options* options);
RESTRIDE_C_API restride_status restride_pixel_unshuffle(const DLTensor* x, int64_t factor,
                                                        const DLTensor* out,
                                                        const restride_options* options);
RESTRIDE_C_API restride_status restride_channel_shuffle(const DLTensor* x, int64_t groups,
                                                        int64_t axis, const DLTensor* out,
                                                        const restride_options* options);
RESTRIDE_C_API restride_status restride_reorder_channels(const DLTensor* x, const int64_t* block,
                                                         int block_count, int64_t axis,
                                                         const char* source, const char* target,
                                                         const DLTensor* out,
                                                         const restride_options* options);
/* `paddings` and `crops` are NULL, or hold before and after for each number in `block`.
 * `value` is NULL for zero, or points at one element of the output's dtype in host memory. */
RESTRIDE_C_API restride_status restride_space_to_batch(const DLTensor* x, const int64_t* block,
                                                       int block_count, const int64_t* paddings,
                                                       const void* value, const DLTensor* out,
                                                       const restride_options* options);
RESTRIDE_C_API restride_status restride_batch_to_space(const DLTensor* x, const int64_t* block,
                                                       int block_count, const int64_t* crops,
                                                       const DLTensor* out,
                                                       const restride_options* options);
RESTRIDE_C_API restride_status restride_copy(const DLTensor* x, const DLTensor* out,
                                             const restride_options* options);
RESTRIDE_C_API restride_status restride_rearrange(const DLTensor* x, const char* pattern,
                                                  const restride_size* sizes, int size_count,
                                                  const DLTensor* out,
                                                  const restride_options* options);
RESTRIDE_C_API restride_status restride_reshape(const DLTensor* x, const int64_t* shape, int rank,
                                                const DLTensor* out,
                                                const restride_options* options);
RESTRIDE_C_API restride_status restride_flatten(const DLTensor* x, int64_t start, int64_t end,
                                                const DLTensor* out,
                                                const restride_options* options);
/* A rearrange whose right side may have new axes, by name or by number. */
RESTRIDE_C_API restride_status restride_repeat(const DLTensor* x, const char* pattern,
                                               const restride_size* sizes, int size_count,
                                               const DLTensor* out,
                                               const restride_options* options);
/* `margins` holds before and after for each axis, so `2 * rank` numbers. `mode` is "constant" (or
 * NULL), "edge", "reflect", "symmetric" or "wrap". `value` is as for restride_space_to_batch. */
RESTRIDE_C_API restride_status restride_pad(const DLTensor* x, const int64_t* margins, int rank,
                                            const char* mode, const void* value,
                                            const DLTensor* out, const restride_options* options);
/* Pads with a number for each index of the last axis, which takes no margin. */
RESTRIDE_C_API restride_status restride_pad_colour(const DLTensor* x, const int64_t* margins,
                                                   int rank, const double* colour, int channels,
                                                   const DLTensor* out,
                                                   const restride_options* options);
/* With NULL `axes` it rolls the flattened tensor. */
RESTRIDE_C_API restride_status restride_roll(const DLTensor* x, const int64_t* shift,
                                             int shift_count, const int64_t* axes, int axis_count,
                                             const DLTensor* out, const restride_options* options);
/* These take an array of `count` tensors of one dtype and device. The last two first stack them on
 * a new axis 0. The axis of a conversion is one of the joined or stacked tensor. */
RESTRIDE_C_API restride_status restride_concatenate(const DLTensor* xs, int count, int64_t axis,
                                                    const DLTensor* out,
                                                    const restride_options* options);
RESTRIDE_C_API restride_status restride_stack(const DLTensor* xs, int count, int64_t axis,
                                              const DLTensor* out, const restride_options* options);
RESTRIDE_C_API restride_status restride_rearrange_list(const DLTensor* xs, int count,
                                                       const char* pattern,
                                                       const restride_size* sizes, int size_count,
                                                       const DLTensor* out,
                                                       const restride_options* options);
RESTRIDE_C_API restride_status restride_repeat_list(const DLTensor* xs, int count,
                                                    const char* pattern, const restride_size* sizes,
                                                    int size_count, const DLTensor* out,
                                                    const restride_options* options);
/* NumPy's take. `indices` are integers, on the host or on x's device. Unless `fill` is NULL, every
 * index outside 0 to n - 1 gives that element, which is like a padding `value`. */
RESTRIDE_C_API restride_status restride_take(const DLTensor* x, const DLTensor* indices,
                                             int64_t axis, const void* fill, const DLTensor* out,
                                             const restride_options* options);
/* ONNX's QuantizeLinear and DequantizeLinear, to a `dtype` such as "int8". `block` has a size for
 * each axis. If it is NULL, each size of a tensor of scales or zero points is x's or 1. */
RESTRIDE_C_API restride_status restride_quantize(const DLTensor* x, restride_operand scale,
                                                 const char* dtype, const int64_t* block, int rank,
                                                 restride_operand zero_point, const DLTensor* out,
                                                 const restride_options* options);
RESTRIDE_C_API restride_status restride_dequantize(const DLTensor* x, restride_operand scale,
                                                   const char* dtype, const int64_t* block,
                                                   int rank, restride_operand zero_point,
                                                   const DLTensor* out,
                                                   const restride_options* options);
/* Sparse ops rewrite an N x rank matrix of indices. `dense_shape`, unless NULL, receives the shape
 * that the new indices refer to. */
RESTRIDE_C_API restride_status restride_sparse_reshape(
    const DLTensor* indices, const int64_t* shape, int rank, const int64_t* new_shape, int new_rank,
    const DLTensor* out, const restride_options* options, restride_shape* dense_shape);
RESTRIDE_C_API restride_status restride_sparse_rearrange(
    const DLTensor* indices, const int64_t* shape, int rank, const char* pattern,
    const restride_size* sizes, int size_count, const DLTensor* out,
    const restride_options* options, restride_shape* dense_shape);

/* Each op's twin, which makes a plan. It reads no tensor's data, so that may be NULL. `out` may
 * itself be NULL, for a C-contiguous output. A plan for the CPU then chooses its kernels only when
 * it is first run or explained, so that one which is only joined costs little. After a failure,
 * *plan is NULL. */

RESTRIDE_C_API restride_status restride_plan_depth_to_space(const DLTensor* x, const int64_t* block,
                                                            int block_count, const char* layout,
                                                            const char* order, const DLTensor* out,
                                                            const restride_options* options,
                                                            restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_space_to_depth(const DLTensor* x, const int64_t* block,
                                                            int block_count, const char* layout,
                                                            const char* order, const DLTensor* out,
                                                            const restride_options* options,
                                                            restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_pixel_shuffle(const DLTensor* x, int64_t factor,
                                                           const DLTensor* out,
                                                           const restride_options* options,
                                                           restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_pixel_unshuffle(const DLTensor* x, int64_t factor,
                                                             const DLTensor* out,
                                                             const restride_options* options,
                                                             restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_channel_shuffle(const DLTensor* x, int64_t groups,
                                                             int64_t axis, const DLTensor* out,
                                                             const restride_options* options,
                                                             restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_reorder_channels(
    const DLTensor* x, const int64_t* block, int block_count, int64_t axis, const char* source,
    const char* target, const DLTensor* out, const restride_options* options, restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_space_to_batch(
    const DLTensor* x, const int64_t* block, int block_count, const int64_t* paddings,
    const void* value, const DLTensor* out, const restride_options* options, restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_batch_to_space(const DLTensor* x, const int64_t* block,
                                                            int block_count, const int64_t* crops,
                                                            const DLTensor* out,
                                                            const restride_options* options,
                                                            restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_copy(const DLTensor* x, const DLTensor* out,
                                                  const restride_options* options,
                                                  restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_rearrange(const DLTensor* x, const char* pattern,
                                                       const restride_size* sizes, int size_count,
                                                       const DLTensor* out,
                                                       const restride_options* options,
                                                       restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_reshape(const DLTensor* x, const int64_t* shape,
                                                     int rank, const DLTensor* out,
                                                     const restride_options* options,
                                                     restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_flatten(const DLTensor* x, int64_t start, int64_t end,
                                                     const DLTensor* out,
                                                     const restride_options* options,
                                                     restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_repeat(const DLTensor* x, const char* pattern,
                                                    const restride_size* sizes, int size_count,
                                                    const DLTensor* out,
                                                    const restride_options* options,
                                                    restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_pad(const DLTensor* x, const int64_t* margins,
                                                 int rank, const char* mode, const void* value,
                                                 const DLTensor* out,
                                                 const restride_options* options,
                                                 restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_pad_colour(const DLTensor* x, const int64_t* margins,
                                                        int rank, const double* colour,
                                                        int channels, const DLTensor* out,
                                                        const restride_options* options,
                                                        restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_roll(const DLTensor* x, const int64_t* shift,
                                                  int shift_count, const int64_t* axes,
                                                  int axis_count, const DLTensor* out,
                                                  const restride_options* options,
                                                  restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_concatenate(const DLTensor* xs, int count,
                                                         int64_t axis, const DLTensor* out,
                                                         const restride_options* options,
                                                         restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_stack(const DLTensor* xs, int count, int64_t axis,
                                                   const DLTensor* out,
                                                   const restride_options* options,
                                                   restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_rearrange_list(
    const DLTensor* xs, int count, const char* pattern, const restride_size* sizes, int size_count,
    const DLTensor* out, const restride_options* options, restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_repeat_list(
    const DLTensor* xs, int count, const char* pattern, const restride_size* sizes, int size_count,
    const DLTensor* out, const restride_options* options, restride_plan** plan);
/* The inputs of these three are x and then their other tensors, whose values may change with each
 * restride_plan_run_list. */
RESTRIDE_C_API restride_status restride_plan_take(const DLTensor* x, const DLTensor* indices,
                                                  int64_t axis, const void* fill,
                                                  const DLTensor* out,
                                                  const restride_options* options,
                                                  restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_quantize(const DLTensor* x, restride_operand scale,
                                                      const char* dtype, const int64_t* block,
                                                      int rank, restride_operand zero_point,
                                                      const DLTensor* out,
                                                      const restride_options* options,
                                                      restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_dequantize(const DLTensor* x, restride_operand scale,
                                                        const char* dtype, const int64_t* block,
                                                        int rank, restride_operand zero_point,
                                                        const DLTensor* out,
                                                        const restride_options* options,
                                                        restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_sparse_reshape(
    const DLTensor* indices, const int64_t* shape, int rank, const int64_t* new_shape, int new_rank,
    const DLTensor* out, const restride_options* options, restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_sparse_rearrange(
    const DLTensor* indices, const int64_t* shape, int rank, const char* pattern,
    const restride_size* sizes, int size_count, const DLTensor* out,
    const restride_options* options, restride_plan** plan);
/* The plan of a view op copies what the view shows. Joined to another plan, it costs nothing. */
RESTRIDE_C_API restride_status restride_plan_expand_dims(const DLTensor* x, const int64_t* axes,
                                                         int axis_count, const DLTensor* out,
                                                         const restride_options* options,
                                                         restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_squeeze(const DLTensor* x, const int64_t* axes,
                                                     int axis_count, const DLTensor* out,
                                                     const restride_options* options,
                                                     restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_flip(const DLTensor* x, const int64_t* axes,
                                                  int axis_count, const DLTensor* out,
                                                  const restride_options* options,
                                                  restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_permute(const DLTensor* x, const int64_t* axes,
                                                     int axis_count, const DLTensor* out,
                                                     const restride_options* options,
                                                     restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_slice(const DLTensor* x, int64_t axis,
                                                   const int64_t* start, const int64_t* stop,
                                                   int64_t step, const DLTensor* out,
                                                   const restride_options* options,
                                                   restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_broadcast_to(const DLTensor* x, const int64_t* shape,
                                                          int rank, const DLTensor* out,
                                                          const restride_options* options,
                                                          restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_windows(const DLTensor* x, const int64_t* size,
                                                     int size_count, const int64_t* step,
                                                     int step_count, const int64_t* axes,
                                                     int axis_count, const DLTensor* out,
                                                     const restride_options* options,
                                                     restride_plan** plan);
/* These have `count` outputs, which `outs` describes unless it is NULL. They cannot be joined. */
RESTRIDE_C_API restride_status restride_plan_split(const DLTensor* x, const int64_t* sizes,
                                                   int64_t axis, const DLTensor* outs, int count,
                                                   const restride_options* options,
                                                   restride_plan** plan);
RESTRIDE_C_API restride_status restride_plan_unstack(const DLTensor* x, int64_t axis,
                                                     const DLTensor* outs, int count,
                                                     const restride_options* options,
                                                     restride_plan** plan);

/* One plan that does what `firsts` do and then `last`, in one pass over memory where it can.
 * `firsts` has a plan for each input of `last`, whose output has that input's dtype and shape, or
 * NULL to leave that input as it is. The new plan's inputs are those of `firsts`, in order.
 * A conversion in `options` applies to the result. The old plans may be destroyed afterwards. */
RESTRIDE_C_API restride_status restride_plan_join(restride_plan* const* firsts, int count,
                                                  const restride_plan* last, const DLTensor* out,
                                                  const restride_options* options,
                                                  restride_plan** plan);

/* Describes the plan's output: its dtype, device, shape and strides. The caller sets `data`. */
RESTRIDE_C_API restride_status restride_plan_output(const restride_plan* plan,
                                                    restride_view* output);
/* The same for one of several outputs. */
RESTRIDE_C_API restride_status restride_plan_output_at(const restride_plan* plan, int index,
                                                       restride_view* output);
/* For a sparse op, the shape that the new indices refer to. Otherwise the output's shape. */
RESTRIDE_C_API restride_status restride_plan_dense_shape(const restride_plan* plan,
                                                         restride_shape* dense_shape);
/* The passes, their kernels and the reasons, as text for people. It is good while the plan is. */
RESTRIDE_C_API restride_status restride_plan_explain(const restride_plan* plan, const char** text);
/* Runs on tensors like those that the plan was made for. */
RESTRIDE_C_API restride_status restride_plan_run(const restride_plan* plan, const DLTensor* x,
                                                 const DLTensor* out,
                                                 const restride_options* options);
/* The same for a plan with any number of inputs. */
RESTRIDE_C_API restride_status restride_plan_run_list(const restride_plan* plan, const DLTensor* xs,
                                                      int count, const DLTensor* out,
                                                      const restride_options* options);
/* The same for the plan of a split or an unstack. */
RESTRIDE_C_API restride_status restride_plan_run_parts(const restride_plan* plan, const DLTensor* x,
                                                       const DLTensor* outs, int count,
                                                       const restride_options* options);
/* Times a few schedules on these tensors, in at most 30 runs, and makes a new plan of the fastest.
 * Its results are the same. */
RESTRIDE_C_API restride_status restride_plan_tune(const restride_plan* plan, const DLTensor* xs,
                                                  int count, const DLTensor* outs, int out_count,
                                                  const restride_options* options,
                                                  restride_plan** tuned);
/* NULL is ignored. */
RESTRIDE_C_API void restride_plan_destroy(restride_plan* plan);

/* View ops. They describe the same memory in `view`, which may be the one that holds `x`. */

RESTRIDE_C_API restride_status restride_expand_dims(const DLTensor* x, const int64_t* axes,
                                                    int axis_count, restride_view* view);
/* For these two, NULL `axes` means every axis that can be squeezed or flipped. */
RESTRIDE_C_API restride_status restride_squeeze(const DLTensor* x, const int64_t* axes,
                                                int axis_count, restride_view* view);
RESTRIDE_C_API restride_status restride_flip(const DLTensor* x, const int64_t* axes, int axis_count,
                                             restride_view* view);
RESTRIDE_C_API restride_status restride_permute(const DLTensor* x, const int64_t* axes,
                                                int axis_count, restride_view* view);
/* Python's start:stop:step on one axis. A NULL `start` or `stop` is one that is left out. */
RESTRIDE_C_API restride_status restride_slice(const DLTensor* x, int64_t axis, const int64_t* start,
                                              const int64_t* stop, int64_t step,
                                              restride_view* view);
/* In these two views an element may stand in many places. Such a view is refused as `out`. */
RESTRIDE_C_API restride_status restride_broadcast_to(const DLTensor* x, const int64_t* shape,
                                                     int rank, restride_view* view);
/* `size` and `step` have one number, or one for each of `axes`. A NULL `step` is 1. NULL `axes` are
 * the last ones, one for each size. The windows' own axes follow all others. */
RESTRIDE_C_API restride_status restride_windows(const DLTensor* x, const int64_t* size,
                                                int size_count, const int64_t* step, int step_count,
                                                const int64_t* axes, int axis_count,
                                                restride_view* view);
/* `count` consecutive parts of these sizes, of which one may be -1. With NULL `sizes` they are
 * equal. */
RESTRIDE_C_API restride_status restride_split(const DLTensor* x, const int64_t* sizes, int64_t axis,
                                              restride_view* views, int count);
/* A view for each index of the axis, without that axis. `count` is its size. */
RESTRIDE_C_API restride_status restride_unstack(const DLTensor* x, int64_t axis,
                                                restride_view* views, int count);
/* These three fail if data would have to move. */
RESTRIDE_C_API restride_status restride_rearrange_view(const DLTensor* x, const char* pattern,
                                                       const restride_size* sizes, int size_count,
                                                       restride_view* view);
RESTRIDE_C_API restride_status restride_reshape_view(const DLTensor* x, const int64_t* shape,
                                                     int rank, restride_view* view);
RESTRIDE_C_API restride_status restride_flatten_view(const DLTensor* x, int64_t start, int64_t end,
                                                     restride_view* view);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */

#endif /* RESTRIDE_RESTRIDE_H_ */
