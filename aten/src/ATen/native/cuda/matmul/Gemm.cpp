#include <ATen/Context.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/plan/Planner.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::inline sconce::native::cuda {
namespace {

// Larger problems are cut up: sizes must fit 32 bits, and a batch one dimension of a grid.
constexpr int64_t kLongestSide = int64_t{1} << 30;
constexpr int64_t kLargestBatch = 65535;

PlanOptions product_options(ScalarType dtype) {
  const Context& context = globalContext();
  const bool deterministic = context.deterministicAlgorithms();
  return {.timed = context.benchmarkCuBLAS() && !deterministic,
          .deterministic = deterministic,
          .tf32 = dtype == kFloat && context.allowTF32CuBLAS()};
}

PlanKey key_for(const GemmProblem& p, PlanOptions options) {
  constexpr int64_t kNotAConvolution = -1;
  const auto alignment = [](void* data) { return data != nullptr ? common_alignment(data) : 0; };
  return {{kNotAConvolution,
           static_cast<int64_t>(p.dtype),
           p.batch,
           p.m,
           p.n,
           p.k,
           p.a.line_stride,
           p.a.batch_stride,
           p.a.column_major,
           alignment(p.a.data),
           p.b.line_stride,
           p.b.batch_stride,
           p.b.column_major,
           alignment(p.b.data),
           p.out.line_stride,
           p.out.batch_stride,
           alignment(p.out.data),
           p.addend.line_stride,
           p.addend.batch_stride,
           alignment(p.addend.data),
           p.addend.data == p.out.data,
           alignment(p.bias),
           p.alpha.equal(1),
           p.beta.equal(1),
           static_cast<int64_t>(p.activation)},
          options.bits(),
          c10::cuda::current_device()};
}

SCONCE_COLD void plan(const PlanKey& key, PlanOptions options, const GemmProblem& p) {
  // Timing must not accumulate into the caller's tensor.
  GemmProblem trial = p;
  DataPtr scratch;
  if (options.timed && p.addend.data == p.out.data) {
    const int64_t elements =
        (p.batch - 1) * p.out.batch_stride + (p.m - 1) * p.out.line_stride + p.n;
    scratch = allocate_workspace(elements * elementSize(p.dtype) + 16);
    trial.out.data = trial.addend.data =
        static_cast<char*>(scratch.get()) + common_alignment(p.out.data) % 16;
  }
  plan_and_run(key, options, routes_for(p), &p, &trial);
}

SCONCE_COLD void run_in_parts(const GemmProblem& p) {
  if (p.batch > kLargestBatch) {
    for (int64_t first = 0; first < p.batch; first += kLargestBatch) {
      run(p.block({first, std::min(kLargestBatch, p.batch - first)}, {0, p.m}, {0, p.n}));
    }
  } else if (p.m > kLongestSide) {
    run(p.block({0, p.batch}, {0, kLongestSide}, {0, p.n}));
    run(p.block({0, p.batch}, {kLongestSide, p.m - kLongestSide}, {0, p.n}));
  } else if (p.n > kLongestSide) {
    run(p.block({0, p.batch}, {0, p.m}, {0, kLongestSide}));
    run(p.block({0, p.batch}, {0, p.m}, {kLongestSide, p.n - kLongestSide}));
  } else {
    GemmProblem part = p;
    part.k = kLongestSide;
    part.activation = Activation::None;
    run(part);
    run(GemmProblem{.dtype = p.dtype,
                    .batch = p.batch,
                    .m = p.m,
                    .n = p.n,
                    .k = p.k - kLongestSide,
                    .a = p.a.from(0, 0, kLongestSide, p.dtype),
                    .b = p.b.from(0, kLongestSide, 0, p.dtype),
                    .out = p.out,
                    .addend = p.out,
                    .alpha = p.alpha,
                    .activation = p.activation});
  }
}

// The stride between a matrix's lines is free to choose when it has only one, and must fit 32 bits.
SCONCE_COLD GemmProblem with_short_strides(GemmProblem p) {
  const auto shorten = [](Matrix& matrix, int64_t rows, int64_t columns) {
    if (matrix.column_major) std::swap(rows, columns);
    if (rows == 1 && matrix.data != nullptr) matrix.line_stride = columns;
  };
  shorten(p.a, p.m, p.k);
  shorten(p.b, p.k, p.n);
  shorten(p.out, p.m, p.n);
  shorten(p.addend, p.m, p.n);
  return p;
}

void run_whole(const GemmProblem& problem) {
  const PlanOptions options = product_options(problem.dtype);
  const PlanKey key = key_for(problem, options);
  if (!run_cached_plan(key, &problem)) plan(key, options, problem);
}

}  // namespace

std::vector<Route> routes_for(const GemmProblem& p) {
  const auto route = [&](Candidates (*list)(const GemmProblem&, PlanOptions)) {
    return [&p, list](PlanOptions wanted) { return list(p, wanted); };
  };
  return {
      {"skinny", route(skinny_candidates)},         {"small", route(small_candidates)},
      {"hopper", route(hopper_candidates)},         {"padded", route(padded_candidates)},
      {"aligned", route(aligned_candidates)},       {"cublaslt", route(cublaslt_candidates)},
      {"unfused", route(unfused_candidates), true}, {"generic", route(generic_candidates), true}};
}

void run(const GemmProblem& p) {
  if (std::max({p.m, p.n, p.k}) > kLongestSide || p.batch > kLargestBatch) [[unlikely]] {
    run_in_parts(p);
  } else if (std::max({p.a.line_stride, p.b.line_stride, p.out.line_stride}) > kLongestSide)
      [[unlikely]] {
    run_whole(with_short_strides(p));
  } else {
    run_whole(p);
  }
}

}  // namespace at::inline sconce::native::cuda
