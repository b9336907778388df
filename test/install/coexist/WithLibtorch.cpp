// Compiled against libtorch.

#include <ATen/ATen.h>
#include <ATen/DLConvertor.h>

DLManagedTensor* double_in_libtorch(DLManagedTensor* tensor) {
  return at::toDLPack(at::fromDLPack(tensor).mul_(2).t());
}
