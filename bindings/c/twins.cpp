// Each op's twin, which makes a plan.
#include "plan.hpp"
#include "restride/ops.hpp"
#include "restride/sparse.hpp"

namespace rs = restride;
using namespace restride::c;

restride_status restride_plan_depth_to_space(const DLTensor* x, const int64_t* block,
                                             int block_count, const char* layout, const char* order,
                                             const DLTensor* out, const restride_options* options,
                                             restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::depth_to_space(spec, to_dims(block, block_count, "block"), to_layout(layout),
                                    to_order(order), with);
  });
}

restride_status restride_plan_space_to_depth(const DLTensor* x, const int64_t* block,
                                             int block_count, const char* layout, const char* order,
                                             const DLTensor* out, const restride_options* options,
                                             restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::space_to_depth(spec, to_dims(block, block_count, "block"), to_layout(layout),
                                    to_order(order), with);
  });
}

restride_status restride_plan_pixel_shuffle(const DLTensor* x, int64_t factor, const DLTensor* out,
                                            const restride_options* options, restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::pixel_shuffle(spec, factor, with);
  });
}

restride_status restride_plan_pixel_unshuffle(const DLTensor* x, int64_t factor,
                                              const DLTensor* out, const restride_options* options,
                                              restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::pixel_unshuffle(spec, factor, with);
  });
}

restride_status restride_plan_channel_shuffle(const DLTensor* x, int64_t groups, int64_t axis,
                                              const DLTensor* out, const restride_options* options,
                                              restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::channel_shuffle(spec, groups, axis, with);
  });
}

restride_status restride_plan_reorder_channels(const DLTensor* x, const int64_t* block,
                                               int block_count, int64_t axis, const char* source,
                                               const char* target, const DLTensor* out,
                                               const restride_options* options,
                                               restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::reorder_channels(spec, to_dims(block, block_count, "block"), axis,
                                      rs::parse_order(to_text(source, "source")),
                                      rs::parse_order(to_text(target, "target")), with);
  });
}

restride_status restride_plan_space_to_batch(const DLTensor* x, const int64_t* block,
                                             int block_count, const int64_t* paddings,
                                             const void* value, const DLTensor* out,
                                             const restride_options* options,
                                             restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::space_to_batch(spec, to_dims(block, block_count, "block"),
                                    to_margins(paddings, block_count), to_scalar(value, x, options),
                                    with);
  });
}

restride_status restride_plan_batch_to_space(const DLTensor* x, const int64_t* block,
                                             int block_count, const int64_t* crops,
                                             const DLTensor* out, const restride_options* options,
                                             restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::batch_to_space(spec, to_dims(block, block_count, "block"),
                                    to_margins(crops, block_count), with);
  });
}

restride_status restride_plan_copy(const DLTensor* x, const DLTensor* out,
                                   const restride_options* options, restride_plan** plan) {
  return create(x, out, options, plan,
                [&](const auto& spec, const auto& with) { return rs::plan::copy(spec, with); });
}

restride_status restride_plan_rearrange(const DLTensor* x, const char* pattern,
                                        const restride_size* sizes, int size_count,
                                        const DLTensor* out, const restride_options* options,
                                        restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::rearrange(spec, to_text(pattern, "pattern"), to_sizes(sizes, size_count),
                               with);
  });
}

restride_status restride_plan_reshape(const DLTensor* x, const int64_t* shape, int rank,
                                      const DLTensor* out, const restride_options* options,
                                      restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::reshape(spec, to_dims(shape, rank, "shape"), with);
  });
}

restride_status restride_plan_flatten(const DLTensor* x, int64_t start, int64_t end,
                                      const DLTensor* out, const restride_options* options,
                                      restride_plan** plan) {
  return create(x, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::flatten(spec, start, end, with);
  });
}

restride_status restride_plan_sparse_reshape(const DLTensor* indices, const int64_t* shape,
                                             int rank, const int64_t* new_shape, int new_rank,
                                             const DLTensor* out, const restride_options* options,
                                             restride_plan** plan) {
  return create(indices, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::sparse_reshape(spec, to_dims(shape, rank, "shape"),
                                    to_dims(new_shape, new_rank, "new_shape"), with);
  });
}

restride_status restride_plan_sparse_rearrange(const DLTensor* indices, const int64_t* shape,
                                               int rank, const char* pattern,
                                               const restride_size* sizes, int size_count,
                                               const DLTensor* out, const restride_options* options,
                                               restride_plan** plan) {
  return create(indices, out, options, plan, [&](const auto& spec, const auto& with) {
    return rs::plan::sparse_rearrange(spec, to_dims(shape, rank, "shape"),
                                      to_text(pattern, "pattern"), to_sizes(sizes, size_count),
                                      with);
  });
}
