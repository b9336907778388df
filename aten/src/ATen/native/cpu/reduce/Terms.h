#pragma once

// A pass of its own over a run that is in the cache, so that no reduction is compiled for each
// term. `Value` is float or double.

#include <ATen/math/Terms.h>

namespace at::inline sconce::native::cpu {

/// `terms` may be `values`.
template <class Value>
void take_terms(math::Term term, Value order, const Value* values, int64_t count, Value* terms);

template <class Value>
void take_roots(math::Term term, Value order, Value* totals, int64_t count);

}  // namespace at::inline sconce::native::cpu
