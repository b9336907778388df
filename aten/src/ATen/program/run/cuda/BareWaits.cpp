#include <ATen/program/run/cuda/BareWaits.h>

#include <link.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <span>
#include <string>

namespace at::inline sconce::program {
namespace {

// Not memmem(), which AddressSanitizer stops at the gaps that it leaves between constants.
[[gnu::no_sanitize("address")]] bool holds(const char* bytes, size_t size, const char* name) {
  for (size_t start = 0; start < size; ++start) {
    size_t same = 0;
    while (name[same] != 0 && start + same < size && bytes[start + same] == name[same]) ++same;
    if (name[same] == 0) return true;
  }
  return false;
}

// An import, a dlsym() and a static runtime each leave the name in a segment that is only read.
bool names_a_wait(const dl_phdr_info& object) {
  return std::ranges::any_of(std::span(object.dlpi_phdr, object.dlpi_phnum), [&](const auto& part) {
    const auto* const start = reinterpret_cast<const char*>(object.dlpi_addr + part.p_vaddr);
    return part.p_type == PT_LOAD && (part.p_flags & (PF_R | PF_W)) == PF_R &&
           (holds(start, part.p_filesz, "cudaDeviceSynchronize") ||
            holds(start, part.p_filesz, "cuCtxSynchronize"));
  });
}

bool waits_only_when_told(std::string_view path) {
  constexpr std::array kPrefixes{"libsconce_", "libcuda.",     "libcudart.", "libcublas",
                                 "libcudnn",   "libcufile",    "libnccl",    "libnvrtc",
                                 "libnvidia-", "libnvJitLink", "libcupti"};
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(kPrefixes,
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

struct Search {
  std::mutex mutex;
  std::set<std::string, std::less<>> searched;
  bool found = false;
};

}  // namespace

bool may_meet_bare_waits() {
  static auto* const search = new Search;
  const auto visit = [](dl_phdr_info* object, size_t, void*) {
    if (!search->found && search->searched.emplace(object->dlpi_name).second)
      search->found = !waits_only_when_told(object->dlpi_name) && names_a_wait(*object);
    return 0;
  };
  const std::scoped_lock lock(search->mutex);
  if (!search->found) dl_iterate_phdr(visit, nullptr);
  return search->found;
}

}  // namespace at::inline sconce::program
