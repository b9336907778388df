#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Geometry.h>
#include <ATen/native/elementwise/Operand.h>
#include <ATen/native/matmul/Product.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

/// PyTorch's `compute_mode`: when Euclidean distances come from a product, which is quicker but
/// loses the digits of small ones.
enum class UseProduct : uint8_t { ForManyPoints, Always, Never };
constexpr int64_t kFewPoints = 25;

/// Bounds the differences that exist at once, unless one point has more than this.
constexpr int64_t kMostDifferences = int64_t{1} << 22;

void check_order(double order) {
  TORCH_CHECK(order >= 0, "the order of a distance cannot be ", order);
}

// These two take [batch, points, coordinates] twice, and give [batch, points, points].

Tensor distances_by_differences(const Tensor& from, const Tensor& to, double order) {
  Tensor result = from.new_empty({from.size(0), from.size(1), to.size(1)});
  if (result.numel() == 0 || result.is_meta()) return result;
  if (from.size(2) == 0) return result.zero_();
  const int64_t points = std::max<int64_t>(kMostDifferences / (to.size(1) * to.size(2)), 1);
  const int64_t batches = std::max<int64_t>(points / from.size(1), 1);
  for (int64_t batch = 0; batch < from.size(0); batch += batches) {
    const Tensor targets = to.slice(0, batch, batch + batches).unsqueeze(1);
    for (int64_t point = 0; point < from.size(1); point += points) {
      const auto part_of = [&](const Tensor& whole) {
        return whole.slice(0, batch, batch + batches).slice(1, point, point + points);
      };
      const Tensor differences = part_of(from).unsqueeze(2).sub(targets);
      part_of(result).copy_(at::linalg_vector_norm(differences, order, -1));
    }
  }
  return result;
}

Tensor distances_by_product(const Tensor& from, const Tensor& to) {
  const Tensor squares = from.square().sum(2, true).add(to.square().sum(2).unsqueeze(1));
  return at::baddbmm(squares, from, to.transpose(1, 2), 1, -2).clamp_min_(0).sqrt_();
}

/// Where the elements above the diagonal of a contiguous square are, row by row.
Tensor upper_positions(int64_t side, TensorOptions longs) {
  const Tensor rows = at::arange(side - 1, longs);
  const Tensor row_starts = rows.mul(at::rsub(rows, 2 * side - 1)).floor_divide(2);
  const Tensor steps = at::ones({side * (side - 1) / 2}, longs);
  return steps.scatter_(0, row_starts, rows.add(2)).cumsum(0).sub_(1);
}

}  // namespace

Tensor cdist(const Tensor& x1, const Tensor& x2, double p, std::optional<int64_t> compute_mode) {
  TORCH_CHECK(x1.dim() >= 2 && x2.dim() >= 2 && x1.size(-1) == x2.size(-1),
              "expected two sets of points with as many coordinates, but got ", x1.sizes(), " and ",
              x2.sizes());
  check_floating(x1.scalar_type());
  check_factors(x1, {&x2});
  check_order(p);
  const int64_t mode = compute_mode.value_or(0);
  TORCH_CHECK(mode >= 0 && mode <= 2, "compute_mode must be 0, 1 or 2, but is ", mode);
  const auto use = static_cast<UseProduct>(mode);
  const bool many = std::max(x1.size(-2), x2.size(-2)) > kFewPoints;
  const bool by_product =
      p == 2 && (use == UseProduct::Always || (use == UseProduct::ForManyPoints && many));

  DimVector sizes =
      broadcast_sizes(x1.sizes().slice(0, x1.dim() - 2), x2.sizes().slice(0, x2.dim() - 2));
  const auto as_batch = [&](const Tensor& points) {
    DimVector expanded = sizes;
    expanded.push_back(points.size(-2));
    expanded.push_back(points.size(-1));
    return points.to(toOpMathType(points.scalar_type()))
        .expand(expanded)
        .unsqueeze(0)
        .flatten(0, -3);
  };
  const Tensor from = as_batch(x1);
  const Tensor to = as_batch(x2);
  const Tensor result =
      by_product ? distances_by_product(from, to) : distances_by_differences(from, to, p);
  sizes.push_back(x1.size(-2));
  sizes.push_back(x2.size(-2));
  return result.view(sizes).to(x1.scalar_type());
}

Tensor _cdist_forward(const Tensor& x1, const Tensor& x2, double p,
                      std::optional<int64_t> compute_mode) {
  return native::cdist(x1, x2, p, compute_mode);
}

Tensor pdist(const Tensor& self, double p) {
  TORCH_CHECK(self.dim() == 2, "expected a 2-D tensor of points, but got ", self.sizes());
  const Tensor square = native::cdist(self, self, p, static_cast<int64_t>(UseProduct::Never));
  if (self.size(0) < 2) return self.new_empty({0});
  return square.view(-1).index_select(0,
                                      upper_positions(self.size(0), self.options().dtype(kLong)));
}

Tensor _pdist_forward(const Tensor& self, double p) { return native::pdist(self, p); }

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const ScalarType type = promoted_type({x1, x2});
  check_floating(type);
  TORCH_CHECK(eps >= 0, "eps cannot be ", eps);
  const DimVector sizes = broadcast_sizes(x1.sizes(), x2.sizes());
  const int64_t rank = std::ssize(sizes);
  dim = maybe_wrap_dim(dim, rank);
  // Each vector is scaled once, however many others it meets; and first, lest products overflow.
  const auto unit = [&](const Tensor& operand) {
    DimVector own(rank - operand.dim(), 1);
    own.append(operand.sizes().begin(), operand.sizes().end());
    if (rank > 0) own[dim] = sizes[dim];
    const Tensor vectors = (operand.is_floating_point() ? operand : operand.to(type)).expand(own);
    return vectors.div(at::linalg_vector_norm(vectors, 2, dim, true).clamp_min_(eps));
  };
  return unit(x1).mul(unit(x2)).sum(dim);
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  return at::linalg_vector_norm(x1.sub(x2).add(eps), p, -1, keepdim);
}

}  // namespace at::inline sconce::native
