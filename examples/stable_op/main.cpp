// usage: stable_op_sconce LIBRARY, or stable_op_libtorch LIBRARY

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>

#if __has_include(<torch/load_library.h>)
#include <torch/load_library.h>
using torch::load_library;
#else
#include <dlfcn.h>
static void load_library(const char* path) { TORCH_CHECK(dlopen(path, RTLD_NOW), dlerror()); }
#endif

#include <iostream>

int main(int argc, char** argv) {
  TORCH_CHECK(argc == 2, "give the library's path");
  load_library(argv[1]);
  const auto running_sum = c10::Dispatcher::singleton()
                               .findSchemaOrThrow("example::running_sum", "")
                               .typed<at::Tensor(const at::Tensor&, std::optional<double>)>();

  const at::Tensor x = at::arange(6, at::kFloat).view({3, 2}).t();
  const at::Tensor decayed = running_sum.call(x, 0.5);
  std::cout << decayed << '\n';
  TORCH_CHECK(decayed.flatten().equal(at::tensor({0.F, 2.F, 5.F, 1.F, 3.5F, 6.75F})));
  TORCH_CHECK(running_sum.call(x, std::nullopt).equal(x.cumsum(1)));
}
