// What the function of every op in restride.h calls. cmake/CBinding.cmake writes those one-line
// bodies from the header, so no op has code of its own here.
#pragma once

#include <string_view>

#include "arguments.hpp"

namespace restride::c {

// Runs the op into `out`.
restride_status forward(std::string_view op_name, Words words, const DLTensor* out,
                        const restride_options* options, restride_shape* dense_shape = nullptr);

// Makes its plan.
restride_status forward(std::string_view op_name, Words words, const DLTensor* out,
                        const restride_options* options, restride_plan** plan);

// Describes its result as a view.
restride_status forward(std::string_view op_name, Words words, restride_view* view);

}  // namespace restride::c
