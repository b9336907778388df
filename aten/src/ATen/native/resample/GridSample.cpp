#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/resample/ResampleProblem.h>

#include <algorithm>
#include <array>

namespace at::inline sconce::native {
namespace {

ResampleFilter grid_filter(int64_t interpolation_mode, int64_t rank) {
  static constexpr std::array kFilters = {ResampleFilter::Linear, ResampleFilter::Nearest,
                                          ResampleFilter::Cubic};
  TORCH_CHECK(interpolation_mode >= 0 && interpolation_mode < std::ssize(kFilters),
              "interpolation_mode must be 0 (bilinear), 1 (nearest) or 2 (bicubic), but is ",
              interpolation_mode);
  const ResampleFilter filter = kFilters.at(interpolation_mode);
  TORCH_CHECK(filter != ResampleFilter::Cubic || rank == 2, "cannot sample volumes bicubically");
  return filter;
}

void check_grid(const Tensor& input, const Tensor& grid, int64_t rank) {
  TORCH_CHECK(input.dim() == rank + 2 && grid.dim() == rank + 2 && grid.size(-1) == rank &&
                  grid.size(0) == input.size(0),
              rank == 2 ? "needs an input [N, C, H, W] and a grid [N, h, w, 2]"
                        : "needs an input [N, C, D, H, W] and a grid [N, d, h, w, 3]",
              ", but got sizes ", input.sizes(), " and ", grid.sizes());
  TORCH_CHECK(std::ranges::min(input.sizes().slice(2)) > 0,
              "needs images that are not empty, but got sizes ", input.sizes());
  check_floating(input.scalar_type());
  TORCH_CHECK(grid.scalar_type() == input.scalar_type(), "the input is ", input.scalar_type(),
              ", but the grid is ", grid.scalar_type());
}

Tensor sample_grid(const Tensor& input, const Tensor& grid, int64_t rank,
                   int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  const Device device = common_device({&input, &grid});
  check_grid(input, grid, rank);
  const ResampleFilter filter = grid_filter(interpolation_mode, rank);
  TORCH_CHECK(padding_mode >= 0 && padding_mode <= 2,
              "padding_mode must be 0 (zeros), 1 (border) or 2 (reflection), but is ",
              padding_mode);
  DimVector sizes(input.sizes().slice(0, 2));
  for (const int64_t size : grid.sizes().slice(1, rank)) sizes.push_back(size);
  Tensor result = allocate(sizes, input.scalar_type(), device);
  if (result.numel() == 0) return result;

  const auto axis = [&](int64_t dim) {
    return math::GridAxis{input.size(dim), input.size(dim) > 1 ? input.stride(dim) : 0};
  };
  const math::GridShape shape{axis(0),
                              axis(1),
                              {axis(-1), axis(-2), rank == 3 ? axis(-3) : math::GridAxis{}},
                              result.numel() / sizes[0] / sizes[1],
                              static_cast<math::GridPadding>(padding_mode),
                              align_corners};
  const Tensor points = grid.contiguous();
  execute(device, GridSampleProblem{filter, input.scalar_type(), rank, raw_data(input),
                                    raw_data(points), raw_data(result), shape});
  return result;
}

/// Where in [-1, 1] each of `size` pixels lies.
Tensor pixel_coordinates(int64_t size, bool align_corners, const TensorOptions& options) {
  const int64_t span = align_corners && size > 1 ? size - 1 : size;
  return at::arange(1 - size, size + 1, 2, options).div_(span);
}

}  // namespace

Tensor grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners) {
  return sample_grid(input, grid, 2, interpolation_mode, padding_mode, align_corners);
}

Tensor grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners) {
  return sample_grid(input, grid, 3, interpolation_mode, padding_mode, align_corners);
}

Tensor grid_sampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners) {
  return sample_grid(input, grid, input.dim() > 4 ? 3 : 2, interpolation_mode, padding_mode,
                     align_corners);
}

// By broadcasting: a matrix product might round the coordinates to TF32.
Tensor affine_grid_generator(const Tensor& theta, IntArrayRef size, bool align_corners) {
  const int64_t rank = std::ssize(size) - 2;
  TORCH_CHECK((rank == 2 || rank == 3) && std::ranges::min(size.slice(2)) >= 0,
              "size must be that of images [N, C, H, W] or volumes [N, C, D, H, W], but is ", size);
  const DimVector wanted{size[0], rank, rank + 1};
  TORCH_CHECK(theta.sizes() == IntArrayRef(wanted), "for size ", size, ", theta must have sizes ",
              IntArrayRef(wanted), ", but has ", theta.sizes());
  check_floating(theta.scalar_type());

  const Tensor matrices = theta.to(theta.scalar_type() == kDouble ? kDouble : kFloat).contiguous();
  DimVector column_sizes(rank + 2, 1);
  column_sizes[0] = size[0];
  column_sizes[rank + 1] = rank;
  const auto column = [&](int64_t index) { return matrices.select(2, index).view(column_sizes); };
  Tensor grid = column(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {  // The width is first.
    DimVector line_sizes(axis + 2, 1);
    line_sizes[0] = size[rank + 1 - axis];
    const Tensor line = pixel_coordinates(line_sizes[0], align_corners, matrices.options());
    grid = at::addcmul(grid, line.view(line_sizes), column(axis));
  }
  return grid.to(theta.scalar_type()).contiguous();
}

}  // namespace at::inline sconce::native
