// cuBLASLt is column-major, so it is given transpose(out) = transpose(b) * transpose(a).

#include <ATen/OpMathType.h>
#include <ATen/cuda/CuBLAS.h>
#include <ATen/native/cuda/matmul/LoadedAlgorithms.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/plan/Probe.h>
#include <ATen/native/cuda/plan/Workspace.h>
#include <ATen/native/matmul/Activation.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <fmt/format.h>

#include <atomic>
#include <climits>
#include <cmath>
#include <memory>
#include <optional>

namespace at::inline sconce::native::cuda {
namespace {

using at::cuda::cublaslt;

constexpr int kTimedAlgorithms = 12;
// The heuristic reads the bias's alignment from its address. This promises 16 bytes and no more.
constexpr uintptr_t kAlignedBias = 256 + 16;

cudaDataType data_type(ScalarType dtype) {
  if (dtype == kHalf) return CUDA_R_16F;
  if (dtype == kBFloat16) return CUDA_R_16BF;
  if (dtype == kFloat) return CUDA_R_32F;
  TORCH_INTERNAL_ASSERT(dtype == kDouble, "cuBLASLt has no type for ", dtype);
  return CUDA_R_64F;
}

template <class Value>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, Value value) {
  TORCH_CUDABLAS_CHECK(cublaslt().cublasLtMatmulDescSetAttribute(
      operation, attribute, &value, sizeof value));  // NOLINT(bugprone-sizeof-expression)
}

template <class Value>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, Value value) {
  TORCH_CUDABLAS_CHECK(
      cublaslt().cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value));
}

template <class Value>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute,
         Value value) {
  TORCH_CUDABLAS_CHECK(
      cublaslt().cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value));
}

// `matrix` has these rows and columns before it is transposed.
cublasLtMatrixLayoutOpaque_t layout_of(const GemmProblem& p, const Matrix& matrix, int64_t rows,
                                       int64_t columns) {
  if (!matrix.column_major) std::swap(rows, columns);
  cublasLtMatrixLayoutOpaque_t layout{};
  TORCH_CUDABLAS_CHECK(cublaslt().cublasLtMatrixLayoutInit_internal(
      &layout, sizeof layout, data_type(p.dtype), rows, columns, matrix.line_stride));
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

// These descriptors are plain values. Each call sets its bias on a copy, so threads can share a
// plan.
struct Descriptors {
  Descriptors(const GemmProblem& p, LtEpilogue epilogue, bool tf32)
      : handle(at::cuda::getCurrentCUDABlasLtHandle()),
        a(layout_of(p, p.a, p.m, p.k)),
        b(layout_of(p, p.b, p.k, p.n)),
        addend(layout_of(p, addend_or_out(p), p.m, p.n)),
        out(layout_of(p, p.out, p.m, p.n)) {
    cublasComputeType_t compute = tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    if (p.dtype == kDouble) compute = CUBLAS_COMPUTE_64F;
    TORCH_CUDABLAS_CHECK(cublaslt().cublasLtMatmulDescInit_internal(
        &operation, sizeof operation, compute, data_type(toOpMathType(p.dtype))));
    set(&operation, CUBLASLT_MATMUL_DESC_TRANSA, p.b.column_major ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(&operation, CUBLASLT_MATMUL_DESC_TRANSB, p.a.column_major ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(&operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
        p.bias != nullptr ? epilogue.with_bias : epilogue.plain);
    if (p.bias != nullptr) set(&operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, kAlignedBias);
  }

  cublasLtHandle_t handle;
  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t a, b, addend, out;
  std::atomic<bool> has_run = false;
};

uint64_t most_workspace_bytes() {
  return uint64_t{c10::cuda::device_properties().major >= 9 ? 32U : 4U} << 20;
}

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
  cublasLtMatmulPreferenceOpaque_t preference{};
  TORCH_CUDABLAS_CHECK(
      cublaslt().cublasLtMatmulPreferenceInit_internal(&preference, sizeof preference));
  set(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace_bytes());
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

  std::vector<cublasLtMatmulHeuristicResult_t> results(wanted);
  int found = 0;
  const cublasStatus_t status = C10_CUDA_RETRY_OOM(cublaslt().cublasLtMatmulAlgoGetHeuristic(
      d.handle, &d.operation, &d.b, &d.a, &d.addend, &d.out, &preference, wanted, results.data(),
      &found));
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return {};
  TORCH_CUDABLAS_CHECK(status, "from cublasLtMatmulAlgoGetHeuristic");
  results.resize(found);
  std::erase_if(results, [](const auto& result) { return result.state != CUBLAS_STATUS_SUCCESS; });
  return results;
}

template <class Real>
void multiply(Descriptors& d, const cublasLtMatmulHeuristicResult_t& choice, const GemmProblem& p) {
  const auto alpha = static_cast<Real>(p.alpha.toDouble());
  const auto beta = static_cast<Real>(p.addend.data != nullptr ? p.beta.toDouble() : 0);
  cublasLtMatmulDescOpaque_t operation = d.operation;
  if (p.bias != nullptr) set(&operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias);
  const DataPtr workspace = allocate_workspace(choice.workspaceSize);
  c10::cuda::launch_vendor("cublasLtMatmul", [&] {
    TORCH_CUDABLAS_CHECK(C10_CUDA_RETRY_OOM(cublaslt().cublasLtMatmul(
        d.handle, &operation, &alpha, p.b.data, &d.b, p.a.data, &d.a, &beta, addend_or_out(p).data,
        &d.addend, p.out.data, &d.out, &choice.algo, workspace.get(), choice.workspaceSize,
        c10::cuda::getCurrentCUDAStream())));
  });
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
