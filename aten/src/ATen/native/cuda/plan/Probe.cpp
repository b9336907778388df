#include <ATen/native/cuda/plan/Probe.h>

#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/conv/Repair.h>
#include <ATen/native/cuda/matmul/OperandViews.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>

#include <cmath>
#include <limits>
#include <mutex>

namespace at::inline sconce::native::cuda {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinite = std::numeric_limits<double>::infinity();

// Nothing runs on a stream that is being captured, and any pool stream might be.
c10::cuda::CUDAStream stream_for_probes() {
  const c10::cuda::CUDAStream current = c10::cuda::getCurrentCUDAStream();
  if (!current.is_capturing()) return current;
  static std::mutex mutex;
  static std::array<CUstream, C10_COMPILE_TIME_MAX_GPUS> spares{};
  const std::scoped_lock lock(mutex);
  CUstream& spare = spares.at(current.device_index());
  if (spare == nullptr)
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuStreamCreate(&spare, CU_STREAM_NON_BLOCKING));
  return c10::cuda::getStreamFromExternal(spare, current.device_index());
}

Tensor filled(int64_t count, double value, ScalarType dtype) {
  return at::full({count}, value, options_on_device(dtype));
}

double read_now(const Tensor& on_device) {
  const Tensor on_host = allocate({}, on_device.scalar_type(), kCPU);
  // Not Tensor::cpu(), which would deliver a failed assertion from inside an op.
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuMemcpyDtoHAsync(
      raw_data(on_host), reinterpret_cast<CUdeviceptr>(raw_data(on_device)), on_host.nbytes(),
      stream));
  C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuStreamSynchronize(stream));
  return on_host.item<double>();
}

int64_t extent_of(const Matrix& matrix, int64_t batch, int64_t rows, int64_t columns) {
  return (batch - 1) * matrix.batch_stride + (rows - 1) * matrix.row_stride() +
         (columns - 1) * matrix.column_stride() + 1;
}

// The filter is all ones, and the image, the bias and the residual are all `value`.
// Gives the result that lies furthest in its direction, or NaN if there is one.
double extreme_result(const Runner& run, ConvProblem p, double value) {
  const c10::cuda::CUDAStreamGuard stream(stream_for_probes());
  const auto filter =
      p.pass == ConvPass::WeightGradient ? &ConvProblem::output : &ConvProblem::weight;
  const auto result = p.result().field;
  std::vector<Tensor> scratch;
  Tensor results;
  for (const auto& [field, count] : p.operands()) {
    if (p.*field == nullptr) continue;
    const double content = field == result ? 0 : field == filter ? 1 : value;
    p.*field = raw_data(scratch.emplace_back(filled(count, content, p.dtype)));
    if (field == result) results = scratch.back();
  }
  run(&p);
  return read_now(value < 0 ? results.min() : results.max());
}

}  // namespace

Runner probed(Runner run, const GemmProblem& problem) {
  if (problem.activation != Activation::Relu) return run;
  const c10::cuda::CUDAStreamGuard stream(stream_for_probes());
  GemmProblem p = problem;
  const Tensor nans =
      filled(std::max({extent_of(p.a, p.batch, p.m, p.k), extent_of(p.b, p.batch, p.k, p.n),
                       extent_of(p.addend, p.batch, p.m, p.n)}),
             kNotANumber, p.dtype);
  const Tensor results = filled(extent_of(p.out, p.batch, p.m, p.n), 0, p.dtype);
  for (void** address : {&p.a.data, &p.b.data, &p.addend.data, &p.bias}) {
    if (*address != nullptr) *address = raw_data(nans);
  }
  p.out.data = raw_data(results);
  run(&p);
  return std::isnan(read_now(results.max())) ? run : nullptr;
}

Runner probed(Runner run, const ConvProblem& p) {
  bool needs_repair = false;
  for (const double value :
       {kInfinite, p.activation == Activation::Relu ? kNotANumber : -kInfinite}) {
    const double got = extreme_result(run, p, value);
    const double wanted = activate(value, p.activation);
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (!is_repaired(got, p.dtype) || p.pass == ConvPass::WeightGradient) return nullptr;
    needs_repair = true;
  }
  return needs_repair ? with_repair(std::move(run), p.dtype, p.pass) : run;
}

}  // namespace at::inline sconce::native::cuda
