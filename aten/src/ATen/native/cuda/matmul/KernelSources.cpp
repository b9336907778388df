#include <ATen/native/cuda/matmul/KernelSources.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <c10/cuda/CUDAFunctions.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {
namespace {

using at::cuda::jit::instantiate;

template <class... Values>
KernelSource packed_kernel(std::string_view header, std::string_view name, ScalarType dtype,
                           Values... values) {
  return instantiate(header, name,
                     {dtype == kHalf ? "at::native::cuda::F16" : "at::native::cuda::BF16",
                      fmt::to_string(values)...});
}

KernelSource for_hopper(KernelSource source) {
  source.architecture_specific = true;
  source.large_shared_memory = true;
  return source;
}

}  // namespace

KernelSource tiled_source(ScalarType dtype, TileShape shape, bool aligned_out) {
  return for_hopper(packed_kernel("matmul/kernels/TiledGemm.cuh", "tiled_gemm", dtype, shape.teams,
                                  shape.groups, shape.slabs, shape.columns, aligned_out));
}

KernelSource split_source(ScalarType dtype, SplitShape shape) {
  return for_hopper(
      packed_kernel("matmul/kernels/SplitGemm.cuh", "split_gemm", dtype, shape.columns));
}

KernelSource few_channels_source(ScalarType dtype, FewChannelsShape shape) {
  return for_hopper(packed_kernel("conv/kernels/FewChannelsConv.cuh", "few_channels_conv", dtype,
                                  shape.channels, shape.filter_height, shape.filter_width,
                                  shape.stride_y, shape.stride_x, shape.rows));
}

KernelSource skinny_source(ScalarType dtype, int rows, int warps) {
  return packed_kernel("matmul/kernels/SkinnyGemm.cuh", "skinny_gemm", dtype, (rows + 7) / 8, warps,
                       rows > 8 && warps > 4 ? 4 : 8);
}

KernelSource small_gemm_source(ScalarType dtype) {
  return packed_kernel("matmul/kernels/SmallGemm.cuh", "small_gemm", dtype,
                       c10::detail::cpp_name(dtype));
}

KernelSource generic_gemm_source(ScalarType dtype) {
  return instantiate("matmul/kernels/GenericProduct.cuh", "generic_gemm",
                     {c10::detail::cpp_name(dtype)});
}

KernelSource generic_conv_source(ScalarType dtype, ConvPass pass) {
  return instantiate("matmul/kernels/GenericProduct.cuh", "generic_conv",
                     {c10::detail::cpp_name(dtype),
                      fmt::format("at::native::ConvPass({})", static_cast<int>(pass))});
}

KernelSource repair_conv_source(ScalarType dtype, ConvPass pass) {
  return instantiate("conv/kernels/RepairConv.cuh", "repair_conv",
                     {c10::detail::cpp_name(dtype), pass == ConvPass::Forward ? "true" : "false"});
}

KernelSource pause_source() {
  return instantiate("plan/kernels/Pause.cuh", "pause", {"long long"});
}

std::shared_ptr<const at::cuda::jit::Kernel> load(const KernelSource& source) {
  return at::cuda::jit::load_kernel(c10::cuda::current_device(), source);
}

}  // namespace at::inline sconce::native::cuda
