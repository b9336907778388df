#include <ATen/native/cuda/elementwise/Stages.h>

#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/elementwise/AnchoredChains.h>
#include <ATen/native/elementwise/Binding.h>

namespace at::inline sconce::native::cuda {
namespace {

constexpr int64_t kLanesOfAMultiprocessor = 128;
/// What a small kernel of its own takes, in a graph.
constexpr int64_t kCyclesOfALaunch = 2000;

// A norm of a few long rows keeps a few multiprocessors busy, where a chain would use them all.
bool is_too_crowded(int64_t instructions, const LaunchConfig& config, const Card& card) {
  const int64_t blocks = int64_t{config.grid.x} * config.grid.y * config.grid.z;
  const int64_t threads = blocks * config.block.x * config.block.y;
  const int64_t lanes =
      std::min(threads / 2, std::min(blocks, card.multiprocessors) * kLanesOfAMultiprocessor);
  return instructions / lanes - instructions / (card.multiprocessors * kLanesOfAMultiprocessor) >
         kCyclesOfALaunch;
}

}  // namespace

const void* Stages::address_of(std::optional<size_t> argument) const {
  return argument ? raw_data(*arguments_[*argument]) : nullptr;
}

const Tensor& Stages::tensor_of(const StageSlot& slot) const {
  const Chain& stage = chain_.stage_of(slot);
  return stage.tensor(stage.sources[slot.index], arguments_);
}

const Tensor* Stages::plain_input() const {
  const std::optional<size_t> input = chain_.recorded.plain_input;
  const bool has_no_prologue = input && chain_.recorded.prologue.expression.results.size() == 1;
  return has_no_prologue && chain_.geometry.is_linear(0) ? arguments_[*input] : nullptr;
}

Access Stages::access_of(size_t slot, int64_t width) const {
  const Geometry& geometry = chain_.geometry;
  if (geometry.stride(0, slot) == 0) return Access::Splat;
  int64_t starts = 0;
  if (!geometry.is_linear(slot)) {
    starts = geometry.size(0);
    for (size_t dim = 1; dim < geometry.rank(); ++dim) starts |= geometry.stride(dim, slot);
  }
  const Tensor& tensor = tensor_of(chain_.text->slots[slot]);
  const int64_t bytes = tensor.element_size();
  return common_alignment(raw_data(tensor), starts * bytes) >=
                 std::min<int64_t>(width * bytes, kVectorBytes)
             ? Access::Aligned
             : Access::Shifted;
}

bool Stages::plan(int64_t width, const LaunchConfig& config) {
  const Geometry& geometry = chain_.geometry;
  const std::vector<StageSlot>& slots = chain_.text->slots;
  variant_.text = std::bit_cast<std::array<uint8_t, 4>>(chain_.text->id);
  variant_.rank = static_cast<uint8_t>(geometry.rank());
  variant_.ragged = geometry.rank() > 1 && geometry.size(0) % width != 0;
  auto* input = variant_.inputs.begin();
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].kind != StageSlot::Kind::Memory) continue;
    const Access access = access_of(i, width);
    *input++ = static_cast<uint8_t>(access) | (geometry.is_linear(i) ? StageVariant::kLinear : 0);
    loaded_bytes_[slots[i].in_epilogue] +=
        width * loaded_bytes(slots[i].dtype, access, variant_.ragged);
  }
  return !is_too_crowded(chain_.numel * (chain_.arithmetic + chain_.loading), config, device.card);
}

bool Stages::compile(const at::cuda::jit::Wanted& wanted) {
  if (at::cuda::jit::may_stand_in())
    return at::cuda::jit::specialised_if_ready(wanted, {}) != nullptr;
  at::cuda::jit::wait_for(wanted);
  return true;
}

// The parts stand in at any later size, so it is the first call that must wait for their kernels.
bool Stages::needs_parts_first() const {
  return !has_run_parts_.load(std::memory_order_relaxed) && at::cuda::jit::may_stand_in();
}

void* Stages::allocate_results() {
  const AnchoredChain& recorded = chain_.recorded;
  void* reduced = nullptr;
  for (const auto [in_epilogue, dtype] : recorded.results) {
    if (in_epilogue && recorded.anchor.reduced_sizes) {
      results_.push_back(allocate(*recorded.anchor.reduced_sizes, dtype, recorded.device));
      reduced = raw_data(results_.back());
    } else {
      results_.push_back(allocate(recorded.sizes, recorded.anchor.strides, dtype, recorded.device));
    }
  }
  return reduced;
}

// An ElementwiseArgs.
SmallVector<uint64_t, 64> Stages::stage_args() const {
  const Geometry& geometry = chain_.geometry;
  const std::vector<StageSlot>& slots = chain_.text->slots;
  SmallVector<uint64_t, 64> words{0, static_cast<uint64_t>(chain_.numel)};
  for (const StageSlot& slot : slots) {
    switch (slot.kind) {
      case StageSlot::Kind::Result:
        words.push_back(reinterpret_cast<uintptr_t>(raw_data(results_[slot.index])));
        break;
      case StageSlot::Kind::Memory:
        words.push_back(reinterpret_cast<uintptr_t>(raw_data(tensor_of(slot))));
        break;
      case StageSlot::Kind::HostTensor:
        words.push_back(by_value(tensor_of(slot)).word);
        break;
      case StageSlot::Kind::Number:
        words.push_back(by_value(chain_.stage_of(slot).numbers[slot.index]).word);
        break;
    }
  }
  for (size_t dim = 0; dim < geometry.rank(); ++dim) {
    const auto size = std::bit_cast<std::array<uint64_t, 2>>(Divider::by(geometry.size(dim)));
    words.append(size.begin(), size.end());
    for (size_t i = 0; i < slots.size(); ++i) words.push_back(geometry.stride(dim, i));
  }
  return words;
}

at::detail::FusedResults run_staged(const StagedChain& chain, ArrayRef<const Tensor*> arguments,
                                    std::atomic<bool>& has_run_parts) {
  at::detail::FusedResults results;
  const auto run = [&] {
    Stages stages(chain, arguments, has_run_parts);
    if (chain.recorded.anchor.launch(stages)) {
      results = std::move(stages).results();
    } else {
      has_run_parts.store(true, std::memory_order_relaxed);
    }
  };
  if (chain.recorded.device.is_meta()) {
    rehearse(run);
  } else {
    const DeviceGuard guard(chain.recorded.device);
    run();
  }
  return results;
}

}  // namespace at::inline sconce::native::cuda
