// A 2 GiB safetensors file in the page cache, loaded to the GPU. libtorch has no such function: the
// peer is in compiled/rows_loading.py.

#include "harness/Harness.h"

#if !BENCH_LIBTORCH
#include <ATen/ATen.h>
#include <ATen/io/Safetensors.h>
#include <c10/util/ScopeGuard.h>

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>

namespace {

constexpr int64_t kTensors = 128;
constexpr int64_t kTensorBytes = 16 << 20;

double status_megabytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024e-6;
}

BENCH_ROW("load/2GiB") {
  const std::string path =
      std::filesystem::temp_directory_path() / c10::str("sconce-", getpid(), ".safetensors");
  const auto remove = c10::make_scope_exit([&] { unlink(path.c_str()); });
  {
    const at::Tensor values = at::randn({kTensorBytes / 4});
    at::io::TensorMap tensors;
    for (int64_t i = 0; i < kTensors; ++i) tensors[c10::str("layer", i)] = values;
    at::io::save_safetensors(path, tensors);
  }
  const auto load = [&] { return at::io::load_safetensors(path, at::kCUDA); };

  at::empty({1}, at::kCUDA);  // The context is not the loader's cost.
  const double resident = status_megabytes("VmRSS:");
  const auto start = std::chrono::steady_clock::now();
  load();
  const std::chrono::duration<double, std::milli> first = std::chrono::steady_clock::now() - start;

  bench::set_bytes(state, kTensors * kTensorBytes);
  bench::time_latency(state, load);
  state.counters["first_ms"] = first.count();
  state.counters["host_MB"] = status_megabytes("VmHWM:") - resident;
  state.counters["cuFile"] = at::io::cufile_fallback_reason().empty();
}

}  // namespace
#endif
