// It must compile: a file's own namespaces stay its own, whatever it uses of Sconce's.

#include <ATen/cuda/CUDAContext.h>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#include <torch/extension.h>

using namespace at;
using namespace c10d;
using namespace torch;

#include <cuda/std/type_traits>

#define OWN_NAMESPACE(name) \
  namespace name {          \
  struct Own {};            \
  }                         \
  static_assert(::cuda::std::is_empty_v<::name::Own>)

OWN_NAMESPACE(autograd);
OWN_NAMESPACE(cuda);
OWN_NAMESPACE(detail);
OWN_NAMESPACE(impl);
OWN_NAMESPACE(indexing);
OWN_NAMESPACE(internal);
OWN_NAMESPACE(jit);
OWN_NAMESPACE(nn);
