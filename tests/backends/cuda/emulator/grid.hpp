// Runs a grid block by block, and checks what its threads do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "emulator/emulator.hpp"

namespace restride::emulator {

// Returns the first fault, or an empty string.
std::string run_grid(const Thread& thread, uint32_t blocks, uint32_t threads, size_t shared_bytes);

// These are for the thread that is running.
uint32_t thread_index();
uint32_t block_index();
void barrier();
bool barrier_or(bool vote);
void note_load(const std::byte* address, size_t bytes);
void note_store(std::byte* address, size_t bytes);
void read_shared(int offset, void* value, size_t bytes);
void write_shared(int offset, const void* value, size_t bytes);
void note_copy_started();
void note_copies_finished();

}  // namespace restride::emulator
