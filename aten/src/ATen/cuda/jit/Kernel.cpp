#include <ATen/cuda/jit/Kernel.h>

#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/DriverAPI.h>

#include <mutex>
#include <set>

namespace at::cuda::inline sconce::jit {
namespace {

/// Launch records cite a kernel's name long after the kernel may have been evicted.
const char* immortal_name(std::string_view expression) {
  static std::mutex mutex;
  static auto* const names = new std::set<std::string>;
  constexpr std::string_view kOurs = "at::native::cuda::";
  std::string name(expression);
  for (size_t at = 0; (at = name.find(kOurs, at)) != std::string::npos;)
    name.erase(at, kOurs.size());
  const std::scoped_lock lock(mutex);
  return names->insert(std::move(name)).first->c_str();
}

}  // namespace

std::shared_ptr<const Kernel> Kernel::load(DeviceIndex device, const KernelSource& source,
                                           const CompiledKernel& compiled) {
  const auto kernel = std::make_shared<Kernel>();
  kernel->name = immortal_name(source.name_expression);
  kernel->can_assert = source.can_assert;
  kernel->stamps = source.stamps;
  kernel->written_parameters = compiled.written_parameters;
  kernel->owner = kernel;

  const c10::cuda::detail::RelaxedCaptureMode relaxed;
  CUlibrary library = nullptr;
  C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(driver().cuLibraryLoadData(
      &library, compiled.image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0)));
  kernel->library_.reset(library);
  CUkernel handle = nullptr;
  C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(
      driver().cuLibraryGetKernel(&handle, library, compiled.lowered_name.c_str())));
  // This loads the code on the device now, so that no launch has to.
  C10_CUDA_DRIVER_CHECK(
      C10_CUDA_RETRY_OOM(driver().cuKernelGetFunction(&kernel->function, handle)));

  if (source.large_shared_memory) {
    const int available = static_cast<int>(device_properties(device).sharedMemPerBlockOptin) -
                          kernel->attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    C10_CUDA_DRIVER_CHECK(driver().cuFuncSetAttribute(
        kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, available));
  }
  return kernel;
}

int Kernel::attribute(int which) const {
  int value = 0;
  C10_CUDA_DRIVER_CHECK(
      driver().cuFuncGetAttribute(&value, static_cast<CUfunction_attribute>(which), function));
  return value;
}

void Kernel::Unload::operator()(CUlibrary library) const {
  const c10::cuda::detail::RelaxedCaptureMode relaxed;
  C10_CUDA_CHECK_WARN(driver().cuLibraryUnload(library));
}

}  // namespace at::cuda::inline sconce::jit
