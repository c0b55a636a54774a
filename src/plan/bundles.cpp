#include "plan/bundles.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "plan/simplify.hpp"

namespace restride {
namespace {

// A run this long fills cache lines on its own.
constexpr int64_t kLongRunBytes = 64;
// kMaxBundled sources of this size, with room between them, stay far from any overflow.
constexpr int64_t kMaxSourceBytes = int64_t{1} << 44;

// Bit for bit, since a bias of -0 differs from one of +0.
template <class T>
bool have_same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

// Whether two copies differ at most in their offsets, constants, scales and biases.
bool are_alike(const CopyPlan& a, const CopyPlan& b) {
  if (a.element_bytes != b.element_bytes || !have_same_bits(a.loops, b.loops)) return false;
  if (a.fill.empty() != b.fill.empty()) return false;
  if (!a.conversion || !b.conversion) return !a.conversion && !b.conversion;
  return a.conversion->from == b.conversion->from && a.conversion->to == b.conversion->to &&
         a.conversion->scale.size() == b.conversion->scale.size() &&
         a.conversion->first_index == b.conversion->first_index;
}

// How many of the first boxes make a bundle.
size_t count_bundled(std::span<const BoxCopy> boxes) {
  const CopyPlan& first = boxes[0].plan;
  const int64_t run = dst_run_bytes(first);
  if (run >= kLongRunBytes || src_span_bytes(first) > kMaxSourceBytes) return 1;
  size_t count = 1;
  for (; count < std::min(boxes.size(), kMaxBundled); ++count) {
    const CopyPlan& next = boxes[count].plan;
    if (next.dst_offset - boxes[count - 1].plan.dst_offset != run || !are_alike(first, next)) break;
  }
  return count;
}

// Gives `joined` the scales and biases of all the boxes. Returns the stride from box to box.
int64_t join_scales(std::span<const BoxCopy> boxes, Conversion& joined) {
  const auto has_same_scales = [&](const BoxCopy& box) {
    const std::optional<Conversion>& own = box.plan.conversion;
    return own && have_same_bits(own->scale, joined.scale) &&
           have_same_bits(own->bias, joined.bias);
  };
  if (std::all_of(boxes.begin(), boxes.end(), has_same_scales)) return 0;
  const int64_t stride = std::ssize(joined.scale);
  for (const BoxCopy& box : boxes.subspan(1)) {
    const Conversion& own = box.plan.conversion.value();
    joined.scale.insert(joined.scale.end(), own.scale.begin(), own.scale.end());
    joined.bias.insert(joined.bias.end(), own.bias.begin(), own.bias.end());
  }
  return stride;
}

Bundle join(std::span<const BoxCopy> boxes) {
  if (boxes.size() == 1) return {boxes};
  auto plan = std::make_unique<CopyPlan>(boxes[0].plan);
  const auto span = static_cast<uint64_t>(src_span_bytes(*plan));
  const SourceSpace space{static_cast<int>(std::bit_width(span)) + 1};
  const Loop across{std::ssize(boxes), space.stride(), dst_run_bytes(*plan),
                    plan->conversion ? join_scales(boxes, *plan->conversion) : 0};
  const auto is_inner = [&](const Loop& loop) { return loop.dst_stride < across.dst_stride; };
  plan->loops.insert(std::find_if(plan->loops.begin(), plan->loops.end(), is_inner), across);
  return {boxes, space, std::move(plan)};
}

}  // namespace

std::vector<Bundle> bundle_boxes(std::vector<BoxCopy>& boxes) {
  const auto starts_earlier = [](const BoxCopy& a, const BoxCopy& b) {
    return a.plan.dst_offset < b.plan.dst_offset;
  };
  if (!std::is_sorted(boxes.begin(), boxes.end(), starts_earlier)) {
    std::sort(boxes.begin(), boxes.end(), starts_earlier);
  }
  std::vector<Bundle> bundles;
  bundles.reserve(boxes.size());
  for (std::span<const BoxCopy> rest = boxes; !rest.empty();) {
    const size_t count = count_bundled(rest);
    bundles.push_back(join(rest.first(count)));
    rest = rest.subspan(count);
  }
  return bundles;
}

}  // namespace restride
