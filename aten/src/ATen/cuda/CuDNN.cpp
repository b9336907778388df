#include <ATen/cuda/CuDNN.h>

#include <c10/util/CallSite.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>

#include <array>
#include <filesystem>

namespace at::cuda::inline sconce {

constinit VendorLibrary CuDNN::library{
    "cuDNN", "libcudnn.so.9",
    "Install cuDNN 9 for CUDA 13, or add the folder that holds it to LD_LIBRARY_PATH."};
constinit const CuDNN CuDNN::table{};

std::vector<std::string> loaded_cudnn_files() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* found) {
        const std::filesystem::path path = object->dlpi_name;
        if (path.filename().string().starts_with("libcudnn")) {
          std::error_code error;
          const std::filesystem::path resolved = std::filesystem::canonical(path, error);
          static_cast<std::vector<std::string>*>(found)->push_back(error ? path : resolved);
        }
        return 0;
      },
      &files);
  return files;
}

}  // namespace at::cuda::inline sconce

namespace c10::cuda::inline sconce {
namespace {

using at::cuda::cudnn;

constexpr const char* kOneInstallation =
    "All of cuDNN's files must come from one installation: put its folder first on "
    "LD_LIBRARY_PATH.";
constexpr const char* kUnsupported = "A non-contiguous input is one possible cause.";

constexpr StatusInfo kCudnnStatuses[] = {
    {0, "CUDNN_STATUS_SUCCESS", "no error"},
    {1001, "CUDNN_STATUS_NOT_INITIALIZED", "the library is not initialised",
     "The handle was not created, or creating it found no device.", StatusKind::Unavailable},
    {1002, "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", "its parts differ in version",
     kOneInstallation},
    {1003, "CUDNN_STATUS_SERIALIZATION_VERSION_MISMATCH", "a saved plan is of another version"},
    {1004, "CUDNN_STATUS_DEPRECATED", "a deprecated function was called"},
    {1005, "CUDNN_STATUS_LICENSE_ERROR", "licence error"},
    {1006, "CUDNN_STATUS_RUNTIME_IN_PROGRESS", "a check has not finished yet"},
    {1007, "CUDNN_STATUS_RUNTIME_FP_OVERFLOW", "floating-point overflow"},
    {1008, "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED", "one of its parts could not be loaded",
     kOneInstallation},
    {2000, "CUDNN_STATUS_BAD_PARAM", "invalid argument"},
    {2002, "CUDNN_STATUS_BAD_PARAM_NULL_POINTER", "a pointer is null"},
    {2003, "CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER", "a pointer is misaligned"},
    {2004, "CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED", "a descriptor is not finalised"},
    {2005, "CUDNN_STATUS_BAD_PARAM_OUT_OF_BOUND", "a value is out of range"},
    {2006, "CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT", "a buffer is too small"},
    {2007, "CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH", "the stream does not match"},
    {2008, "CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH", "the shapes do not match"},
    {2009, "CUDNN_STATUS_BAD_PARAM_DUPLICATED_ENTRIES", "an entry is repeated"},
    {2010, "CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE", "an attribute has the wrong type"},
    {2011, "CUDNN_STATUS_BAD_PARAM_CUDA_GRAPH_MISMATCH", "the CUDA graph does not match"},
    {2012, "CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE", "a descriptor has the wrong type"},
    {3000, "CUDNN_STATUS_NOT_SUPPORTED", "not supported", kUnsupported},
    {3001, "CUDNN_STATUS_NOT_SUPPORTED_GRAPH_PATTERN",
     "this pattern of operations is not supported", kUnsupported},
    {3002, "CUDNN_STATUS_NOT_SUPPORTED_SHAPE", "this shape is not supported", kUnsupported},
    {3003, "CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE", "this data type is not supported", kUnsupported},
    {3004, "CUDNN_STATUS_NOT_SUPPORTED_LAYOUT", "this layout is not supported", kUnsupported},
    {3005, "CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER", "the driver is too old",
     kUnsupported},
    {3006, "CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART", "the runtime is incompatible",
     kUnsupported},
    {3007, "CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH", "this GPU is not supported", kUnsupported},
    {3008, "CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING",
     "a library that it needs is missing", kUnsupported},
    {3009, "CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE", "one of its parts is not installed",
     kUnsupported},
    {3010, "CUDNN_STATUS_NOT_SUPPORTED_SHARED_MEMORY_INSUFFICIENT",
     "the GPU has too little shared memory", kUnsupported},
    {3011, "CUDNN_STATUS_NOT_SUPPORTED_PADDING", "this padding is not supported", kUnsupported},
    {3012, "CUDNN_STATUS_NOT_SUPPORTED_BAD_LAUNCH_PARAM", "the launch would exceed a limit",
     kUnsupported},
    {3013, "CUDNN_STATUS_NOT_SUPPORTED_CUDA_GRAPH_NATIVE_API",
     "the engine cannot build a CUDA graph itself", kUnsupported},
    {3014, "CUDNN_STATUS_NOT_SUPPORTED_INVALID_DYNAMIC_SHAPE",
     "this dynamic shape is not supported", kUnsupported},
    {4000, "CUDNN_STATUS_INTERNAL_ERROR", "internal error"},
    {4001, "CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED", "a kernel failed to compile"},
    {4002, "CUDNN_STATUS_INTERNAL_ERROR_UNEXPECTED_VALUE", "an unexpected value"},
    {4003, "CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED", "out of memory",
     "cuDNN ran out of host memory.", StatusKind::OutOfMemory},
    {4004, "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", "out of memory",
     "Free tensors or use a smaller batch.", StatusKind::OutOfMemory},
    {4005, "CUDNN_STATUS_INTERNAL_ERROR_BAD_LAUNCH_PARAM", "a bad launch"},
    {4006, "CUDNN_STATUS_INTERNAL_ERROR_TEXTURE_CREATION_FAILED", "a texture could not be created"},
    {5000, "CUDNN_STATUS_EXECUTION_FAILED", "a kernel failed to run"},
    {5001, "CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER", "a call to the driver failed"},
    {5002, "CUDNN_STATUS_EXECUTION_FAILED_CUBLAS", "a call to cuBLAS failed"},
    {5003, "CUDNN_STATUS_EXECUTION_FAILED_CUDART", "a call to the runtime failed"},
    {5004, "CUDNN_STATUS_EXECUTION_FAILED_CURAND", "a call to cuRAND failed"},
};

// Reading clears the message, so it cannot be blamed for a later failure that leaves none.
std::string take_last_error() {
  if (at::cuda::CuDNN::library.problem() != nullptr) return {};
  std::array<char, 4096> message{};
  cudnn().cudnnGetLastErrorString(message.data(), message.size());
  return message.data();
}

std::string describe_installation() {
  const auto dotted = [](size_t version) {
    return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
  };
  if (at::cuda::CuDNN::library.problem() != nullptr) return {};
  const std::string running = dotted(cudnn().cudnnGetVersion());
  return fmt::format("cuDNN reports version {}, and Sconce was built with {}. Loaded:\n{}", running,
                     dotted(CUDNN_VERSION), fmt::join(at::cuda::loaded_cudnn_files(), "\n"));
}

}  // namespace

const StatusTable& StatusTraits<cudnnStatus_t>::table() {
  static constexpr StatusTable kTable{"cuDNN", true, detail::throw_as<CuDNNError>, kCudnnStatuses};
  return kTable;
}

Diagnosis StatusTraits<cudnnStatus_t>::diagnose(cudnnStatus_t status) {
  Diagnosis diagnosis(table(), status);
  diagnosis.reason = take_last_error();
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) {
    // Inside an op there is no need to guess: the report lists the operands with their strides.
    diagnosis.remedy = c10::detail::current_op.describe != nullptr ? "" : kUnsupported;
  }
  if (status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH ||
      status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED ||
      status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE) {
    diagnosis.reason += (diagnosis.reason.empty() ? "" : "\n") + describe_installation();
  }
  return diagnosis;
}

}  // namespace c10::cuda::inline sconce
