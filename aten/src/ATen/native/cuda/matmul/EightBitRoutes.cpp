#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/matmul/LtProduct.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/matmul/EightBitProblem.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {
namespace {

// The library's kernels want rows of whole 16-byte vectors, and 32-bit sizes.
bool suits_library(const EightBitProblem& p) {
  const auto is_known = [](const Tensor& factor) {
    const ScalarType dtype = factor.scalar_type();
    return dtype == kChar || dtype == kFloat8_e4m3fn || dtype == kFloat8_e5m2;
  };
  return is_known(p.a) && is_known(p.b) && (p.b.size(0) | p.b.size(1)) % 16 == 0 &&
         std::max({p.a.size(0), p.b.size(0), p.b.size(1)}) <= INT32_MAX;
}

// The library's A is our b.
template <class AddressOf>
void set_addresses(cublasLtMatmulDescOpaque_t& operation, const EightBitProblem& p,
                   const AddressOf& address_of) {
  if (p.a_scales.defined()) {
    set(&operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, address_of(p.b_scales));
    set(&operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, address_of(p.a_scales));
  }
  if (p.bias.defined()) set(&operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, address_of(p.bias));
}

LtProduct describe_eight_bits(const EightBitProblem& p) {
  const auto layout = [](const Tensor& rows) {
    return lt_layout(rows.scalar_type(), rows.size(1), rows.size(0), rows.size(1));
  };
  const bool is_whole = p.a.scalar_type() == kChar;
  LtProduct product{.operation = lt_operation(is_whole ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F,
                                              is_whole ? kInt : kFloat, false, true),
                    .a = layout(p.a),
                    .b = layout(p.b),
                    .addend = layout(p.out),
                    .out = layout(p.out)};
  if (p.scales_rows()) {
    for (const auto mode : {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE})
      set(&product.operation, mode, int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F});
  }
  if (p.fast_sums) set(&product.operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t{1});
  if (p.bias.defined())
    set(&product.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  set_addresses(product.operation, p, [](const Tensor& /*any*/) { return kAlignedAddress; });
  return product;
}

template <class Factor>
void multiply_eight_bits(LtProduct& product, const cublasLtMatmulHeuristicResult_t& choice,
                         const EightBitProblem& p) {
  const Factor one = 1;
  const Factor zero = 0;
  cublasLtMatmulDescOpaque_t operation = product.operation;
  set_addresses(operation, p, raw_data);
  product.launch(operation, choice, &one, &zero,
                 {raw_data(p.a), raw_data(p.b), raw_data(p.out), raw_data(p.out)});
}

Candidates<EightBitProblem> library_candidates(const EightBitProblem& p, PlanOptions options) {
  // Scales for each row came with 12.9.
  if (!suits_library(p) || (p.scales_rows() && cublaslt().cublasLtGetVersion() < 120900)) return {};
  const auto product = std::make_shared<LtProduct>(describe_eight_bits(p));
  cublasLtMatmulPreferenceOpaque_t preference = lt_preference();
  for (const auto operand :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    set(&preference, operand, uint32_t{16});
  set(&preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  const auto call =
      p.a.scalar_type() == kChar ? multiply_eight_bits<int32_t> : multiply_eight_bits<float>;
  Candidates<EightBitProblem> candidates;
  for (const auto& choice : product->heuristic(preference, options.timed ? kTimedAlgorithms : 2)) {
    candidates.push_back({fmt::format("heuristic {}", candidates.size()), [=] {
                            return Runner<EightBitProblem>(
                                [=](const EightBitProblem& q) { call(*product, choice, q); });
                          }});
  }
  return candidates;
}

Candidates<EightBitProblem> widened_candidates(const EightBitProblem& /*any*/,
                                               PlanOptions /*any*/) {
  return only("copies", multiply_wider_copies);
}

}  // namespace

template <>
struct Planning<EightBitProblem> {
  static constexpr char kKind[] = "8-bit product";

  static PlanKey::Words key(const EightBitProblem& p) {
    const auto dtype = [](const Tensor& tensor) {
      return static_cast<int64_t>(tensor.scalar_type());
    };
    return {dtype(p.a),  dtype(p.b),      dtype(p.out),     p.a.size(0), p.b.size(0),
            p.b.size(1), p.scales_rows(), p.bias.defined(), p.fast_sums};
  }

  static PlanOptions options(const EightBitProblem& /*any*/) {
    return Planning<GemmProblem>::options({.dtype = kChar});
  }

  static std::span<const Route<EightBitProblem>> routes() {
    static constexpr Route<EightBitProblem> kRoutes[] = {{"cublaslt", library_candidates},
                                                         {"widened", widened_candidates, true}};
    return kRoutes;
  }

  static EightBitProblem trial(const EightBitProblem& p, DataPtr& /*scratch*/) { return p; }
};

void run(const EightBitProblem& problem) { Planner<EightBitProblem>::run(problem); }

}  // namespace at::inline sconce::native::cuda
