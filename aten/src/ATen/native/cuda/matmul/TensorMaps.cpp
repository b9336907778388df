#include <ATen/native/cuda/matmul/TensorMaps.h>

#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/DriverAPI.h>

#include <bit>

namespace at::inline sconce::native::cuda {
namespace {

using c10::cuda::driver;

// Any aligned address will do until bind() gives the real one.
void* const kUnbound = reinterpret_cast<void*>(uintptr_t{1} << 20);

// How far past the image's far edge the last window starts.
int64_t far_corner(const ConvAxis& axis) {
  return axis.padding - (axis.filter - 1) * axis.dilation;
}

}  // namespace

bool is_hopper() {
  const cudaDeviceProp& card = c10::cuda::device_properties();
  return card.major == 9 && card.minor == 0;  // Code for sm_90a runs on nothing else.
}

TensorMap tiled_map(int64_t width, std::initializer_list<MapAxis> axes) {
  constexpr size_t kMostAxes = 4;
  TORCH_INTERNAL_ASSERT(axes.size() <= kMostAxes);
  cuuint64_t sizes[kMostAxes + 1] = {static_cast<cuuint64_t>(width)};
  cuuint64_t strides[kMostAxes] = {};
  cuuint32_t box[kMostAxes + 1] = {kBoxWidth};
  const cuuint32_t steps[kMostAxes + 1] = {1, 1, 1, 1, 1};
  cuuint32_t rank = 1;
  for (const MapAxis& axis : axes) {
    strides[rank - 1] = static_cast<cuuint64_t>(2 * axis.stride);
    sizes[rank] = static_cast<cuuint64_t>(axis.size);
    box[rank++] = axis.box;
  }
  CUtensorMap map{};
  C10_CUDA_DRIVER_CHECK(driver().cuTensorMapEncodeTiled(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT16, rank, kUnbound, sizes, strides, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return std::bit_cast<TensorMap>(map);
}

bool can_gather(const ConvAxis& axis) {
  return axis.stride <= 8 && axis.padding <= 127 && (axis.filter - 1) * axis.dilation <= 127;
}

TensorMap gather_map(const ConvShape& shape, unsigned pixels) {
  const auto word = [](int64_t value) { return static_cast<cuuint64_t>(value); };
  const cuuint64_t sizes[] = {word(shape.in_channels), word(shape.width.in), word(shape.height.in),
                              word(shape.batch)};
  const cuuint64_t strides[] = {2 * sizes[0], 2 * sizes[0] * sizes[1],
                                2 * sizes[0] * sizes[1] * sizes[2]};
  // Width first, like the sizes, although the driver's header lists the corners the other way.
  const int lower[] = {-static_cast<int>(shape.width.padding),
                       -static_cast<int>(shape.height.padding)};
  const int upper[] = {static_cast<int>(far_corner(shape.width)),
                       static_cast<int>(far_corner(shape.height))};
  const cuuint32_t steps[] = {1, static_cast<cuuint32_t>(shape.width.stride),
                              static_cast<cuuint32_t>(shape.height.stride), 1};
  CUtensorMap map{};
  C10_CUDA_DRIVER_CHECK(driver().cuTensorMapEncodeIm2col(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 4, kUnbound, sizes, strides, lower, upper, kBoxWidth,
      pixels, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return std::bit_cast<TensorMap>(map);
}

void bind(TensorMap& map, const void* data) {
  // The driver needs 64-byte alignment, which GCC 12 does not give every value that is returned.
  auto aligned = std::bit_cast<CUtensorMap>(map);
  C10_CUDA_DRIVER_CHECK(driver().cuTensorMapReplaceAddress(&aligned, const_cast<void*>(data)));
  map = std::bit_cast<TensorMap>(aligned);
}

}  // namespace at::inline sconce::native::cuda
