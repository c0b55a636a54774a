// A copying op makes its plan and runs it once.
#include "restride/ops.hpp"

#include "plan.hpp"

using namespace restride::c;

restride_status restride_depth_to_space(const DLTensor* x, const int64_t* block, int block_count,
                                        const char* layout, const char* order, const DLTensor* out,
                                        const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned =
      restride_plan_depth_to_space(x, block, block_count, layout, order, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_space_to_depth(const DLTensor* x, const int64_t* block, int block_count,
                                        const char* layout, const char* order, const DLTensor* out,
                                        const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned =
      restride_plan_space_to_depth(x, block, block_count, layout, order, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_pixel_shuffle(const DLTensor* x, int64_t factor, const DLTensor* out,
                                       const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned = restride_plan_pixel_shuffle(x, factor, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_pixel_unshuffle(const DLTensor* x, int64_t factor, const DLTensor* out,
                                         const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned = restride_plan_pixel_unshuffle(x, factor, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_channel_shuffle(const DLTensor* x, int64_t groups, int64_t axis,
                                         const DLTensor* out, const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned =
      restride_plan_channel_shuffle(x, groups, axis, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_reorder_channels(const DLTensor* x, const int64_t* block, int block_count,
                                          int64_t axis, const char* source, const char* target,
                                          const DLTensor* out, const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned = restride_plan_reorder_channels(
      x, block, block_count, axis, source, target, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_space_to_batch(const DLTensor* x, const int64_t* block, int block_count,
                                        const int64_t* paddings, const void* value,
                                        const DLTensor* out, const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned =
      restride_plan_space_to_batch(x, block, block_count, paddings, value, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_batch_to_space(const DLTensor* x, const int64_t* block, int block_count,
                                        const int64_t* crops, const DLTensor* out,
                                        const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned =
      restride_plan_batch_to_space(x, block, block_count, crops, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_copy(const DLTensor* x, const DLTensor* out,
                              const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned = restride_plan_copy(x, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_rearrange(const DLTensor* x, const char* pattern,
                                   const restride_size* sizes, int size_count, const DLTensor* out,
                                   const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned =
      restride_plan_rearrange(x, pattern, sizes, size_count, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_reshape(const DLTensor* x, const int64_t* shape, int rank,
                                 const DLTensor* out, const restride_options* options) {
  // Not through a plan: some gaps in `out` take two passes.
  return guarded([&] {
    const RunSettings settings(options);
    restride::reshape(to_tensor(x, "x"), to_dims(shape, rank, "shape"),
                      {.out = to_tensor(out, "out"),
                       .convert = to_convert(options),
                       .executor = settings.options().executor,
                       .stream = settings.options().stream});
  });
}

restride_status restride_flatten(const DLTensor* x, int64_t start, int64_t end, const DLTensor* out,
                                 const restride_options* options) {
  restride_plan* plan = nullptr;
  const restride_status planned = restride_plan_flatten(x, start, end, out, options, &plan);
  return run_once(planned, plan, x, out, options);
}

restride_status restride_sparse_reshape(const DLTensor* indices, const int64_t* shape, int rank,
                                        const int64_t* new_shape, int new_rank, const DLTensor* out,
                                        const restride_options* options,
                                        restride_shape* dense_shape) {
  restride_plan* plan = nullptr;
  const restride_status planned =
      restride_plan_sparse_reshape(indices, shape, rank, new_shape, new_rank, out, options, &plan);
  return run_once(planned, plan, indices, out, options, dense_shape);
}

restride_status restride_sparse_rearrange(const DLTensor* indices, const int64_t* shape, int rank,
                                          const char* pattern, const restride_size* sizes,
                                          int size_count, const DLTensor* out,
                                          const restride_options* options,
                                          restride_shape* dense_shape) {
  restride_plan* plan = nullptr;
  const restride_status planned = restride_plan_sparse_rearrange(
      indices, shape, rank, pattern, sizes, size_count, out, options, &plan);
  return run_once(planned, plan, indices, out, options, dense_shape);
}
