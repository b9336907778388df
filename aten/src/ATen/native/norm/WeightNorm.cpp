#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Geometry.h>
#include <ATen/native/reduce/VectorNorm.h>

namespace at::inline sconce::native {

Tensor _weight_norm(const Tensor& v, const Tensor& g, int64_t dim) {
  check_floating(v.scalar_type());
  const Device device = common_device({&v, &g});
  const ScalarType type = promoteTypes(v.scalar_type(), g.scalar_type());
  // Here -1 is not the last dimension: it asks for one norm of the whole tensor.
  const DimMask kept = dim == -1 ? 0 : DimMask{1} << maybe_wrap_dim(dim, v.dim());
  const Tensor norms = vector_norm(v, 2, {~kept, true}, widened(type));
  const Tensor gains = g.numel() == norms.numel() ? g.reshape(norms.sizes()) : g;
  TORCH_CHECK(broadcasts_to(gains.sizes(), v.sizes()), "gains of sizes ", g.sizes(),
              " do not suit a weight of sizes ", v.sizes(), " along dimension ", dim);
  Tensor result = allocate(v.sizes(), type, device);
  at::mul_out(result, v, gains.div(norms));
  return result;
}

}  // namespace at::inline sconce::native
