#include <ATen/native/cuda/conv/KernelSources.h>

#include <ATen/native/cuda/matmul/KernelSources.h>

namespace at::inline sconce::native::cuda {
namespace {

KernelSource kernel_for_pass(std::string_view header, std::string_view name, ScalarType dtype,
                             ConvPass pass) {
  return instantiate(header, name,
                     {c10::detail::cpp_name(dtype),
                      fmt::format("at::native::ConvPass({})", static_cast<int>(pass))});
}

}  // namespace

KernelSource few_channels_source(ScalarType dtype, FewChannelsShape shape) {
  return for_hopper(packed_kernel("conv/kernels/FewChannelsConv.cuh", "few_channels_conv", dtype,
                                  shape.channels, shape.filter_height, shape.filter_width,
                                  shape.stride_y, shape.stride_x, shape.rows));
}

KernelSource generic_conv_source(ScalarType dtype, ConvPass pass) {
  return kernel_for_pass("conv/kernels/GenericConv.cuh", "generic_conv", dtype, pass);
}

KernelSource repair_conv_source(ScalarType dtype, ConvPass pass) {
  return kernel_for_pass("conv/kernels/RepairConv.cuh", "repair_conv", dtype, pass);
}

}  // namespace at::inline sconce::native::cuda
