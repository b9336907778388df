// Declares the built-in operators without their kernels, which no reader calls.

#include <ATen/core/Library.h>

#include <filesystem>
#include <fstream>

namespace {

void do_nothing(const c10::OperatorHandle& /*op*/, c10::Stack* /*stack*/) {}

TORCH_LIBRARY(aten, library) {
  for (const auto& family : std::filesystem::directory_iterator(SCONCE_FAMILIES)) {
    std::ifstream schemas(family.path() / "ops.schema");
    for (std::string line; std::getline(schemas, line);) {
      if (line.find(") -> ") != std::string::npos && line[0] != '#')
        library.def(line.substr(0, line.find(" |")));
    }
  }
}

TORCH_LIBRARY(sconce_test, library) { library.def("bump(Tensor(a!) x, float by) -> ()"); }

TORCH_LIBRARY_IMPL(_, CPU, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&do_nothing>());
}

}  // namespace
