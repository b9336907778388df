#include <ATen/OpMathType.h>
#include <ATen/native/cuda/matmul/LoadedAlgorithms.h>
#include <ATen/native/cuda/matmul/LtProduct.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/plan/Probe.h>
#include <ATen/native/matmul/Activation.h>

#include <fmt/format.h>

#include <atomic>
#include <climits>
#include <cmath>
#include <memory>
#include <optional>

namespace at::inline sconce::native::cuda {
namespace {

// `matrix` has these rows and columns before it is transposed.
cublasLtMatrixLayoutOpaque_t layout_of(const GemmProblem& p, const Matrix& matrix, int64_t rows,
                                       int64_t columns) {
  if (!matrix.column_major) std::swap(rows, columns);
  cublasLtMatrixLayoutOpaque_t layout = lt_layout(p.dtype, rows, columns, matrix.line_stride);
  if (p.batch > 1) {
    set(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(p.batch));
    set(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }
  return layout;
}

struct LtEpilogue {
  cublasLtEpilogue_t plain, with_bias;
};

// The library's GELU is the approximation.
std::optional<LtEpilogue> epilogue_for(const Expression* activation) {
  if (activation == nullptr) return {{CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_BIAS}};
  if (is_only(activation, FunctorId::Relu))
    return {{CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_RELU_BIAS}};
  if (is_only(activation, FunctorId::GeluTanh))
    return {{CUBLASLT_EPILOGUE_GELU, CUBLASLT_EPILOGUE_GELU_BIAS}};
  return std::nullopt;
}

const Matrix& addend_or_out(const GemmProblem& p) {
  return p.addend.data != nullptr ? p.addend : p.out;
}

struct Descriptors : LtProduct {
  Descriptors(const GemmProblem& p, LtEpilogue epilogue, bool tf32)
      : LtProduct{.a = layout_of(p, p.a, p.m, p.k),
                  .b = layout_of(p, p.b, p.k, p.n),
                  .addend = layout_of(p, addend_or_out(p), p.m, p.n),
                  .out = layout_of(p, p.out, p.m, p.n)} {
    cublasComputeType_t compute = tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    if (p.dtype == kDouble) compute = CUBLAS_COMPUTE_64F;
    operation = lt_operation(compute, toOpMathType(p.dtype), p.a.column_major, p.b.column_major);
    set(&operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
        p.bias != nullptr ? epilogue.with_bias : epilogue.plain);
    if (p.bias != nullptr) set(&operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, kAlignedAddress);
  }

  std::atomic<bool> has_run = false;
};

std::optional<cublasLtMatmulHeuristicResult_t> fitted(Descriptors& d,
                                                      const cublasLtMatmulAlgo_t& algorithm) {
  cublasLtMatmulHeuristicResult_t result{};
  const cublasStatus_t status = cublaslt().cublasLtMatmulAlgoCheck(
      d.handle, &d.operation, &d.b, &d.a, &d.addend, &d.out, &algorithm, &result);
  if (status != CUBLAS_STATUS_SUCCESS || result.workspaceSize > most_workspace_bytes())
    return std::nullopt;
  result.algo = algorithm;
  return result;
}

std::vector<cublasLtMatmulHeuristicResult_t> ask_heuristic(Descriptors& d, const GemmProblem& p,
                                                           int wanted) {
  cublasLtMatmulPreferenceOpaque_t preference = lt_preference();
  const auto align = [&](cublasLtMatmulPreferenceAttributes_t which, const Matrix& matrix) {
    set(&preference, which, static_cast<uint32_t>(alignment_of(matrix, p.dtype)));
  };
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, p.b);
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, p.a);
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, addend_or_out(p));
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, p.out);
  if (isReducedFloatingType(p.dtype)) {  // The other schemes round partial sums to 16 bits.
    set(&preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  }
  return d.heuristic(preference, wanted);
}

template <class Real>
void multiply(Descriptors& d, const cublasLtMatmulHeuristicResult_t& choice, const GemmProblem& p) {
  const auto alpha = static_cast<Real>(p.alpha.toDouble());
  const auto beta = static_cast<Real>(p.addend.data != nullptr ? p.beta.toDouble() : 0);
  cublasLtMatmulDescOpaque_t operation = d.operation;
  if (p.bias != nullptr) set(&operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias);
  d.launch(operation, choice, &alpha, &beta,
           {p.a.data, p.b.data, addend_or_out(p).data, p.out.data});
}

// Some kernels' ReLU makes 0 of NaN.
bool keeps_nan(const Runner<GemmProblem>& run, GemmProblem p) {
  if (!is_only(p.activation, FunctorId::Relu)) return true;
  const auto census =
      probe(p.dtype, p.out.extent(p.batch, p.m, p.n), [&](ProbeScratch& scratch, void* results) {
        void* const nans =
            scratch.filled(std::max({p.a.extent(p.batch, p.m, p.k), p.b.extent(p.batch, p.k, p.n),
                                     p.addend.extent(p.batch, p.m, p.n)}),
                           NAN);
        for (void** address : {&p.a.data, &p.b.data, &p.addend.data, &p.bias}) {
          if (*address != nullptr) *address = nans;
        }
        p.out.data = results;
        run(p);
      });
  return census && census->nans == p.batch * p.m * p.n;
}

Runner<GemmProblem> runner_for(const std::shared_ptr<Descriptors>& descriptors,
                               const cublasLtMatmulHeuristicResult_t& choice,
                               const GemmProblem& listed, bool tf32) {
  const auto call = listed.dtype == kDouble ? multiply<double> : multiply<float>;
  const Runner<GemmProblem> run = [=](const GemmProblem& p) {
    if (descriptors->has_run.load(std::memory_order_relaxed)) return call(*descriptors, choice, p);
    const auto start = std::chrono::steady_clock::now();
    call(*descriptors, choice, p);
    descriptors->has_run = true;
    note_first_call(p, tf32, choice.algo, std::chrono::steady_clock::now() - start);
  };
  return keeps_nan(run, listed) ? run : nullptr;
}

}  // namespace

bool cublaslt_takes(const Expression* activation) { return epilogue_for(activation).has_value(); }

Candidates<GemmProblem> cublaslt_candidates(const GemmProblem& p, PlanOptions options) {
  const std::optional<LtEpilogue> epilogue = epilogue_for(p.activation);
  if (!epilogue || !isFloatingType(p.dtype) ||
      std::max({p.a.line_stride, p.b.line_stride, p.addend.line_stride, p.out.line_stride}) >
          INT_MAX) {
    return {};
  }
  // The heuristic offers kernels that fault on a bias of the very alignment that it was shown.
  if (common_alignment(p.bias) != 16) return {};
  const auto borrowed =
      options.may_defer || options.stand_in ? algorithm_to_borrow(p, options.tf32) : std::nullopt;
  if (borrowed && options.may_defer) throw c10::detail::StillCompiling();

  const auto descriptors = std::make_shared<Descriptors>(p, *epilogue, options.tf32);
  const auto candidate = [&](std::string name, const cublasLtMatmulHeuristicResult_t& choice) {
    return Candidate<GemmProblem>{std::move(name),
                                  [=] { return runner_for(descriptors, choice, p, options.tf32); }};
  };
  Candidates<GemmProblem> candidates;
  if (const auto choice = borrowed ? fitted(*descriptors, *borrowed) : std::nullopt)
    candidates.push_back(candidate("borrowed", *choice));
  for (int rank = 0; const cublasLtMatmulHeuristicResult_t& choice :
                     ask_heuristic(*descriptors, p, options.timed ? kTimedAlgorithms : 2)) {
    candidates.push_back(candidate(fmt::format("heuristic {}", rank++), choice));
  }
  return candidates;
}

}  // namespace at::inline sconce::native::cuda
