#include <ATen/math/Generators.h>

#include <ATen/Context.h>
#include <ATen/native/random/Random.h>

namespace at::inline sconce {

CPUGeneratorImpl::CPUGeneratorImpl(uint64_t seed)
    : GeneratorImpl(kCPU), seed_(seed), next_key_(math::scramble(seed)) {}

void CPUGeneratorImpl::restart(uint64_t seed, uint64_t offset) {
  seed_ = seed;
  next_key_ = math::scramble(seed) + offset;
}

uint64_t CPUGeneratorImpl::get_offset() const { return next_key_ - math::scramble(seed_); }

intrusive_ptr<GeneratorImpl> CPUGeneratorImpl::clone() const {
  auto twin = intrusive_ptr<GeneratorImpl>::reclaim(new CPUGeneratorImpl(seed_));
  twin->set_offset(get_offset());
  return twin;
}

const Generator& Context::defaultGenerator(Device device) {
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) return native::cuda::default_generator(device);
#endif
  TORCH_CHECK(device.is_cpu(), "there is no generator for ", device);
  return detail::getDefaultCPUGenerator();
}

void manual_seed(uint64_t seed) {
  detail::getDefaultCPUGenerator().get<CPUGeneratorImpl>()->set_current_seed(seed);
#if SCONCE_WITH_CUDA
  native::cuda::seed_default_generators(seed);
#endif
}

native::DrawKey native::next_key(Device device, const OptionalGenerator& generator) {
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) return native::cuda::next_key(device, generator);
#endif
  if (device.is_meta()) return {};
  auto* const source =
      get_generator_or_default<CPUGeneratorImpl>(generator, at::detail::getDefaultCPUGenerator());
  return {.value = static_cast<int64_t>(source->next_key())};
}

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

Generator createCPUGenerator(uint64_t seed) { return make_generator<CPUGeneratorImpl>(seed); }

const Generator& getDefaultCPUGenerator() {
  static const Generator& generator = *new Generator(createCPUGenerator(0));
  return generator;
}

}  // namespace at::detail::inline sconce
