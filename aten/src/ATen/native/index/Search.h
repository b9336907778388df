#pragma once

#include <ATen/math/Search.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

/// There is at least one value.
struct SearchProblem {
  ScalarType dtype;
  math::Search search;
};

namespace cpu {
void run(const SearchProblem& problem);
}
namespace cuda {
void run(const SearchProblem& problem);
}

}  // namespace at::inline sconce::native
