#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/cuda/jit/Kernel.h>
#include <c10/core/Device.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>

namespace at::inline sconce::cuda::jit {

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

/// Looks in the calling thread's own table, so it takes no lock and writes no shared memory.
const Kernel* find_recent(const KernelKey& key);
const Kernel& find_shared(const KernelKey& key, KernelSource (*make_source)(const void*),
                          const void* argument);

}  // namespace detail

/// The kernel for `variant` on `device`, which must be current. `variant` is a struct of small
/// integers whose type names the kernel family; `make_source()` runs only on a miss. The result
/// is good until this thread's next lookup.
template <class Variant, class MakeSource>
const Kernel& get_kernel(DeviceIndex device, const Variant& variant,
                         const MakeSource& make_source) {
  static_assert(sizeof(Variant) <= sizeof(detail::KernelKey::words));
  static_assert(std::has_unique_object_representations_v<Variant>,
                "a variant is compared as bytes, so it must have no padding");
  detail::KernelKey key{&detail::family_tag<Variant>, device, {}};
  std::memcpy(key.words.data(), &variant, sizeof(Variant));
  if (const Kernel* kernel = detail::find_recent(key)) [[likely]] {
    return *kernel;
  }
  const auto call = [](const void* f) { return (*static_cast<const MakeSource*>(f))(); };
  return detail::find_shared(key, call, &make_source);
}

/// For a family that declares `KernelSource kernel_source(const Variant&)` beside its variant.
template <class Variant>
const Kernel& get_kernel(DeviceIndex device, const Variant& variant) {
  return get_kernel(device, variant, [&] { return kernel_source(variant); });
}

/// The kernel for this very source and its headers as they are now. Reads them, so keep the result.
std::shared_ptr<const Kernel> load_kernel(DeviceIndex device, const KernelSource& source);

}  // namespace at::inline sconce::cuda::jit
