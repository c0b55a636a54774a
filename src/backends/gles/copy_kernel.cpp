#include "backends/gles/copy_draw.hpp"
#include "backends/gles/kernels.hpp"
#include "base/check.hpp"

namespace restride::gles {
namespace {

void run_copy(const CopyDraw& draw, const Texture& src, int64_t src_offset, Address dst) {
  static const Program program{"uvec4 load(uint address) { return fetch(address >> 4); }",
                               kCopyShader};
  program.use();
  draw.run(program, src, src_offset, dst);
}

}  // namespace

CopyFunction prepare_copy(const CopyPlan& plan, const Device& /*device*/) {
  // GLSL ES 3.00 may fuse a multiplication with an addition, and flush small numbers to zero.
  if (plan.conversion) fail("gles does not support Convert, since shaders do not round exactly");
  return [&plan, draw = CopyDraw(plan, kTexelBytes)](const KernelArgs& args) {
    const ContextLock lock;
    if (plan.fill.empty()) {
      return run_copy(draw, Texture::at(args.src), args.src.offset, args.dst);
    }
    const Texture constant(std::ssize(plan.fill));
    constant.write(0, plan.fill.data(), constant.bytes());
    run_copy(draw, constant, 0, args.dst);
  };
}

}  // namespace restride::gles
