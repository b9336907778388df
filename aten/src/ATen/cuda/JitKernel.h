#pragma once

#include <c10/util/ArrayRef.h>
#include <c10/util/CallSite.h>

#include <array>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace at::inline sconce {
class Tensor;
}

namespace at::cuda::inline sconce {

/// The size of a grid or a block.
struct Extent {
  Extent(int64_t width, int64_t height = 1, int64_t depth = 1) : sizes{width, height, depth} {}

  std::array<int64_t, 3> sizes;
};

/// What <<<grid, block, shared_bytes>>> says, and where.
struct LaunchShape {
  LaunchShape(Extent grid_size, Extent block_size, int64_t dynamic_shared_bytes = 0,
              CallSite call_site = {})
      : grid(grid_size), block(block_size), shared_bytes(dynamic_shared_bytes), site(call_site) {}

  Extent grid;
  Extent block;
  int64_t shared_bytes;
  CallSite site;
};

struct JitOptions {
  /// What compile errors and failed assertions call the source.
  std::string file_name = "kernel.cu";
  /// Passed to NVRTC, such as "-DTILE=32".
  std::vector<std::string> nvrtc_options = {};
};

/// A whole CUDA kernel from source text, compiled on its first launch on each device. Copies share
/// the compiled code, and any thread may launch.
class TORCH_API JitKernel {
 public:
  /// `name` is a __global__ function in `source`, or an instantiation such as "scale<float>".
  JitKernel(std::string source, std::string name, JitOptions options = {});

  /// Launches on the current stream. A tensor is passed as its data pointer and anything else as
  /// its bytes. TORCH_DSA_KERNEL_ARGS, if the kernel ends with it, is supplied.
  template <class... Args>
  void launch(const LaunchShape& shape, const Args&... args) const {
    const std::array<Argument, sizeof...(Args)> arguments = {Argument(args)...};
    launch_checked(shape, {arguments.data(), arguments.size()});
  }

  /// Compiles into the disk cache for a compute capability such as 90. Needs no GPU.
  void compile_for(int architecture) const;

 private:
  struct Argument {
    template <class T>
    explicit Argument(const T& value) {
      if constexpr (std::is_base_of_v<Tensor, T>) {
        tensor = &value;
      } else {
        static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                      "a kernel's argument is a tensor, a number, a pointer or a plain struct");
        bytes = std::addressof(value);
        size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may well be a pointer
        may_point = !std::is_arithmetic_v<T> && size >= sizeof(void*);
      }
    }

    const Tensor* tensor = nullptr;
    const void* bytes = nullptr;
    size_t size = sizeof(void*);
    bool may_point = false;
  };
  struct State;

  void launch_checked(const LaunchShape& shape, ArrayRef<Argument> arguments) const;

  std::shared_ptr<State> state_;
};

}  // namespace at::cuda::inline sconce
