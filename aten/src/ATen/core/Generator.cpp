#include <ATen/core/Generator.h>

#include <ATen/Functions.h>

#include <cstring>
#include <random>

namespace at::inline sconce {
namespace {

struct SavedState {
  uint64_t seed;
  uint64_t offset;
};

}  // namespace

GeneratorImpl& Generator::impl() const {
  TORCH_CHECK(defined(), "the generator is undefined");
  return *impl_;
}

uint64_t Generator::seed() {
  std::random_device entropy;
  const uint64_t chosen = std::uniform_int_distribution<uint64_t>()(entropy);
  set_current_seed(chosen);
  return chosen;
}

Tensor Generator::get_state() const {
  const SavedState saved{current_seed(), get_offset()};
  Tensor state = at::empty(sizeof(saved), kByte);
  std::memcpy(state.data_ptr(), &saved, sizeof(saved));
  return state;
}

void Generator::set_state(const Tensor& state) {
  SavedState saved{};
  TORCH_CHECK_TYPE(state.is_cpu() && state.scalar_type() == kByte,
                   "a generator's state is a Byte tensor on the CPU, not a ", state.toString());
  TORCH_CHECK(state.nbytes() == sizeof(saved), "a generator's state has ", sizeof(saved),
              " bytes, not ", state.nbytes());
  std::memcpy(&saved, state.contiguous().const_data_ptr(), sizeof(saved));
  impl().restart(saved.seed, saved.offset);
}

}  // namespace at::inline sconce
