#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/cuda/jit/Kernel.h>
#include <c10/core/Device.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>

namespace at::cuda::inline sconce::jit {

/// How many loaded kernels the process keeps before it drops the one least recently asked for.
inline constexpr size_t kMaxCachedKernels = 4096;

namespace detail {

struct KernelKey {
  const void* family;
  int64_t device;
  std::array<uint64_t, 4> words;

  bool operator==(const KernelKey&) const = default;
};

template <class Variant>
inline char family_tag;

template <class Variant>
KernelKey key_of(DeviceIndex device, const Variant& variant) {
  static_assert(sizeof(Variant) <= sizeof(KernelKey::words));
  static_assert(std::has_unique_object_representations_v<Variant>,
                "a variant is compared as bytes, so it must have no padding");
  KernelKey key{&family_tag<Variant>, device, {}};
  std::memcpy(key.words.data(), &variant, sizeof(Variant));
  return key;
}

const Kernel* find_recent(const KernelKey& key);

}  // namespace detail

/// A kernel by name. `variant` is a struct of small integers whose type names the kernel family,
/// and `device` must be current.
struct Wanted {
  template <class Variant>
  Wanted(DeviceIndex device, const Variant& variant, std::function<KernelSource()> make_source)
      : key(detail::key_of(device, variant)), source(std::move(make_source)) {}

  /// For a family that declares `KernelSource kernel_source(const Variant&)` beside its variant.
  template <class Variant>
  Wanted(DeviceIndex device, const Variant& variant)
      : Wanted(device, variant, [variant] { return kernel_source(variant); }) {}

  detail::KernelKey key;
  std::function<KernelSource()> source;
};

// A kernel that these functions return is good until this thread's next lookup.

/// Null unless this thread has used it lately. Takes no lock and writes no shared memory.
template <class Variant>
const Kernel* recent_kernel(DeviceIndex device, const Variant& variant) {
  return detail::find_recent(detail::key_of(device, variant));
}

const Kernel& wait_for(const Wanted& wanted);

/// Compiles them side by side.
void wait_for_all(std::span<const Wanted> wanted);

/// Waits for the kernel. Takes the arguments of a Wanted, but makes one only on a miss.
template <class Variant, class... MakeSource>
const Kernel& get_kernel(DeviceIndex device, const Variant& variant,
                         const MakeSource&... make_source) {
  if (const Kernel* kernel = recent_kernel(device, variant)) [[likely]] {
    return *kernel;
  }
  return wait_for(Wanted(device, variant, std::cref(make_source)...));
}

/// Whether an op may run a general kernel while its specialised one compiles. Not if its answer
/// must be the same every time, nor if a graph would keep the launch for good.
bool may_stand_in();

/// Null while `specialised` compiles in the background. Always waits for `general`, the kernels
/// that take the same problem at any size, so that no later call has to.
const Kernel* specialised_if_ready(const Wanted& specialised, std::span<const Wanted> general);

/// The kernel for this very source and its headers as they are now. Reads them, so keep the result.
std::shared_ptr<const Kernel> load_kernel(DeviceIndex device, const KernelSource& source);

/// Sets it compiling, for a later load_kernel().
void compile_ahead(DeviceIndex device, const KernelSource& source);

/// What all of these functions do where they would wait for NVRTC.
enum class Patience : uint8_t {
  Wait,
  StartCompiling,  ///< And throw StillCompiling, for a caller that has another way.
  None,            ///< Only throw it.
};

/// For this thread.
class PatienceGuard {
 public:
  explicit PatienceGuard(Patience patience);
  PatienceGuard(const PatienceGuard&) = delete;
  PatienceGuard& operator=(const PatienceGuard&) = delete;
  ~PatienceGuard();

 private:
  Patience outer_;
};

}  // namespace at::cuda::inline sconce::jit
