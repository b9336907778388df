#include <ATen/cuda/JitKernel.h>

#include <ATen/core/detail/Operands.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <c10/core/detail/OpFrame.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/DriverAPI.h>

#include <atomic>
#include <optional>

namespace at::cuda::inline sconce {
namespace {

std::vector<size_t> parameter_sizes_of(const jit::Kernel& kernel) {
  std::vector<size_t> sizes;
  while (true) {
    size_t offset = 0;
    size_t size = 0;
    const CUresult status =
        driver().cuFuncGetParamInfo(kernel.function, sizes.size(), &offset, &size);
    if (status == CUDA_ERROR_INVALID_VALUE) {  // The only way to learn their number.
      C10_CUDA_IGNORE_ERROR(status);
      return sizes;
    }
    C10_CUDA_DRIVER_CHECK(status, "reading the parameters of ", kernel.name);
    sizes.push_back(size);
  }
}

}  // namespace

/// A kernel on one device, with what its launches are checked against.
struct LoadedJitKernel {
  LoadedJitKernel(DeviceIndex device, const jit::KernelSource& source)
      : kernel(jit::load_kernel(device, source)),
        handle(*kernel),
        parameter_sizes(parameter_sizes_of(*kernel)),
        max_threads(kernel->attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)),
        max_shared_bytes(kernel->attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
    handle.can_assert = source.can_assert && !parameter_sizes.empty() &&
                        parameter_sizes.back() == sizeof(LaunchContext);
    if (handle.can_assert) {
      parameter_sizes.pop_back();
    }
  }

  std::shared_ptr<const jit::Kernel> kernel;
  KernelHandle handle;
  std::vector<size_t> parameter_sizes;  ///< Of those that the caller supplies.
  int max_threads;
  int max_shared_bytes;
};

namespace {

Dim3 checked_extent(const char* kernel, const char* what, const Extent& extent, const int* limits) {
  const auto checked = [&](int axis) {
    const int64_t size = extent.sizes.at(axis);
    TORCH_CHECK(size >= 1 && size <= limits[axis], kernel, ": ", what, ".", "xyz"[axis], " is ",
                size, ", but must be from 1 to ", limits[axis]);
    return static_cast<unsigned>(size);
  };
  return {checked(0), checked(1), checked(2)};
}

LaunchConfig checked_config(const LoadedJitKernel& loaded, const LaunchShape& shape,
                            DeviceIndex device) {
  const char* const name = loaded.handle.name;
  const cudaDeviceProp& properties = device_properties(device);
  const Dim3 grid = checked_extent(name, "grid", shape.grid, properties.maxGridSize);
  const Dim3 block = checked_extent(name, "block", shape.block, properties.maxThreadsDim);
  const int64_t threads = int64_t{block.x} * block.y * block.z;
  TORCH_CHECK(threads <= loaded.max_threads, name, ": a block has ", threads,
              " threads, but the limit is ", loaded.max_threads,
              loaded.max_threads < properties.maxThreadsPerBlock
                  ? ", set by the kernel's registers or launch bounds"
                  : "");
  TORCH_CHECK(shape.shared_bytes >= 0 && shape.shared_bytes <= loaded.max_shared_bytes, name,
              ": dynamic shared memory is ", shape.shared_bytes, " bytes, but must be from 0 to ",
              loaded.max_shared_bytes);
  return {.grid = grid, .block = block, .shared_bytes = static_cast<unsigned>(shape.shared_bytes)};
}

}  // namespace

struct JitKernel::State {
  const LoadedJitKernel& on(DeviceIndex device) {
    if (const LoadedJitKernel* known = published.at(device).load(std::memory_order_acquire)) {
      return *known;
    }
    auto loaded = std::make_unique<const LoadedJitKernel>(device, source);
    const LoadedJitKernel* first = nullptr;
    if (published.at(device).compare_exchange_strong(first, loaded.get())) {
      return *(owned.at(device) = std::move(loaded));
    }
    return *first;
  }

  jit::KernelSource source;
  std::array<std::atomic<const LoadedJitKernel*>, C10_COMPILE_TIME_MAX_GPUS> published{};
  std::array<std::unique_ptr<const LoadedJitKernel>, C10_COMPILE_TIME_MAX_GPUS> owned;
};

JitKernel::JitKernel(std::string source, std::string name, JitOptions options)
    : state_(std::make_shared<State>()) {
  TORCH_CHECK(!name.empty(), "a kernel needs a name");
  TORCH_CHECK(source.find('\0') == std::string::npos, "the source of ", name, " holds a NUL byte");
  jit::KernelSource& ours = state_->source;
  ours.can_assert = source.find("TORCH_DSA_KERNEL_ARGS") != std::string::npos;
  ours.minimal = false;
  ours.stamps = false;
  ours.finds_written_parameters = true;
  ours.large_shared_memory = true;
  // The source stays exactly as given, so that the compiler counts the user's own lines.
  ours.code = std::move(source);
  ours.name_expression = std::move(name);
  ours.file_name = std::move(options.file_name);
  ours.options = {"--pre-include=c10/util/Half.h", "--pre-include=c10/util/BFloat16.h",
                  "--pre-include=c10/cuda/detail/LaunchContext.h",
                  "--pre-include=ATen/native/cuda/common/kernels/UserMaths.cuh"};
  ours.options.insert(ours.options.end(), options.nvrtc_options.begin(),
                      options.nvrtc_options.end());
}

void JitKernel::compile_for(int architecture) const {
  jit::compile_cached(state_->source, architecture, jit::BlobStore::global());
}

void JitKernel::launch_checked(const LaunchShape& shape, ArrayRef<Argument> arguments) const {
  std::optional<c10::detail::OpFrame> frame(std::in_place, "JitKernel", shape.site);
  const DeviceIndex device = current_device();
  set_device(device);  // A new thread has no context yet.
  const LoadedJitKernel& loaded = state_->on(device);
  const char* const name = loaded.handle.name;
  const LaunchConfig config = checked_config(loaded, shape, device);
  TORCH_CHECK(arguments.size() == loaded.parameter_sizes.size(), name, " takes ",
              loaded.parameter_sizes.size(), " arguments, but got ", arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& [tensor, bytes, size, may_point] = arguments[i];
    TORCH_CHECK(size == loaded.parameter_sizes[i], name, ": argument ", i + 1, " has ", size,
                " bytes, but the kernel's parameter has ", loaded.parameter_sizes[i]);
    TORCH_CHECK(
        tensor == nullptr || !tensor->defined() || tensor->device() == Device(kCUDA, device), name,
        ": argument ", i + 1, " is on ", tensor->device(), ", but the kernel runs on ",
        Device(kCUDA, device));
  }
  // From here on errors name the kernel, as for any launch of a user's.
  frame.reset();

  // Through a pointer the kernel may pass a tensor's failure on to anything.
  const bool has_pointers = std::ranges::any_of(arguments, &Argument::may_point);
  c10::detail::OperandSummary operands;
  SmallVector<const Tensor*, 16> tensors(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor* const tensor = arguments[i].tensor;
    if (tensor == nullptr || !tensor->defined()) continue;
    if (has_pointers) c10::detail::expose(*tensor->unsafeGetTensorImpl());
    operands.add(*(tensors[i] = tensor));
  }
  const c10::detail::ArgumentRoles roles{
      .written = loaded.kernel->written_parameters, .foreign = true, .on_host = false};
  c10::detail::TicketFlow flow(roles, operands.has_tickets, &tensors,
                               &c10::detail::list_tensors<decltype(tensors)>);
  c10::detail::run_in_flow(flow, [&] {
    SmallVector<const void*, 16> data(arguments.size());
    SmallVector<void*, 16> parameters(arguments.size() + 1);
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (tensors[i] != nullptr) data[i] = tensors[i]->const_data_ptr();
      parameters[i] = const_cast<void*>(arguments[i].tensor ? &data[i] : arguments[i].bytes);
    }
    launch_with_parameters(loaded.handle, config, parameters.data(),
                           loaded.handle.can_assert ? arguments.size() : kNoLaunchContext,
                           shape.site);
  });
}

}  // namespace at::cuda::inline sconce
