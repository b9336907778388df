#pragma once

#include <ATen/math/Bags.h>
#include <c10/core/ScalarType.h>
#include <c10/util/ArrayRef.h>

#include <string>

namespace at::inline sconce::native {

/// There is at least one bag.
struct BagProblem {
  math::Bags bags;
  ScalarType dtype;
  math::BagMode mode;
  DimVector notes;  ///< For describe_bad_bag.
};

/// `values` are an index and its limit, or an offset and the one before it; then the position of
/// that, and the BagFault.
std::string describe_bad_bag(IntArrayRef values, IntArrayRef notes);

namespace cpu {
void run(const BagProblem& problem);
}
namespace cuda {
void run(const BagProblem& problem);
}

}  // namespace at::inline sconce::native
