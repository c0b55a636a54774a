#include "backends/gles/gather.hpp"
#include "backends/gles/kernels.hpp"
#include "base/check.hpp"

namespace restride::gles {
namespace {

void run_copy(const Gather& gather, const Texture& src, int64_t src_offset, Address dst) {
  static const Program program{"uvec4 load(uint address) { return fetch(address >> 4); }",
                               kGatherShader};
  program.use();
  gather.run(program, src, src_offset, dst);
}

}  // namespace

CopyFunction prepare_copy(const CopyPlan& plan, const Device& /*device*/) {
  // GLSL ES 3.00 may fuse a multiplication with an addition, and flush small numbers to zero.
  if (plan.conversion) fail("gles does not support Convert, since shaders do not round exactly");
  return [&plan, gather = Gather(plan, kTexelBytes)](const KernelArgs& args) {
    const ContextLock lock;
    if (plan.fill.empty()) {
      return run_copy(gather, Texture::at(args.src), args.src.offset, args.dst);
    }
    const Texture constant(std::ssize(plan.fill));
    constant.write(0, plan.fill.data(), constant.bytes());
    run_copy(gather, constant, 0, args.dst);
  };
}

}  // namespace restride::gles
