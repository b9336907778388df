#include <ATen/FromData.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Options.h>
#include <c10/util/ScopeGuard.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace at::inline sconce::native {
namespace {

void* map_start_of(const std::string& path, int64_t bytes, bool shared) {
  const auto check = [&](int error) {
    TORCH_CHECK(error == 0, "cannot map ", path, ": ", std::generic_category().message(error));
  };
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor =
      ::open(path.c_str(), (shared ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC | O_NONBLOCK, 0600);
  if (descriptor < 0) check(errno);
  const auto closed = c10::make_scope_exit([&] { ::close(descriptor); });
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) check(errno);
  TORCH_CHECK(S_ISREG(status.st_mode), "cannot map ", path, ": it is not a regular file");
  if (status.st_size < bytes) {
    TORCH_CHECK(shared, "cannot map ", bytes, " bytes of ", path, ", which has ", status.st_size);
    // With a hole there, a full disk would end the process at some later write.
    check(::posix_fallocate(descriptor, status.st_size, bytes - status.st_size));
  }
  void* const data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            shared ? MAP_SHARED : MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) check(errno);
  return data;
}

}  // namespace

Tensor from_file(std::string_view filename, std::optional<bool> shared, std::optional<int64_t> size,
                 SCONCE_FACTORY_PARAMETERS) {
  const Options options = SCONCE_FACTORY_OPTIONS;
  TORCH_CHECK(device.value_or(kCPU).is_cpu() && !options.pinned(),
              "a file is mapped only to unpinned memory on the CPU");
  const int64_t count = size.value_or(0);
  if (count <= 0) return options.allocate({count});
  int64_t bytes = 0;
  TORCH_CHECK(!__builtin_mul_overflow(count, elementSize(options.dtype()), &bytes), count,
              " elements are too many");
  return from_blob(
      map_start_of(std::string(filename), bytes, shared.value_or(false)), {count},
      [bytes](void* data) { ::munmap(data, bytes); }, options.dtype());
}

}  // namespace at::inline sconce::native
