#pragma once

#include <c10/core/GeneratorImpl.h>
#include <c10/util/Optional.h>

namespace at::inline sconce {

class Tensor;

/// A shared handle on a sequence of random numbers. Once a graph has captured a draw from it, to
/// set or read its place in that sequence waits for the device.
class TORCH_API Generator {
 public:
  Generator() = default;
  explicit Generator(intrusive_ptr<GeneratorImpl> impl) : impl_(std::move(impl)) {}

  bool defined() const noexcept { return static_cast<bool>(impl_); }
  bool operator==(const Generator&) const = default;
  Device device() const { return impl().device(); }
  std::mutex& mutex() const { return impl().mutex_; }

  void set_current_seed(uint64_t seed) { impl().set_current_seed(seed); }
  uint64_t current_seed() const { return impl().current_seed(); }
  /// Sets a seed that nobody can predict, and returns it.
  uint64_t seed();
  void set_offset(uint64_t offset) { impl().set_offset(offset); }
  uint64_t get_offset() const { return impl().get_offset(); }

  /// The seed and the offset, as 16 bytes on the CPU.
  Tensor get_state() const;
  void set_state(const Tensor& state);
  /// Goes on from the same place, on its own.
  Generator clone() const { return Generator(impl().clone()); }

  GeneratorImpl* unsafeGetGeneratorImpl() const noexcept { return impl_.get(); }
  template <class Impl>
  Impl* get() const {
    return static_cast<Impl*>(impl_.get());
  }

 private:
  GeneratorImpl& impl() const;

  intrusive_ptr<GeneratorImpl> impl_;
};

template <class Impl, class... Args>
Generator make_generator(Args&&... args) {
  return Generator(intrusive_ptr<GeneratorImpl>::reclaim(new Impl(std::forward<Args>(args)...)));
}

/// Throws unless `generator` is given and is for the device type of Impl.
template <class Impl>
Impl* check_generator(const std::optional<Generator>& generator) {
  TORCH_CHECK(generator, "expected a generator, but got none");
  TORCH_CHECK(generator->device().type() == Impl::device_type(), "expected a generator for ",
              Device(Impl::device_type()), ", but got one for ", generator->device());
  return generator->get<Impl>();
}

template <class Impl>
Impl* get_generator_or_default(const std::optional<Generator>& generator,
                               const Generator& fallback) {
  return generator && generator->defined() ? check_generator<Impl>(generator)
                                           : fallback.get<Impl>();
}

}  // namespace at::inline sconce
