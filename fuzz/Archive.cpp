// A file gets a c10::Error, or each of its weights can be read whole.

#include <ATen/program/graph/Model.h>

#include "MemoryFile.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string path = memory_file({reinterpret_cast<const char*>(data), size});
  try {
    const at::io::Archive archive(path);
    for (const auto& weight : at::program::read_model(archive, at::kCPU).weights) {
      int64_t bytes = 0;
      archive.unpack(weight.member, [&](std::string_view part) { bytes += std::ssize(part); });
      const int64_t end = archive.offset(weight.member).value_or(-bytes) + bytes;
      if (bytes != archive.size(weight.member) || end > archive.file().size()) std::abort();
    }
  } catch (const c10::Error&) {
    return 0;
  }
  return 0;
}
