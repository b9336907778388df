#include <ATen/native/cuda/matmul/KernelSources.h>

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/elementwise/ElementwiseSource.h>
#include <ATen/native/matmul/Activation.h>

#include <fmt/ranges.h>

namespace at::inline sconce::native::cuda {

const char* packed_format(ScalarType dtype) {
  if (dtype == kHalf) return "at::native::cuda::F16";
  TORCH_INTERNAL_ASSERT(dtype == kBFloat16, dtype, " is not packed in pairs");
  return "at::native::cuda::BF16";
}

KernelSource activating_kernel(std::string_view header, std::string_view name,
                               const Expression* activation,
                               std::initializer_list<std::string_view> arguments) {
  ExpressionText text{.name = "No", .statements = "", .results = {"x"}};
  std::string_view include;
  if (is_only(activation, FunctorId::Relu)) {
    // One instruction. The functor takes two, to keep the sign of a zero.
    text = {.name = "Relu", .statements = "", .results = {"math::max(x, T(0))"}};
    include = "#include <ATen/math/Maths.h>";
  } else if (activation != nullptr) {
    text = text_of(*activation, {"x"});
    include = "#include <ATen/math/Functors.h>";
  }
  KernelSource source = instantiate(
      header, name,
      {fmt::format("at::native::cuda::{}Activation, {}", text.name, fmt::join(arguments, ", "))});
  source.code += fmt::format(R"({}
namespace at::inline sconce::native::cuda {{
struct {}Activation {{
template <class T>
static __forceinline__ T apply(T x) {{
{}return T({});
}}
}};
}}
)",
                             include, text.name, text.statements, text.results[0]);
  return source;
}

KernelSource for_hopper(KernelSource source) {
  source.architecture_specific = true;
  source.large_shared_memory = true;
  return source;
}

KernelSource tiled_source(ScalarType dtype, const Expression* activation, TileShape shape,
                          bool aligned_out) {
  return for_hopper(packed_kernel("matmul/kernels/TiledGemm.cuh", "tiled_gemm", dtype, activation,
                                  shape.teams, shape.groups, shape.slabs, shape.columns,
                                  shape.blocks, aligned_out));
}

KernelSource split_source(ScalarType dtype, const Expression* activation, SplitShape shape) {
  return for_hopper(packed_kernel("matmul/kernels/SplitGemm.cuh", "split_gemm", dtype, activation,
                                  shape.columns, shape.blocks));
}

KernelSource thin_source(ScalarType dtype, const Expression* activation, int chunks,
                         bool adds_residual) {
  return packed_kernel("matmul/kernels/ThinGemm.cuh", "thin_gemm", dtype, activation, chunks,
                       adds_residual);
}

KernelSource skinny_source(ScalarType dtype, const Expression* activation, int rows, int warps) {
  return packed_kernel("matmul/kernels/SkinnyGemm.cuh", "skinny_gemm", dtype, activation,
                       ceil_div(rows, 8), warps, rows > 8 && warps > 4 ? 4 : 8);
}

KernelSource small_gemm_source(ScalarType dtype, const Expression* activation) {
  return packed_kernel("matmul/kernels/SmallGemm.cuh", "small_gemm", dtype, activation,
                       c10::detail::cpp_name(dtype));
}

KernelSource generic_gemm_source(ScalarType dtype, const Expression* activation) {
  return activating_kernel("matmul/kernels/GenericProduct.cuh", "generic_gemm", activation,
                           {c10::detail::cpp_name(dtype)});
}

}  // namespace at::inline sconce::native::cuda
