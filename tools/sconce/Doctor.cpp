#include <sconce/Doctor.h>

#include <ATen/ATen.h>

#include <fmt/format.h>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAErrors.h>
#include <c10/cuda/CUDAFunctions.h>
#endif

namespace sconce_command {
namespace {

// Small whole numbers, so that every device and algorithm must give the same answer.
at::Tensor pattern(at::IntArrayRef sizes) { return at::randint(-3, 4, sizes).to(at::kFloat); }

template <class Op>
std::string compare_with_cpu(at::Device device, at::IntArrayRef left, at::IntArrayRef right,
                             Op op) {
  const at::Tensor a = pattern(left);
  const at::Tensor b = pattern(right);
  const at::Tensor expected = op(a.to(at::kDouble), b.to(at::kDouble));
  const at::Tensor actual = op(a.to(device), b.to(device)).cpu().to(at::kDouble);
  TORCH_CHECK(at::allclose(actual, expected, 0, 1e-2), "the result is wrong");
  return "correct";
}

std::string recover_from_bad_index(at::Device device) {
  const at::Tensor rows = at::arange(10).to(device);
  const auto select = [&](int64_t row) {
    return rows.index_select(0, at::full({1}, row, rows.options())).item<int64_t>();
  };
  try {
    select(12);
  } catch (const c10::IndexError&) {
    TORCH_CHECK(select(7) == 7, "the call after a bad index gave a wrong result");
    return "a bad index failed one call, and the next was correct";
  }
  AT_ERROR("a bad index went unnoticed");
}

void try_ops(Findings& findings, at::Device device) {
  const auto attempt = [&](const char* what, const std::function<std::string()>& probe) {
    examine(findings, fmt::format("{} on {}", what, device.str()), Verdict::Problem, probe);
  };
  using at::Tensor;
  attempt("elementwise", [&] {
    return compare_with_cpu(device, {64, 100}, {100},
                            [](const Tensor& a, const Tensor& b) { return a + b; });
  });
  attempt("GEMM", [&] {
    return compare_with_cpu(device, {96, 64}, {64, 80},
                            [](const Tensor& a, const Tensor& b) { return a.mm(b); });
  });
  attempt("convolution", [&] {
    return compare_with_cpu(device, {2, 16, 12, 12}, {16, 16, 3, 3},
                            [](const Tensor& x, const Tensor& w) { return at::conv2d(x, w); });
  });
  attempt("assertion", [&] { return recover_from_bad_index(device); });
}

}  // namespace

void examine(Findings& findings, const std::string& subject, Verdict if_it_throws,
             const std::function<std::string()>& probe) {
  try {
    findings.push_back({subject, Verdict::Ok, probe()});
#if SCONCE_WITH_CUDA
  } catch (const c10::CUDAError& error) {
    const c10::CUDAErrorReport& report = error.report();
    findings.push_back({subject, if_it_throws, report.reason.empty() ? report.text : report.reason,
                        report.remedy});
#endif
  } catch (const std::exception& error) {
    findings.push_back({subject, if_it_throws, error.what()});
  }
}

Findings examine_machine() {
  Findings findings;
#if SCONCE_WITH_CUDA
  examine_cuda_installation(findings);
  for (at::DeviceIndex index = 0; index < c10::cuda::device_count(); ++index) {
    try_ops(findings, {at::kCUDA, index});
  }
  examine_cuda_extras(findings);
#else
  findings.push_back({"CUDA", Verdict::Warning, "this build is CPU-only",
                      "Rebuild where CMake finds CUDA Toolkit 13 and cuDNN 9."});
#endif
  if (!at::hasCUDA()) try_ops(findings, at::kCPU);
  return findings;
}

}  // namespace sconce_command
