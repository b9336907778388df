#pragma once

// Broken CUDA installations, laid out in a folder that a child process searches first.

#include <ATen/cuda/NVRTC.h>

#include <support/TempFolder.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace sconce_test {

// The entry for the child's environment.
inline std::string libraries_first_from(const TempFolder& folder) {
  const char* inherited = std::getenv("LD_LIBRARY_PATH");
  return c10::str("LD_LIBRARY_PATH=", folder.path(), inherited != nullptr ? ":" : "",
                  inherited != nullptr ? inherited : "");
}

// An empty file is as good as no driver, even on a machine that has one.
inline void hide_driver(const TempFolder& folder) { folder.write("libcuda.so.1", ""); }

// Returns the stub's real path.
inline std::string install_stub_driver(const TempFolder& folder) {
  std::filesystem::create_symlink(SCONCE_DRIVER_STUB, folder / "libcuda.so.1");
  return std::filesystem::canonical(SCONCE_DRIVER_STUB);
}

// NVRTC looks beside itself first, so it has to be loaded from the folder too.
inline void hide_nvrtc_builtins(const TempFolder& folder) {
  int major = 0;
  int minor = 0;
  AT_CUDA_NVRTC_CHECK(at::cuda::nvrtc().nvrtcVersion(&major, &minor));
  std::filesystem::create_symlink(at::cuda::NVRTC::library.path(), folder / "libnvrtc.so.13");
  folder.write(c10::str("libnvrtc-builtins.so.", major, ".", minor), "");
}

}  // namespace sconce_test
