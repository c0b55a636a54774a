// For kernels that know neither the table of indices nor scales that are tensors. Once a run has
// given those, the boxes become ordinary copies: one for each run of evenly spaced indices.
#pragma once

#include "runtime/prepared_pass.hpp"

namespace restride {

bool needs_resolving(const Pass& pass);

// Adds the copies that a box stands for with this table.
void resolve_lookup(const BoxCopy& box, std::span<const int64_t> table,
                    std::vector<BoxCopy>& copies);

// Makes the scales and biases that a box takes from tensors its constants.
using ReadSource = std::function<void(int source, int64_t offset, std::span<std::byte> bytes)>;
void resolve_operands(BoxCopy& box, const ReadSource& read);

// Each run then waits for the scales to be downloaded, and chooses its kernels anew.
std::unique_ptr<PreparedPass> resolved_at_each_run(Pass pass, const Device& device,
                                                   std::string_view kernel);

}  // namespace restride
