// What a binding needs of the built-in pool, in order to follow its host's threads.
#pragma once

#include "restride/executor.hpp"

namespace restride {

// Whether the user gave the number of threads, by set_num_threads or RESTRIDE_THREADS.
bool has_chosen_thread_count();

// Runs the tasks on up to `threads` threads of the built-in pool.
void run_on_default_pool(int count, Task task, int threads);

}  // namespace restride
