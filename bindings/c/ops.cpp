// The ops of restride.h. Each row gives an op's own parameters, its input, and a Word for each of
// the parameters in the op table. The compiler checks the first against the header.
#include <atomic>
#include <cmath>

#include "call.hpp"

using namespace restride;
using namespace restride::c;

namespace {

// Each function looks for its op once.
const Op& op_in(std::atomic<const Op*>& slot, std::string_view name) {
  if (slot.load(std::memory_order_relaxed) == nullptr) slot = &find_op(name);
  return *slot.load(std::memory_order_relaxed);
}

// Without sizes, `count` is the number of equal parts.
Word parts_unless(const int64_t* sizes, int count) {
  return sizes == nullptr ? Word(int64_t{count}) : Integers{nullptr, 0};
}

}  // namespace

#define ALL(...) __VA_ARGS__

// restride_FUNCTION(PARAMETERS) { return ACTION(the call of OP, LAST); }
#define DEFINE(function, op, parameters, action, last, ...)   \
  extern "C" restride_status restride_##function parameters { \
    static constinit std::atomic<const Op*> slot = nullptr;   \
    return action({op_in(slot, #op), __VA_ARGS__}, ALL last); \
  }

// The three kinds of function, which differ in their last parameters.
#define RUN(function, op, own, ...)                                                          \
  DEFINE(function, op, (ALL own, const DLTensor* out, const restride_options* options), run, \
         (out, options), __VA_ARGS__)
#define PLAN(function, op, own, ...)                                                            \
  DEFINE(plan_##function, op,                                                                   \
         (ALL own, const DLTensor* out, const restride_options* options, restride_plan** plan), \
         make_plan, ({out, "out"}, options, plan), __VA_ARGS__)
#define VIEW(function, op, own, ...) \
  DEFINE(function, op, (ALL own, restride_view * view), make_views, (view), __VA_ARGS__)

// The kinds of op, and the functions that each has.
#define COPYING_AS(function, op, ...) RUN(function, op, __VA_ARGS__) PLAN(function, op, __VA_ARGS__)
#define COPYING(op, ...) COPYING_AS(op, op, __VA_ARGS__)
#define VIEWING(op, ...) VIEW(op, op, __VA_ARGS__) PLAN(op, op, __VA_ARGS__)
#define EITHER(op, ...) COPYING(op, __VA_ARGS__) VIEW(op##_view, op, __VA_ARGS__)
#define SPARSE(op, own, ...)                                             \
  DEFINE(op, op,                                                         \
         (ALL own, const DLTensor* out, const restride_options* options, \
          restride_shape* dense_shape),                                  \
         run, (out, options, dense_shape), __VA_ARGS__)                  \
  PLAN(op, op, own, __VA_ARGS__)
#define SPLITTING(op, own, ...)                                                           \
  DEFINE(op, op, (ALL own, restride_view * views, int count), make_views, (views, count), \
         __VA_ARGS__)                                                                     \
  DEFINE(plan_##op, op,                                                                   \
         (ALL own, const DLTensor* outs, int count, const restride_options* options,      \
          restride_plan** plan),                                                          \
         make_plan, ({outs, count, "outs"}, options, plan), __VA_ARGS__)

// clang-format off
// What several ops have in common.
#define BY_BLOCK (const DLTensor* x, const int64_t* block, int block_count, const char* layout, \
                  const char* order), x, {Integers{block, block_count}, layout, order}
#define BY_SCALE (const DLTensor* x, restride_operand scale, const char* dtype,  \
                  const int64_t* block, int rank, restride_operand zero_point), \
                 x, {scale, dtype, Integers{block, rank}, zero_point}
#define BY_PATTERN(...) \
  (__VA_ARGS__, const char* pattern, const restride_size* sizes, int size_count)
#define BY_AXES (const DLTensor* x, const int64_t* axes, int axis_count), \
                x, {Integers{axes, axis_count}}

COPYING(depth_to_space, BY_BLOCK)
COPYING(space_to_depth, BY_BLOCK)
COPYING(pixel_shuffle, (const DLTensor* x, int64_t factor), x, {factor})
COPYING(pixel_unshuffle, (const DLTensor* x, int64_t factor), x, {factor})
COPYING(channel_shuffle, (const DLTensor* x, int64_t groups, int64_t axis), x, {groups, axis})
COPYING(reorder_channels,
        (const DLTensor* x, const int64_t* block, int block_count, int64_t axis, const char* source,
         const char* target), x, {Integers{block, block_count}, axis, source, target})
COPYING(space_to_batch,
        (const DLTensor* x, const int64_t* block, int block_count, const int64_t* paddings,
         const void* value), x, {Integers{block, block_count}, Pairs{paddings, block_count}, value})
COPYING(batch_to_space,
        (const DLTensor* x, const int64_t* block, int block_count, const int64_t* crops),
        x, {Integers{block, block_count}, Pairs{crops, block_count}})
COPYING(copy, (const DLTensor* x), x, {})
COPYING(pad,
        (const DLTensor* x, const int64_t* margins, int rank, const char* mode, const void* value),
        x, {Pairs{margins, rank}, mode, value})
COPYING_AS(pad_colour, pad,
           (const DLTensor* x, const int64_t* margins, int rank, const double* colour, int channels),
           x, {Pairs{margins, rank}, "constant", Colour{colour, channels}})
COPYING(roll,
        (const DLTensor* x, const int64_t* shift, int shift_count, const int64_t* axes,
         int axis_count), x, {Integers{shift, shift_count}, Integers{axes, axis_count}})
COPYING(concatenate, (const DLTensor* xs, int count, int64_t axis), {xs, count}, {axis})
COPYING(stack, (const DLTensor* xs, int count, int64_t axis), {xs, count}, {axis})
COPYING(take, (const DLTensor* x, const DLTensor* indices, int64_t axis, const void* fill),
        x, {restride_operand{indices, NAN}, axis, fill})
COPYING(quantize, BY_SCALE)
COPYING(dequantize, BY_SCALE)

COPYING(repeat, BY_PATTERN(const DLTensor* x), x, {pattern, AxisSizes{sizes, size_count}})
COPYING_AS(repeat_list, repeat, BY_PATTERN(const DLTensor* xs, int count),
           {xs, count}, {pattern, AxisSizes{sizes, size_count}})
EITHER(rearrange, BY_PATTERN(const DLTensor* x), x, {pattern, AxisSizes{sizes, size_count}})
COPYING_AS(rearrange_list, rearrange, BY_PATTERN(const DLTensor* xs, int count),
           {xs, count}, {pattern, AxisSizes{sizes, size_count}})
EITHER(reshape, (const DLTensor* x, const int64_t* shape, int rank), x, {Integers{shape, rank}})
EITHER(flatten, (const DLTensor* x, int64_t start, int64_t end), x, {start, end})

VIEWING(expand_dims, BY_AXES)
VIEWING(squeeze, BY_AXES)
VIEWING(flip, BY_AXES)
VIEWING(permute, BY_AXES)
VIEWING(slice,
        (const DLTensor* x, int64_t axis, const int64_t* start, const int64_t* stop, int64_t step),
        x, {axis, Integers{start, 1}, Integers{stop, 1}, step})
VIEWING(broadcast_to, (const DLTensor* x, const int64_t* shape, int rank),
        x, {Integers{shape, rank}})
VIEWING(windows,
        (const DLTensor* x, const int64_t* size, int size_count, const int64_t* step,
         int step_count, const int64_t* axes, int axis_count),
        x, {Integers{size, size_count}, Integers{step, step_count}, Integers{axes, axis_count}})
SPLITTING(split, (const DLTensor* x, const int64_t* sizes, int64_t axis),
          x, {Integers{sizes, count}, axis, parts_unless(sizes, count)})
SPLITTING(unstack, (const DLTensor* x, int64_t axis), x, {axis})

SPARSE(sparse_reshape,
       (const DLTensor* indices, const int64_t* shape, int rank, const int64_t* new_shape,
        int new_rank), indices, {Integers{shape, rank}, Integers{new_shape, new_rank}})
SPARSE(sparse_rearrange, BY_PATTERN(const DLTensor* indices, const int64_t* shape, int rank),
       indices, {Integers{shape, rank}, pattern, AxisSizes{sizes, size_count}})
// clang-format on
