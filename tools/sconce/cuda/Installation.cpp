// The doctor's look at the driver, the GPUs, NVIDIA's libraries and the cache.

#include <ATen/ATen.h>
#include <ATen/cuda/Exceptions.h>
#include <ATen/cuda/JitCache.h>
#include <ATen/cuda/NCCL.h>
#include <ATen/io/Safetensors.h>
#include <c10/cuda/CUDAFunctions.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sconce/Doctor.h>

#include <cstdlib>
#include <filesystem>
#include <set>

namespace sconce_command {
namespace {

using namespace at::cuda;

std::string dotted(size_t version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

// For the libraries that number themselves like CUDA: 13010 is 13.1.
std::string cuda_style(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string describe_driver() {
  device_count_ensure_non_zero();
  return fmt::format("CUDA {}, {}", cuda_style(cuda_try<&DriverAPI::cuDriverGetVersion>()),
                     DriverAPI::library.path());
}

std::string describe_gpu(at::DeviceIndex index) {
  const cudaDeviceProp& gpu = device_properties(index);
  return fmt::format("{}, sm_{}{}, {} multiprocessors, {} MiB", gpu.name, gpu.major, gpu.minor,
                     gpu.multiProcessorCount, gpu.totalGlobalMem >> 20);
}

// Compiles directly, since a warm kernel cache would hide missing builtins from the trial ops.
std::string describe_nvrtc() {
  int major = 0;
  int minor = 0;
  cuda_try<&NVRTC::nvrtcVersion>(&major, &minor);
  nvrtcProgram program = cuda_try<&NVRTC::nvrtcCreateProgram>("__global__ void probe() {}",
                                                              "probe.cu", 0, nullptr, nullptr);
  const auto destroy = c10::make_scope_exit([&] { nvrtc().nvrtcDestroyProgram(&program); });
  AT_CUDA_NVRTC_CHECK_COMPILE(nvrtc().nvrtcCompileProgram(program, 0, nullptr), program);
  return fmt::format("{}.{}, {}", major, minor, NVRTC::library.path());
}

std::string describe_cublaslt() {
  const size_t version = cublaslt().cublasLtGetVersion();
  return fmt::format("{}, {}", dotted(version), CuBLASLt::library.path());
}

std::string describe_cudnn() {
  const size_t version = cudnn().cudnnGetVersion();
  return fmt::format("{}, {}", dotted(version), CuDNN::library.path());
}

void examine_cudnn_parts(Findings& findings) {
  const std::vector<std::string> files = loaded_cudnn_files();
  std::set<std::filesystem::path> folders;
  for (const std::string& file : files) folders.insert(std::filesystem::path(file).parent_path());
  if (folders.size() <= 1) return;
  findings.push_back(
      {"cuDNN's parts", Verdict::Problem,
       fmt::format("they come from {} folders:\n{}", folders.size(), fmt::join(files, "\n")),
       StatusTraits<cudnnStatus_t>::table()
           .find(CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH)
           ->advice});
}

Finding examine_cache() {
  const DiskCacheInfo cache = disk_cache_info();
  if (cache.writable) return {"cache", Verdict::Ok, cache.directory};
  return {"cache", Verdict::Warning,
          cache.directory.empty() ? "there is no home folder to keep it in"
                                  : fmt::format("{} cannot be written", cache.directory),
          "Each process will compile its kernels anew. Set SCONCE_CACHE_DIR to a folder of yours."};
}

#if SCONCE_WITH_CUFILE
// Why cuFile does not load a small file from the temporary folder; empty if it does.
std::string try_cufile() {
  // Or it would leave a cufile.log in the working directory.
  setenv("CUFILE_LOGFILE_PATH", "/dev/null", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
  std::string folder = std::filesystem::temp_directory_path() / "sconce-doctor-XXXXXX";
  TORCH_CHECK(mkdtemp(folder.data()) != nullptr, "cannot create ", folder);
  const auto remove = c10::make_scope_exit([&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  });
  const std::string file = folder + "/probe.safetensors";
  at::io::save_safetensors(file, {{"probe", at::arange(1024)}});
  at::io::load_safetensors(file, at::kCUDA, {.route = at::io::Route::CuFile});
  return at::io::cufile_fallback_reason();
}
#endif

std::string describe_cufile() {
#if SCONCE_WITH_CUFILE
  const int version = cuda_try<&CuFile::cuFileGetVersion>();
  const std::string identity = fmt::format("{}, {}", cuda_style(version), CuFile::library.path());
  const std::string refusal = at::hasCUDA() ? try_cufile() : "there is no GPU to try it on";
  if (!refusal.empty())
    throw c10::Error(
        fmt::format("{}\n{}", identity, refusal.substr(0, refusal.find("\n  expression: "))));
  return identity;
#else
  throw c10::Error("this build has no cuFile support");
#endif
}

std::string describe_nccl() {
#if SCONCE_WITH_NCCL
  const int version = cuda_try<&NCCL::ncclGetVersion>();
  if (version < NCCL_VERSION(2, 14, 0))
    throw c10::Error(NCCL::library.path() + " is older than 2.14, so its calls cannot be aborted");
  return fmt::format("{}, {}", dotted(version), NCCL::library.path());
#else
  throw c10::Error("this build has no NCCL support");
#endif
}

}  // namespace

void examine_cuda_installation(Findings& findings) {
  examine(findings, "driver", Verdict::Problem, describe_driver);
  for (at::DeviceIndex index = 0; index < device_count(); ++index) {
    examine(findings, fmt::format("cuda:{}", int{index}), Verdict::Problem,
            [index] { return describe_gpu(index); });
  }
  examine(findings, "NVRTC", Verdict::Problem, describe_nvrtc);
  examine(findings, "cuBLASLt", Verdict::Problem, describe_cublaslt);
  examine(findings, "cuDNN", Verdict::Problem, describe_cudnn);
}

void examine_cuda_extras(Findings& findings) {
  examine_cudnn_parts(findings);
  examine(findings, "cuFile", Verdict::Warning, describe_cufile);
  if (Finding& cufile = findings.back(); cufile.verdict != Verdict::Ok) {
    cufile.remedy += cufile.remedy.empty() ? "" : " ";
    cufile.remedy += "Without it, weights load through pinned buffers.";
  }
  examine(findings, "NCCL", Verdict::Warning, describe_nccl);
  findings.push_back(examine_cache());
}

}  // namespace sconce_command
