// The vector loops of an expression's instructions.
#pragma once

#include <opdex/cpu.h>
#include "functions.h"

#include <utility>
#include <vector>

namespace opdex {

// The target may be the first operand.
using Loop = void (*)(const char* first, const char* second, const char* third, char* target, int64 count);

// `dtype` is that of the second operand.
Loop loop_of(Function function, DType dtype);

constexpr bool is_transcendental(Function function) {
  return function == Function::power ||
         (function > Function::sqrt && function != Function::floor && function != Function::ceil);
}

// The part of `loop_of` that has those functions for float32.
Loop transcendental_loop(Function function);

template <class Make, int... Functions>
Loop pick_loop(Function function, Make make, std::integer_sequence<int, Functions...>) {
  static const Loop loops[] = {make(std::integral_constant<Function, Function(Functions)>())...};
  return loops[int(function)];
}

// Returns what `make` gives for a function, which it gets as a constant.
template <class Make>
Loop pick_loop(Function function, Make make) {
  return pick_loop(function, make, std::make_integer_sequence<int, params::kFunctionLimit>());
}

// Tells whether one of `count` integers of `size` bytes is 0.
bool has_zero(const char* values, int64 count, int size);

// One step of a chain: add, subtract, multiply or divide. All elements of an operand that `is_uniform` are the same.
struct Link {
  Function function;
  const float* operand;
  bool is_uniform;
};

// Arithmetic on float32 is most of the work, so steps that each take the result of the one before run in one loop.
// It starts from floats, or from bytes, which it converts on the way. With `streams`, it stores past the caches.
template <class In>
void apply_chain(const In* first, const std::vector<Link>& links, float* target, int64 count, bool streams);

// What a sum adds up: its values, their squares, or their squared distances from a third operand.
enum class Terms { values, squares, deviations };

// A loop that makes terms of its second operand, and adds them to a target of a wider type.
struct Adder {
  Loop loop = nullptr;
  DType sums;
};

// An int32 holds the sum of this many of an adder's terms.
constexpr int64 kMostIntegerTerms = 1 << 15;

// Only the most common types have a loop.
Adder widening_adder(DType dtype, Terms terms);

}  // namespace opdex
