// The stages of a SparseMove, for the interfaces that have whole sparse tensors.
#pragma once

#include <span>

#include "plan/index_stages.hpp"
#include "restride/plan.hpp"

namespace restride {

// The plan for an N x rank matrix of indices. `op` names it in messages, and must outlive it.
Plan plan_regrouping(std::string_view op, const Regrouping& regrouping, const TensorSpec& indices,
                     const PlanOptions& options = {});

// Reads the indices from one tensor on the host for each axis. The result has a row for each new
// axis. Its `index_type` must hold the longest.
Tensor regroup_columns(const Regrouping& regrouping, std::span<const Tensor> columns,
                       int64_t entry_count, DType index_type);

// The numbers of the entries that stay, as int64, given their indices on the selection's axis.
Tensor select_entries(const IndexSelection& selection, const Tensor& column);

}  // namespace restride
