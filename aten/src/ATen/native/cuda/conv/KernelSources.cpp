#include <ATen/native/cuda/conv/KernelSources.h>

#include <ATen/native/cuda/matmul/KernelSources.h>

namespace at::inline sconce::native::cuda {
namespace {

std::string pass_argument(ConvPass pass) {
  return fmt::format("at::native::ConvPass({})", static_cast<int>(pass));
}

}  // namespace

KernelSource depthwise_source(ScalarType dtype, const Expression* activation,
                              DepthwiseShape shape) {
  return activating_kernel(
      "conv/kernels/DepthwiseConv.cuh", "depthwise_conv", activation,
      {c10::detail::cpp_name(dtype),
       fmt::format("at::native::cuda::DepthwiseShape{{{}, {}, {}, {}, {}, {}, {}, {}}}",
                   shape.lanes, shape.across, shape.filter_height, shape.filter_width,
                   shape.stride_y, shape.stride_x, shape.channels_last, shape.adds_residual)});
}

KernelSource few_channels_source(ScalarType dtype, const Expression* activation,
                                 FewChannelsShape shape) {
  return for_hopper(packed_kernel("conv/kernels/FewChannelsConv.cuh", "few_channels_conv", dtype,
                                  activation, shape.channels, shape.filter_height,
                                  shape.filter_width, shape.stride_y, shape.stride_x, shape.rows,
                                  shape.planar));
}

KernelSource generic_conv_source(ScalarType dtype, ConvPass pass) {
  return instantiate("conv/kernels/GenericConv.cuh", "generic_conv",
                     {c10::detail::cpp_name(dtype), pass_argument(pass)});
}

KernelSource repair_conv_source(ScalarType dtype, const Expression* activation, ConvPass pass) {
  return activating_kernel("conv/kernels/RepairConv.cuh", "repair_conv", activation,
                           {c10::detail::cpp_name(dtype), pass_argument(pass)});
}

}  // namespace at::inline sconce::native::cuda
