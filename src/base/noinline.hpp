#pragma once

// For a function that is seldom called. Kept out of its callers, it leaves them short enough to be
// inlined.
#if defined(__GNUC__) || defined(__clang__)
#define RESTRIDE_NOINLINE [[gnu::noinline]]
#else
#define RESTRIDE_NOINLINE
#endif
