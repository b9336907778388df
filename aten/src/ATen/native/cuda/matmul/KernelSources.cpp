#include <ATen/native/cuda/matmul/KernelSources.h>

#include <ATen/ceil_div.h>

namespace at::inline sconce::native::cuda {

const char* packed_format(ScalarType dtype) {
  if (dtype == kHalf) return "at::native::cuda::F16";
  TORCH_INTERNAL_ASSERT(dtype == kBFloat16, dtype, " is not packed in pairs");
  return "at::native::cuda::BF16";
}

KernelSource for_hopper(KernelSource source) {
  source.architecture_specific = true;
  source.large_shared_memory = true;
  return source;
}

KernelSource tiled_source(ScalarType dtype, TileShape shape, bool aligned_out) {
  return for_hopper(packed_kernel("matmul/kernels/TiledGemm.cuh", "tiled_gemm", dtype, shape.teams,
                                  shape.groups, shape.slabs, shape.columns, aligned_out));
}

KernelSource split_source(ScalarType dtype, SplitShape shape) {
  return for_hopper(
      packed_kernel("matmul/kernels/SplitGemm.cuh", "split_gemm", dtype, shape.columns));
}

KernelSource skinny_source(ScalarType dtype, int rows, int warps) {
  return packed_kernel("matmul/kernels/SkinnyGemm.cuh", "skinny_gemm", dtype, ceil_div(rows, 8),
                       warps, rows > 8 && warps > 4 ? 4 : 8);
}

KernelSource small_gemm_source(ScalarType dtype) {
  return packed_kernel("matmul/kernels/SmallGemm.cuh", "small_gemm", dtype,
                       c10::detail::cpp_name(dtype));
}

KernelSource generic_gemm_source(ScalarType dtype) {
  return instantiate("matmul/kernels/GenericProduct.cuh", "generic_gemm",
                     {c10::detail::cpp_name(dtype)});
}

}  // namespace at::inline sconce::native::cuda
