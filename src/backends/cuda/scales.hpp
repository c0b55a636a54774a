// Scales and biases travel as a kernel's arguments. So a conversion needs no memory on the GPU and
// no transfer, and a CUDA graph that captured it owns all that it refers to.
#pragma once

#include "restride/device.hpp"

namespace restride::cuda {

// Arguments are limited to 32 KiB, and large ones slow a launch, so there are two sizes of table.
inline constexpr int kFewScales = 64;
inline constexpr int kMaxScales = 3584;
// The same for a conversion that no row of the table is offered.
inline constexpr int kAnyScales = 256;

bool has_too_many_scales(const CopyPlan& plan);

// Parts of a conversion that each reach over at most so many scales.
std::vector<CopyPlan> split_by_scales(const CopyPlan& plan, int64_t most);

// Cuts such a plan into parts with few enough, and prepares each. Empty if `prepare` refuses one.
CopyFunction prepare_in_parts(const CopyPlan& plan, const Device& gpu,
                              CopyFunction (*prepare)(const CopyPlan&, const Device&));

// Runs these parts of a copy one after the other. Their offsets count from the whole's start.
CopyFunction prepare_each(std::vector<CopyPlan> parts, const Device& gpu,
                          CopyFunction (*prepare)(const CopyPlan&, const Device&));

}  // namespace restride::cuda
