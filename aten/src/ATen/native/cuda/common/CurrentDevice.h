#pragma once

#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/cuda/common/Card.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

#include <vector>

namespace at::inline sconce::native::cuda {

/// A family whose general kernel does not take every size alone names the others with an overload.
template <class Variant>
std::vector<Variant> companions(const Variant& /*general*/) {
  return {};
}

template <class Plan>
struct Chosen {
  Plan plan;
  const at::cuda::jit::Kernel* kernel;  ///< Good until this thread's next lookup.

  template <class Args>
  void launch(const Args& args) const {
    c10::cuda::launch(*kernel, plan.config, args);
  }
};

/// Carries out a policy's plans.
struct CurrentDevice {
  /// The plan that `policy` gives for this card if its kernel is compiled, or else the general one.
  template <class Policy>
  auto choose(const Policy& policy) const {
    Chosen<decltype(policy(card))> chosen{policy(card), nullptr};
    chosen.kernel = at::cuda::jit::recent_kernel(index, chosen.plan.variant);
    if (chosen.kernel == nullptr) [[unlikely]]
      choose_slowly(chosen, policy);
    return chosen;
  }

  /// Waits for the kernel, so it is for a variant that no size decides.
  template <class Variant, class Args>
  void launch(const Variant& variant, const LaunchConfig& config, const Args& args) const {
    c10::cuda::launch(at::cuda::jit::get_kernel(index, variant), config, args);
  }

  /// For an op that has another way. Null while the kernel compiles, unless the op must wait.
  template <class Variant>
  const at::cuda::jit::Kernel* if_ready(const Variant& variant) const {
    namespace jit = at::cuda::jit;
    if (const jit::Kernel* const kernel = jit::recent_kernel(index, variant)) return kernel;
    return jit::may_stand_in() ? jit::specialised_if_ready({index, variant}, {})
                               : &jit::wait_for({index, variant});
  }

  /// Compiles them side by side, if any is missing.
  template <class Variants>
  void wait_for_all(const Variants& variants) const {
    for (const auto& variant : variants) {
      if (at::cuda::jit::recent_kernel(index, variant) == nullptr) [[unlikely]]
        return at::cuda::jit::wait_for_all(wanted(variants));
    }
  }

  template <class Variants>
  std::vector<at::cuda::jit::Wanted> wanted(const Variants& variants) const {
    std::vector<at::cuda::jit::Wanted> all;
    all.reserve(variants.size() + 1);
    for (const auto& variant : variants) all.emplace_back(index, variant);
    return all;
  }

  static DataPtr workspace(int64_t count, size_t bytes_each) {
    return c10::cuda::CUDACachingAllocator::get()->allocate(count * bytes_each);
  }

  DeviceIndex index = c10::cuda::current_device();
  const cudaDeviceProp& properties = c10::cuda::device_properties(index);
  Card card{properties.multiProcessorCount, properties.major >= 9};

 private:
  template <class Plan, class Policy>
  SCONCE_COLD void choose_slowly(Chosen<Plan>& chosen, const Policy& policy) const {
    namespace jit = at::cuda::jit;
    if (jit::may_stand_in()) {
      Card any_size = card;
      any_size.general = true;
      const Plan general = policy(any_size);
      std::vector<jit::Wanted> kernels = wanted(companions(general.variant));
      kernels.emplace_back(index, general.variant);
      chosen.kernel = jit::specialised_if_ready({index, chosen.plan.variant}, kernels);
      if (chosen.kernel != nullptr) return;
      chosen.plan = general;
    }
    chosen.kernel = &jit::get_kernel(index, chosen.plan.variant);
  }
};

}  // namespace at::inline sconce::native::cuda
