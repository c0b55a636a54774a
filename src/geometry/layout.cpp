// The names of layouts, orders and modes of padding.
#include "restride/layout.hpp"

#include <algorithm>
#include <span>

#include "base/check.hpp"
#include "restride/arguments.hpp"

namespace restride {
namespace {

// In the order of the enums.
constexpr std::string_view kLayouts[] = {"NCHW", "NHWC", "NCW", "NWC", "NCDHW", "NDHWC",
                                         "CHW",  "HWC",  "CW",  "WC",  "CDHW",  "DHWC"};
constexpr std::string_view kOrders[] = {"DCR", "CRD"};
constexpr std::string_view kPadModes[] = {"constant", "edge", "reflect", "symmetric", "wrap"};

using Names = std::span<const std::string_view>;

// Names hold only letters, whose two cases differ in one bit.
bool same_letter(char given, char letter) { return given == letter || given == (letter ^ 32); }

int find_name(std::string_view name, Names names, std::string_view what) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::equal(name.begin(), name.end(), names[i].begin(), names[i].end(), same_letter)) {
      return static_cast<int>(i);
    }
  }
  std::string choices(names[0]);
  for (const std::string_view other : names.subspan(1)) choices += text(", {}", other);
  fail("unknown {} {}: use one of {}", what, quote(name), choices);
}

std::string_view name_at(int number, Names names, std::string_view what) {
  if (static_cast<size_t>(number) >= names.size()) fail("unknown {} number {}", what, number);
  return names[number];
}

}  // namespace

Layout parse_layout(std::string_view name) { return Layout{find_name(name, kLayouts, "layout")}; }
Order parse_order(std::string_view name) { return Order{find_name(name, kOrders, "order")}; }
PadMode parse_pad_mode(std::string_view name) {
  return PadMode{find_name(name, kPadModes, "mode")};
}

std::string_view to_string(PadMode mode) {
  return name_at(static_cast<int>(mode), kPadModes, "mode");
}
std::string_view to_string(Layout layout) {
  return name_at(static_cast<int>(layout), kLayouts, "layout");
}
std::string_view to_string(Order order) {
  return name_at(static_cast<int>(order), kOrders, "order");
}

}  // namespace restride
