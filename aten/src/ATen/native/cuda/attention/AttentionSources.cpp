#include <ATen/native/cuda/attention/AttentionPolicy.h>
#include <ATen/native/cuda/common/StoredType.h>
#include <ATen/native/cuda/matmul/KernelSources.h>

namespace at::inline sconce::native::cuda {

KernelSource kernel_source(const AttentionVariant& variant) {
  const char* const mask = variant.mask == ScalarType::Undefined ? "at::native::cuda::NoMask"
                                                                 : stored_name(variant.mask);
  const auto source = [](std::string_view file, std::string_view name, const auto&... arguments) {
    KernelSource made = at::cuda::jit::instantiate(fmt::format("attention/kernels/{}.cuh", file),
                                                   name, {fmt::to_string(arguments)...});
    made.large_shared_memory = true;
    return made;
  };
  switch (variant.kernel) {
    case AttentionKernel::Plain:
      return source("PlainAttention", "plain_attention", stored_name(variant.dtype), mask,
                    variant.rows, variant.value_size);
    case AttentionKernel::Mma:
      return source("MmaAttention", "mma_attention", packed_format(variant.dtype), mask,
                    variant.rows / 16, variant.head_size, variant.value_size, variant.aligned);
    case AttentionKernel::Hopper:
      return for_hopper(source("HopperAttention", "hopper_attention", packed_format(variant.dtype),
                               mask, variant.head_size, variant.value_size));
    case AttentionKernel::Survey:
      return source("MaskSurvey", "survey_mask", mask);
    case AttentionKernel::Decode:
    case AttentionKernel::AppendAndDecode: {
      const bool appends = variant.kernel == AttentionKernel::AppendAndDecode;
      KernelSource decode =
          source("DecodeAttention", "decode_attention", packed_format(variant.dtype),
                 c10::detail::cpp_name(variant.dtype), variant.head_size, appends);
      decode.can_assert = appends;
      return decode;
    }
    case AttentionKernel::Merge:
      break;
  }
  return source("MergeSplits", "merge_splits", stored_name(variant.dtype));
}

}  // namespace at::inline sconce::native::cuda
