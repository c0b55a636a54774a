// A call of an op from C: its pointers and counts, and what is done with them.
#pragma once

#include <initializer_list>
#include <optional>
#include <variant>

#include "ops/call.hpp"
#include "tensors.hpp"

namespace restride::c {

template <class T, int kNumbersPerItem = 1>
struct List {
  const T* numbers;
  int count;
};
using Integers = List<int64_t>;
using Pairs = List<int64_t, 2>;
using AxisSizes = List<restride_size>;
using Colour = List<double>;

// What C gives for one of an op's parameters. A `const void*` points at one element of the result's
// dtype. NULL leaves out a parameter that has a default. An operand whose number is NaN needs its
// tensor.
using Word = std::variant<int64_t, const char*, const void*, Integers, Pairs, AxisSizes, Colour,
                          restride_operand>;

struct Call {
  const Op& op;
  DlTensors input;
  std::initializer_list<Word> words;  // One for each parameter.
};

// Fills `out`, by a plan that the core's cache keeps.
restride_status run(const Call& call, const DLTensor* out, const restride_options* options,
                    restride_shape* dense_shape = nullptr);

// `outs` may be NULL.
restride_status make_plan(const Call& call, DlTensors outs, const restride_options* options,
                          restride_plan** plan);

// The op must have `count` results.
restride_status make_views(const Call& call, restride_view* views, int count = 1);

}  // namespace restride::c
