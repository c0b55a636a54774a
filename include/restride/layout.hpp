#pragma once

#include <string_view>

#include "restride/export.hpp"

namespace restride {

/// Names every axis of a tensor: batch, channels, and depth, height and width.
enum class Layout { NCHW, NHWC, NCW, NWC, NCDHW, NDHWC, CHW, HWC, CW, WC, CDHW, DHWC };

/// How a block lies in the channel axis.
enum class Order {
  DCR,  ///< (p q c): TensorFlow, and ONNX's default.
  CRD,  ///< (c p q): PyTorch.
};

/// These read a name in any letter case.
RESTRIDE_API Layout parse_layout(std::string_view name);
RESTRIDE_API Order parse_order(std::string_view name);

RESTRIDE_API std::string_view to_string(Layout layout);
RESTRIDE_API std::string_view to_string(Order order);

}  // namespace restride
