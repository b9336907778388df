#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <c10/util/Exception.h>

#include <gtest/gtest.h>

namespace sconce_test {

/// Whether NVRTC makes a CUBIN of `source` for each generation from sm_80 to sm_120. Needs no GPU.
inline testing::AssertionResult compiles_everywhere(const at::cuda::jit::KernelSource& source,
                                                    int oldest = 80) {
  for (const int architecture : {80, 90, 100, 120}) {
    if (architecture < oldest) continue;
    try {
      at::cuda::jit::compile(source, architecture);
    } catch (const c10::Error& error) {
      return testing::AssertionFailure()
             << source.name_expression << " for sm_" << architecture << ": " << error.what();
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sconce_test
