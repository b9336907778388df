#include <ATen/NativeFunctions.h>
#include <ATen/native/matmul/Contraction.h>
#include <ATen/native/matmul/EinsumEquation.h>

#include <algorithm>
#include <deque>

namespace at::inline sconce::native {
namespace {

/// A view with a dimension for each axis. An axis that `axes` repeats runs along a diagonal.
Tensor on_all_axes(const Tensor& operand, IntArrayRef axes, size_t rank) {
  DimVector sizes(rank, 1);
  DimVector strides(rank, 0);
  for (int64_t dim = 0; dim < operand.dim(); ++dim) {
    sizes[axes[dim]] = operand.size(dim);
    strides[axes[dim]] += operand.stride(dim);
  }
  return operand.as_strided(sizes, strides);
}

/// The factors that remain to be multiplied.
class Factors {
 public:
  Factors(const EinsumEquation& equation, TensorList operands)
      : first_summed_(equation.result_rank), users_(equation.sizes.size(), 0) {
    for (size_t i = 0; i < operands.size(); ++i) {
      put(on_all_axes(operands[i], equation.operand_axes[i], users_.size()), i);
    }
  }

  size_t size() const { return factors_.size(); }

  /// Takes out two factors, and sums over the axes that no other has.
  Tensor multiply(int64_t first, int64_t second) {
    TORCH_CHECK(first != second && std::min(first, second) >= 0 &&
                    std::max(first, second) < std::ssize(factors_),
                "the path pairs ", first, " with ", second, " when ", size(), " operands are left");
    Tensor b = take(std::max(first, second));
    Tensor a = take(std::min(first, second));
    DimMask shared = 0;
    DimVector of_a;
    DimVector of_b;
    for (int64_t axis = first_summed_; axis < std::ssize(users_); ++axis) {
      if (users_[axis] > 0) continue;
      if (a.size(axis) != b.size(axis)) {
        (b.size(axis) == 1 ? of_a : of_b).push_back(axis);
      } else if (a.size(axis) != 1) {
        shared |= DimMask{1} << axis;
      }
    }
    if (!of_a.empty()) a = a.sum(of_a, true);
    if (!of_b.empty()) b = b.sum(of_b, true);
    return contract(a, b, shared);
  }

  void put(Tensor factor, size_t place) {
    count(factor, 1);
    factors_.insert(factors_.begin() + static_cast<int64_t>(place), std::move(factor));
  }

  Tensor take(int64_t place) {
    Tensor factor = std::move(factors_[place]);
    factors_.erase(factors_.begin() + place);
    count(factor, -1);
    return factor;
  }

 private:
  void count(const Tensor& factor, int64_t change) {
    for (int64_t axis = 0; axis < factor.dim(); ++axis) {
      if (factor.size(axis) != 1) users_[axis] += change;
    }
  }

  int64_t first_summed_;
  DimVector users_;  ///< How many factors vary along each axis
  std::deque<Tensor> factors_;
};

}  // namespace

Tensor einsum(std::string_view equation, TensorList tensors, OptionalIntArrayRef path) {
  TORCH_CHECK(!tensors.empty(), "needs at least one operand");
  const size_t products = tensors.size() - 1;
  TORCH_CHECK(!path.has_value() || path->size() == std::max<size_t>(2 * products, 1), "the path ",
              *path, " does not have a pair for each of the ", products, " products");
  const EinsumEquation parsed(equation, tensors);
  Factors factors(parsed, tensors);
  // A path counts each product as the last operand; without one, the order is left to right.
  for (size_t i = 0; i < products; ++i) {
    Tensor product = path.has_value() ? factors.multiply((*path)[2 * i], (*path)[2 * i + 1])
                                      : factors.multiply(0, 1);
    factors.put(std::move(product), path.has_value() ? factors.size() : 0);
  }

  Tensor last = factors.take(0);
  DimVector summed;
  for (int64_t axis = parsed.result_rank; axis < last.dim(); ++axis) summed.push_back(axis);
  if (summed.empty()) return last;
  return products == 0 ? last.sum(summed) : last.squeeze(summed);
}

}  // namespace at::inline sconce::native
