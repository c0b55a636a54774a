// The kernels, as plain C++.
#include "backends/cuda/kernels.cu"
