#pragma once

/// Marks the names that a shared build exports. All others are hidden.
#if !defined(RESTRIDE_SHARED)
#define RESTRIDE_API
#elif !defined(_WIN32)
#define RESTRIDE_API __attribute__((visibility("default")))
#elif defined(RESTRIDE_BUILDING)
#define RESTRIDE_API __declspec(dllexport)
#else
#define RESTRIDE_API __declspec(dllimport)
#endif
