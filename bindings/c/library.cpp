// What concerns the whole library: errors, its version and its threads.
#include <array>
#include <cstdio>
#include <new>

#include "restride/executor.hpp"
#include "restride/version.hpp"
#include "status.hpp"

namespace restride::c {
namespace {

// Of fixed size, so that recording a failure cannot fail. The core shortens what it quotes.
thread_local std::array<char, 4096> last_message{};

restride_status record(restride_status status, const char* message) noexcept {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return status;
}

}  // namespace

restride_status current_failure() noexcept {
  try {
    throw;
  } catch (const OutOfMemory& error) {
    return record(RESTRIDE_OUT_OF_MEMORY, error.what());
  } catch (const Error& error) {
    return record(RESTRIDE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return record(RESTRIDE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(RESTRIDE_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(RESTRIDE_INTERNAL_ERROR, "an unknown exception");
  }
}

}  // namespace restride::c

using restride::c::guarded;

const char* restride_last_error() { return restride::c::last_message.data(); }

// The view is of a string literal, so it ends in a NUL.
const char* restride_version() { return restride::version().data(); }

restride_status restride_set_num_threads(int count) {
  return guarded([&] { restride::set_num_threads(count); });
}

restride_status restride_num_threads(int* count) {
  return guarded([&] { restride::c::required(count, "count") = restride::num_threads(); });
}
