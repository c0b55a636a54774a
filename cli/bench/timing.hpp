#pragma once

#include <functional>

#include "restride/tensor.hpp"

namespace restride::cli {

// The median time of one call of `work`, after a call that warms up, from samples that together
// take about `budget_seconds`. `wait` returns once a device has done the work given to it.
double median_seconds(double budget_seconds, const std::function<void()>& work,
                      const std::function<void()>& wait = {});

// A `wait` for the work that writes this tensor. Empty on the host, whose work ends with its call.
std::function<void()> wait_for(const Tensor& out);

}  // namespace restride::cli
