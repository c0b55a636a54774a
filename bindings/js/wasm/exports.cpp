// The WebAssembly module's whole interface: write a request, call, and read the reply.
#include <new>
#include <tuple>

#include "backends/gles/exchange.hpp"
#include "message.hpp"

namespace restride::js {
namespace {

// What holds an argument while a function runs.
template <class Parameter>
using Held = std::conditional_t<std::is_same_v<Parameter, std::string_view>, std::string,
                                std::decay_t<Parameter>>;

template <class Result, class... Parameters>
Result call_with(Request& request, Result (*function)(const Tensor&, Parameters...)) {
  // Braces evaluate from left to right.
  const std::tuple<const Tensor&, Held<Parameters>...> arguments{
      request.tensor(), request.take<Held<Parameters>>()...};
  return std::apply(function, arguments);
}

// Makes a function whose first parameter is a tensor callable from JavaScript.
template <auto Function>
void op(Request& request, Reply& reply) {
  reply.put(call_with(request, Function));
}

Tensor squeeze_axes(const Tensor& x, const std::optional<IntOrDims>& axes) {
  return axes ? squeeze(x, *axes) : squeeze(x);
}

Tensor flip_axes(const Tensor& x, const std::optional<IntOrDims>& axes) {
  return axes ? flip(x, *axes) : flip(x);
}

Tensor to_device(const Tensor& x, std::string_view name) { return x.to(find_device(name)); }

Tensor snapshot(const Tensor& x) { return copy(x); }

Tensor contiguous_on_host(const Tensor& x) {
  const Tensor here = x.to(host());
  return here.spec().is_contiguous() ? here : copy(here);
}

void empty(Request& request, Reply& reply) {
  const auto dtype = request.take<DType>();
  reply.put(Tensor::empty(dtype, request.take<Dims>()));
}

void locate_bytes(Request& request, Reply& reply) {
  const Tensor& x = request.tensor();
  reply.put_address(x.address().pointer());
  reply.put(x.spec().byte_count());
}

void release(Request& request, Reply& /*reply*/) { delete &request.tensor(); }

void from_texture(Request& request, Reply& reply) {
  const gles::Image image{request.take<GLuint>(), request.take<int>(), request.take<int>()};
  const auto dtype = request.take<DType>();
  reply.put(gles::from_texture(image, dtype, request.take<Dims>()));
}

void to_texture(Request& request, Reply& reply) {
  const Tensor x = to_device(request.tensor(), "gles");
  const bool in_order = x.spec().is_contiguous() && x.address().offset == 0;
  const gles::Image image = gles::to_texture(in_order ? x : copy(x));
  reply.put(image.name);
  reply.put(image.width);
  reply.put(image.height);
}

struct Entry {
  std::string_view name;
  void (*function)(Request&, Reply&);
};

constexpr Entry kEntries[] = {
    {"release", release},
    {"empty", empty},
    {"locateBytes", locate_bytes},
    {"contiguousOnHost", op<contiguous_on_host>},
    {"snapshot", op<snapshot>},
    {"to", op<to_device>},
    {"fromTexture", from_texture},
    {"toTexture", to_texture},
    {"depthToSpace", op<depth_to_space>},
    {"spaceToDepth", op<space_to_depth>},
    {"pixelShuffle", op<pixel_shuffle>},
    {"pixelUnshuffle", op<pixel_unshuffle>},
    {"channelShuffle", op<channel_shuffle>},
    {"reorderChannels", op<reorder_channels>},
    {"spaceToBatch", op<space_to_batch>},
    {"batchToSpace", op<batch_to_space>},
    {"copy", op<copy>},
    {"rearrange", op<rearrange>},
    {"reshape", op<reshape>},
    {"flatten", op<flatten>},
    {"expandDims", op<expand_dims>},
    {"squeeze", op<squeeze_axes>},
    {"permute", op<permute>},
    {"flip", op<flip_axes>},
    {"slice", op<slice>},
    {"sparseReshape", op<sparse_reshape>},
    {"sparseRearrange", op<sparse_rearrange>},
};

void dispatch(Request request, Reply& reply) {
  const auto name = request.take<std::string>();
  for (const Entry& entry : kEntries) {
    if (entry.name == name) return entry.function(request, reply);
  }
  throw Error("no function is named " + name);
}

}  // namespace
}  // namespace restride::js

// The reply starts with an error's message, which is empty on success. It lasts until the next
// call.
extern "C" const double* restride_call(const double* request) {
  static restride::js::Reply reply;
  const auto start_reply = [](std::string_view message) {
    reply.clear();
    reply.put_text(message);
  };
  try {
    start_reply("");
    restride::js::dispatch(restride::js::Request(request), reply);
  } catch (const std::bad_alloc&) {
    start_reply("WebAssembly is out of memory");
  } catch (const std::exception& error) {
    start_reply(error.what());
  }
  return reply.data();
}
