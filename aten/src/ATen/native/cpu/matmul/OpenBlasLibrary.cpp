#include <ATen/native/cpu/matmul/OpenBlasLibrary.h>

#include <ATen/internal/AddressSpace.h>
#include <ATen/native/cpu/matmul/OpenBlasSoname.h>
#include <c10/util/Exception.h>

#include <dlfcn.h>
#include <unistd.h>

#include <utility>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

constexpr const char* kBlasSoname = SCONCE_OPENBLAS_SONAME;
constexpr size_t kBlasCodeBytes = size_t{64} << 20;

// Only the environment can tell it so. Unlike setenv, swapping in a copy that is never freed is
// safe beside threads that read it.
void* open_with_one_thread() {
  static char for_pthreads[] = "OPENBLAS_NUM_THREADS=1";
  static char for_openmp[] = "OMP_NUM_THREADS=1";
  static auto& copy = *new std::vector<char*>;
  copy = {for_pthreads, for_openmp};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    copy.push_back(*entry);
  copy.push_back(nullptr);
  char** const original = std::exchange(environ, copy.data());
  void* const handle = dlopen(kBlasSoname, RTLD_NOW);
  environ = original;
  return handle;
}

void* open_blas() {
  if (void* loaded = dlopen(kBlasSoname, RTLD_NOW | RTLD_NOLOAD)) return loaded;
  // Its own threads, which Sconce does not use, may take half of what there is.
  const size_t buffers = 2 * sysconf(_SC_NPROCESSORS_CONF);
  if (at::detail::can_map(kBlasCodeBytes + buffers * kBlasBufferBytes)) {
    return dlopen(kBlasSoname, RTLD_NOW);
  }
  if (!at::detail::can_map(kBlasCodeBytes + kBlasBufferBytes)) throw_no_room_for_blas();
  return open_with_one_thread();
}

OpenBlasLibrary load_blas() {
  void* const handle = open_blas();
  TORCH_CHECK(handle != nullptr, "OpenBLAS cannot be loaded: ", dlerror());
  OpenBlasLibrary library{};
#define SCONCE_FIND(FUNCTION)                                                           \
  library.FUNCTION = reinterpret_cast<decltype(&::FUNCTION)>(dlsym(handle, #FUNCTION)); \
  TORCH_CHECK(library.FUNCTION != nullptr, kBlasSoname, " has no " #FUNCTION);
  SCONCE_FOR_EACH_OPENBLAS_FUNCTION(SCONCE_FIND)
#undef SCONCE_FIND
  return library;
}

}  // namespace

const OpenBlasLibrary& openblas() {
  static const OpenBlasLibrary library = load_blas();
  return library;
}

void throw_no_room_for_blas() {
  TORCH_CHECK_WITH(OutOfMemoryError, false, "out of host memory: OpenBLAS needs ",
                   kBlasBufferBytes >> 20, " MiB of address space for a buffer");
}

}  // namespace at::inline sconce::native::cpu
