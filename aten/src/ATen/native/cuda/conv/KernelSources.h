#pragma once

#include <ATen/math/ConvShape.h>
#include <ATen/math/Expression.h>
#include <ATen/native/cuda/conv/kernels/DepthwiseArgs.h>
#include <ATen/native/cuda/conv/kernels/FewChannelsArgs.h>
#include <ATen/native/cuda/plan/KernelSources.h>

namespace at::inline sconce::native::cuda {

KernelSource depthwise_source(ScalarType dtype, const Expression* activation, DepthwiseShape shape);
KernelSource few_channels_source(ScalarType dtype, const Expression* activation,
                                 FewChannelsShape shape);
KernelSource generic_conv_source(ScalarType dtype, ConvPass pass);
KernelSource repair_conv_source(ScalarType dtype, const Expression* activation, ConvPass pass);

}  // namespace at::inline sconce::native::cuda
