// What schedules, and bindings that follow their host's threads, need of the built-in pool.
#pragma once

#include "restride/executor.hpp"

namespace restride {

// How many threads the process can keep busy.
int usable_cpus();

// Whether the user gave the number of threads, by set_num_threads or RESTRIDE_THREADS.
bool has_chosen_thread_count();

// Runs the tasks on up to `threads` threads of the built-in pool.
void run_on_default_pool(int count, Task task, int threads);

}  // namespace restride
