// Which CPUs the process and its threads may run on.
#pragma once

#include <vector>

namespace restride {

// The CPUs of the main thread and of the caller. Where an OpenMP runtime has bound the main thread
// to its first place, as under OMP_PROC_BIND, those of all its places. Empty if they are not known.
std::vector<int> process_cpus();

// Lets the calling thread run on just these, if the system agrees.
void set_thread_cpus(const std::vector<int>& cpus);

}  // namespace restride
