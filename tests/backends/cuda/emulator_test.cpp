// The emulator has to catch the faults that the other tests rely on it to find.
#include "backends/cuda/hardware.cuh"
#include "gpu_fixture.hpp"

namespace restride::cuda {
namespace {

using emulator::AccessKind;

// Runs one block of 32 threads.
void run(void (*kernel)(std::byte*)) {
  alignas(256) std::byte memory[4096] = {};
  launch(kernel, {1, 32, 4096}, {}, +memory);
}

int own_word() { return 4 * static_cast<int>(thread_index()); }
int shared(int offset) { return shared_start() + offset; }

TEST(CudaEmulator, CatchesFaultsInGlobalMemory) {
  EXPECT_ERROR(run([](std::byte* memory) { load<uint4>(memory + 8); }), "unaligned");
  EXPECT_ERROR(run([](std::byte* memory) { store(memory + thread_index() / 2, uint8_t{1}); }),
               "written twice");
}

TEST(CudaEmulator, CatchesFaultsInSharedMemory) {
  EXPECT_ERROR(run([](std::byte*) { store_shared(shared(4096), 1); }), "outside shared memory");
  EXPECT_ERROR(run([](std::byte*) { load_shared<int>(shared(0)); }), "nothing wrote");
  EXPECT_ERROR(run([](std::byte*) {
                 store_shared(shared(own_word()), 1);
                 load_shared<int>(shared(0));
               }),
               "a race");
  EXPECT_ERROR(run([](std::byte*) {
                 store_shared(shared(own_word()), 1);
                 barrier();
                 load_shared<int>(shared(4));
                 store_shared(shared(own_word()), 2);
               }),
               "a race");
  EXPECT_ERROR(run([](std::byte* memory) { start_copy_to_shared<4>(shared(own_word()), memory); }),
               "not waited for");
}

TEST(CudaEmulator, CatchesABarrierThatSomeThreadsMiss) {
  EXPECT_ERROR(run([](std::byte*) { thread_index() < 8 ? barrier() : void(); }), "not all threads");
  EXPECT_ERROR(run([](std::byte*) { thread_index() > 8 ? barrier() : void(); }), "not all threads");
}

TEST(CudaEmulator, CountsSectorsAndBankConflicts) {
  emulator::Traffic traffic;
  emulator::state().traffic = &traffic;
  run([](std::byte* memory) {
    store(memory + own_word(), load<int>(memory + 16 * own_word()));
    store_shared(shared(8 * own_word()), 1);
    barrier();
    load_shared<int>(shared(0));
  });
  emulator::state().traffic = nullptr;
  EXPECT_EQ(traffic[AccessKind::Load].cost, 32);
  EXPECT_EQ(traffic[AccessKind::Store].cost, 4);
  EXPECT_EQ(traffic[AccessKind::SharedWrite].cost, 8);
  EXPECT_EQ(traffic[AccessKind::SharedRead].cost, 1);
}

}  // namespace
}  // namespace restride::cuda
