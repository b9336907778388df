#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace at::cuda::inline sconce::jit {

class BlobStore;

/// One kernel to compile, as C++20. `code` may include the embedded headers by their usual
/// names, such as <ATen/native/cuda/common/kernels/Vector.cuh>.
struct KernelSource {
  std::string code;
  /// The kernel's name or instantiation: "at::native::cuda::scan<float, 4>".
  std::string name_expression;
  /// What compile errors call `code`.
  std::string file_name = "generated.cu";
  /// More files for `code` to include. A user's text goes here, so that errors give its own lines.
  struct Header {
    std::string name;
    std::string text;
  };
  std::vector<Header> headers = {};
  std::vector<std::string> options = {};
  /// Compile for sm_90a rather than sm_90, where the architecture has such a target.
  bool architecture_specific = false;
  /// Leave out textures and the runtime's types, which takes a third off a small compile.
  bool minimal = true;

  bool can_assert = false;  ///< The kernel may call LaunchContext::fail().
  bool stamps = true;       ///< It calls LaunchContext::begin().
  /// Its launches may ask for all the dynamic shared memory of the device, not just 48 KiB.
  bool large_shared_memory = false;
  bool finds_written_parameters = false;
};

struct CompiledKernel {
  std::string lowered_name;
  std::string image;  ///< A CUBIN, or PTX with its final NUL.
  /// If the source asks: a bit for each parameter that is not a pointer to const.
  uint64_t written_parameters = 0;
};

/// The source of `name<arguments...>`, a kernel template in at::native::cuda that `header` defines.
/// The header is named from ATen/native/cuda.
KernelSource instantiate(std::string_view header, std::string_view name,
                         std::initializer_list<std::string_view> arguments);

/// Runs NVRTC for an architecture such as 90. Needs no GPU and touches no cache. One that NVRTC
/// does not know gets the CUBIN of a lower minor version, or else PTX.
CompiledKernel compile(const KernelSource& source, int architecture);

/// The same through a disk cache.
CompiledKernel compile_cached(const KernelSource& source, int architecture, BlobStore& store);

/// Empty if compile_cached() would have to compile.
std::optional<CompiledKernel> find_compiled(const KernelSource& source, int architecture,
                                            const BlobStore& store);

/// A string that two sources share only if they are equal, headers on disk aside.
std::string fingerprint(const KernelSource& source);

}  // namespace at::cuda::inline sconce::jit
