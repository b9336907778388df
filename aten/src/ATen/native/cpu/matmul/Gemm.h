#pragma once

#include <ATen/OpMathType.h>
#include <ATen/native/cpu/matmul/BlasThreads.h>
#include <ATen/native/matmul/GemmProblem.h>

#include <type_traits>

namespace at::inline sconce::native::cpu {

/// The type in which products of T are summed. Integers wrap, as they would in T.
template <class T>
using ProductSum = std::conditional_t<std::is_integral_v<T>, uint64_t, opmath_type<T>>;

/// What an activation must see: an integer as T would hold it, and a float before it is rounded.
template <class T>
ProductSum<T> wrapped(ProductSum<T> sum) {
  using Seen = std::conditional_t<std::is_integral_v<T>, T, ProductSum<T>>;
  return static_cast<Seen>(sum);  // NOLINT(bugprone-signed-char-misuse): int8_t is a number
}

/// run(), for a caller that holds a SerialBlas. Inside a parallel region it uses one thread.
void multiply(const GemmProblem& problem);

}  // namespace at::inline sconce::native::cpu
