// Compiled against Sconce, and linked into one program with WithLibtorch.cpp.

#include <ATen/ATen.h>
#include <ATen/DLConvertor.h>

#include <cstdio>

DLManagedTensor* double_in_libtorch(DLManagedTensor* tensor);

int main(int argc, char** argv) {
  const at::Device device(argc > 1 ? argv[1] : "cpu");
  const at::Tensor ours = at::randn({64, 32}, device);
  const at::Tensor expected = (ours * 2).t();
  const at::Tensor theirs = at::fromDLPack(double_in_libtorch(at::toDLPack(ours)));
  TORCH_CHECK(theirs.data_ptr() == ours.data_ptr(), "the tensor was copied");
  TORCH_CHECK(at::equal(theirs, expected) && at::equal(ours.t(), expected));
  std::printf("Sconce and libtorch shared a tensor on %s.\n", device.str().c_str());
}
