#include <algorithm>
#include <array>
#include <vector>

#include "backends/gles/copy_draw.hpp"
#include "backends/gles/index_shaders.hpp"
#include "backends/gles/kernels.hpp"
#include "base/check.hpp"
#include "plan/simplify.hpp"

namespace restride::gles {
namespace {

// These agree with index_shaders.hpp.
enum class Opcode : GLuint { Merge, Split, TakeRest };
constexpr size_t kWordsPerInstruction = 8;
constexpr size_t kMaxInstructions = 64;
constexpr GLuint kNoEntry = ~GLuint{0};

// Entries that one fragment checks: few enough for any driver's limit on loops.
constexpr int64_t kBatch = 64;

void push64(std::vector<GLuint>& words, uint64_t value) {
  words.push_back(static_cast<GLuint>(value));
  words.push_back(static_cast<GLuint>(value >> 32));
}

void push_instruction(std::vector<GLuint>& words, Opcode opcode, const IndexDigit& digit,
                      GLuint needed_by) {
  push64(words, digit.extent);
  push64(words, digit.weight);
  push64(words, digit.divisor.magic);
  words.push_back(static_cast<GLuint>(opcode) | digit.axis << 8 | digit.divisor.shift << 16);
  words.push_back(needed_by);
}

std::vector<GLuint> encode_instructions(const IndexPlan& plan) {
  std::vector<GLuint> words;
  for (const IndexGroup& group : plan.groups) {
    if (group.bits > 64) fail("gles does not support merging sparse axes past a size of 2^64");
    GLuint needed_by = 0;
    for (const IndexDigit& digit : group.digits) needed_by |= GLuint{1} << digit.axis;
    for (const int64_t axis : group.axes) {
      push_instruction(words, Opcode::Merge, {plan.shape[axis], static_cast<int>(axis), 0, {}},
                       needed_by);
    }
    for (size_t i = group.digits.size(); i-- > 0;) {
      push_instruction(words, i > 0 ? Opcode::Split : Opcode::TakeRest, group.digits[i], needed_by);
    }
  }
  if (words.size() > kMaxInstructions * kWordsPerInstruction) {
    fail("gles does not support sparse ops that merge and split more than 64 axes in all");
  }
  return words;
}

// The copy from the C-contiguous matrix of new indices to the output, which may be strided.
CopyPlan store_plan(const IndexPlan& plan) {
  const IndexMatrix& dst = plan.dst;
  CopyPlan store;
  store.element_bytes = dst.index_bytes;
  if (plan.entry_count == 0 || dst.rank == 0) return store;
  store.loops = {{plan.entry_count, dst.rank * dst.index_bytes, dst.entry_stride},
                 {dst.rank, dst.index_bytes, dst.axis_stride}};
  simplify(store);
  return store;
}

void set_matrix(const Program& program, const IndexMatrix& matrix, Address src) {
  program.set_vectors(
      "matrix",
      std::array{static_cast<GLuint>(src.offset), static_cast<GLuint>(matrix.entry_stride),
                 static_cast<GLuint>(matrix.axis_stride), static_cast<GLuint>(matrix.index_bytes)});
}

int64_t find_bad_entry(const IndexPlan& plan, Address src) {
  static const Program program{kOldIndexShader, kCheckShader};
  std::vector<GLuint> shape;
  for (const int64_t size : plan.shape) {
    push64(shape, size);
    push64(shape, 0);
  }
  const Texture findings((plan.entry_count + kBatch - 1) / kBatch * kTexelBytes);
  program.use();
  program.set_source(Texture::at(src));
  set_matrix(program, plan.src, src);
  program.set_vectors("shape", shape);
  program.set("rank", plan.src.rank);
  program.set("entryCount", plan.entry_count);
  program.set("batch", kBatch);
  Target(findings.image()).draw(program, 0, findings.image().height);

  std::vector<GLuint> entries(static_cast<size_t>(findings.bytes()) / sizeof(GLuint));
  findings.read(0, reinterpret_cast<std::byte*>(entries.data()), findings.bytes());
  const GLuint first = *std::min_element(entries.begin(), entries.end());
  return first == kNoEntry ? -1 : int64_t{first};
}

class IndexKernel {
 public:
  explicit IndexKernel(const IndexPlan& plan)
      : plan_(plan),
        instructions_(encode_instructions(plan)),
        store_(store_plan(plan)),
        draw_(store_, plan.dst.index_bytes) {}

  int64_t operator()(const KernelArgs& args) const {
    if (plan_.entry_count == 0) return -1;
    const ContextLock lock;
    const bool check = args.check_indices && plan_.src.rank > 0;
    const int64_t bad_entry = check ? find_bad_entry(plan_, args.src) : -1;
    if (bad_entry < 0 && plan_.dst.rank > 0) write_indices(args.src, args.dst);
    return bad_entry;
  }

 private:
  void write_indices(Address src, Address dst) const {
    static const Program program{kOldIndexShader, kArithmeticShader, kNewIndexShader, kCopyShader};
    program.use();
    set_matrix(program, plan_.src, src);
    program.set_vectors("instructions", instructions_);
    program.set("instructionCount",
                static_cast<int64_t>(instructions_.size() / kWordsPerInstruction));
    program.set("newRank", plan_.dst.rank);
    program.set("newIndexBytes", plan_.dst.index_bytes);
    draw_.run(program, Texture::at(src), store_.src_offset,
              {dst.handle, dst.offset + store_.dst_offset});
  }

  const IndexPlan& plan_;
  std::vector<GLuint> instructions_;
  CopyPlan store_;
  CopyDraw draw_;
};

}  // namespace

IndexFunction prepare_index(const IndexPlan& plan, const Device& /*device*/) {
  return IndexKernel(plan);
}

}  // namespace restride::gles
