#include <c10/cuda/detail/VendorTable.h>

#include <c10/cuda/detail/CUDACheck.h>
#include <c10/util/Exception.h>

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <filesystem>
#include <memory>
#include <utility>

namespace c10::cuda::inline sconce {

struct VendorLibrary::State {
  void* handle = nullptr;
  std::optional<Problem> problem;
  const State* displaced = nullptr;  // another thread may still be reading it
};

// No lock, so that a fork in the middle of a load cannot hang the child.
const VendorLibrary::State& VendorLibrary::state() {
  const State* known = state_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;

  auto fresh = std::make_unique<State>();
  if (lookup_ == nullptr) fresh->handle = dlopen(soname_, RTLD_NOW | RTLD_LOCAL);
  if (lookup_ == nullptr && fresh->handle == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message per thread
    const char* why = dlerror();
    fresh->problem = {CUDA_ERROR_NO_DEVICE, fmt::format("{} cannot be loaded: {}", name_, why),
                      how_to_install_};
  } else if (start_ != nullptr) {
    fresh->problem = start_(fresh->handle);
  }
  return state_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

const VendorLibrary::Problem* VendorLibrary::problem() {
  const auto& problem = state().problem;
  return problem ? &*problem : nullptr;
}

bool VendorLibrary::is_running() const {
  const State* known = state_.load(std::memory_order_acquire);
  return known != nullptr && !known->problem;
}

std::string VendorLibrary::path() { return path_of(state().handle); }

std::string VendorLibrary::path_of(void* handle) {
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0)
    return {};
  std::error_code error;
  const auto resolved = std::filesystem::canonical(map->l_name, error);
  return error ? map->l_name : resolved.string();
}

void* VendorLibrary::symbol_in(void* handle, const char* symbol) const {
  return lookup_ != nullptr ? lookup_(symbol) : dlsym(handle, symbol);
}

void* VendorLibrary::find(const char* symbol) {
  const State& known = state();
  return known.problem ? nullptr : symbol_in(known.handle, symbol);
}

void* VendorLibrary::require(const char* symbol) {
  if (void* address = find(symbol)) return address;
  static constexpr StatusInfo kRows[] = {
      {CUDA_ERROR_FILE_NOT_FOUND, "CUDA_ERROR_FILE_NOT_FOUND", "a library is missing"},
      {CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND, "CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND",
       "a library lacks a function"}};
  const StatusTable table{name_, false, detail::throw_as<CUDAError>, kRows};
  const Problem* unusable = problem();
  Diagnosis diagnosis(table, kRows[unusable != nullptr ? 0 : 1].code);
  diagnosis.reason =
      unusable != nullptr ? unusable->text : fmt::format("{} has no {}", path(), symbol);
  diagnosis.remedy = how_to_install_;
  detail::raise(std::move(diagnosis), {symbol, __FILE__, __func__, __LINE__});
}

void VendorLibrary::disable(Problem problem) {
  const State* old = state_.load();
  state_.store(new State{old != nullptr ? old->handle : nullptr, std::move(problem), old});
}

void VendorLibrary::substitute(SymbolLookup lookup) {
  TORCH_CHECK(state_.load() == nullptr, name_, " cannot be substituted after its first use");
  lookup_ = lookup;
}

namespace detail {

// Whichever of these two runs second sees the other's store, so a replacement is never bypassed.
void* EntryBase::exchange_replacement(void* replacement) const noexcept {
  void* displaced = replacement_.exchange(replacement);
  address_.store(nullptr);
  return displaced;
}

void EntryBase::remember(void* address) const noexcept {
  if (replacement_.load() != nullptr) return;
  address_.store(address);
  if (replacement_.load() != nullptr) address_.store(nullptr);
}

}  // namespace detail
}  // namespace c10::cuda::inline sconce
