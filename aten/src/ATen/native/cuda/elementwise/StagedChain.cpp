#include <ATen/native/cuda/elementwise/StagedChain.h>

#include <ATen/math/Functor.h>
#include <ATen/native/elementwise/AnchoredChains.h>
#include <ATen/native/elementwise/Binding.h>
#include <c10/util/accumulate.h>

namespace at::inline sconce::native::cuda {
namespace {

// Stages count in 32 bits, and divide for each dimension.
constexpr int64_t kMostStagedElements = int64_t{1} << 30;
constexpr size_t kMostStagedDimensions = 4;

std::vector<StageSlot> slots_of(const AnchoredChain& chain, ArrayRef<const Tensor*> arguments) {
  using enum StageSlot::Kind;
  std::vector<StageSlot> slots;
  for (const bool in_epilogue : {false, true}) {
    const Chain& stage = in_epilogue ? chain.epilogue : chain.prologue;
    if (in_epilogue && chain.anchor.reduced_sizes) break;
    for (size_t i = 0; i < chain.results.size(); ++i) {
      if (chain.results[i].in_epilogue == in_epilogue)
        slots.push_back({Result, in_epilogue, chain.results[i].dtype, i});
    }
    for (size_t i = 0; i < stage.sources.size(); ++i) {
      if (stage.sources[i] == kAnchorSource) continue;
      const Tensor& tensor = stage.tensor(stage.sources[i], arguments);
      slots.push_back(tensor.is_cpu()
                          ? StageSlot{HostTensor, in_epilogue, by_value(tensor).dtype, i}
                          : StageSlot{Memory, in_epilogue, tensor.scalar_type(), i});
    }
    for (size_t i = 0; i < stage.numbers.size(); ++i)
      slots.push_back({Number, in_epilogue, by_value(stage.numbers[i]).dtype, i});
  }
  return slots;
}

bool can_be_staged(const Chain& stage) {
  return std::ranges::none_of(stage.expression.steps, [](const Expression::Step& step) {
    return step.computation.checked;
  });
}

int64_t instructions_of(const Chain& stage) {
  constexpr int64_t kPlain = 3, kDivision = 10, kTranscendental = 20;  // With their casts.
  int64_t count = 0;
  for (const Expression::Step& step : stage.expression.steps) {
    const FunctorId functor = step.computation.functor;
    if ((functor_info(functor).rules & math::kTranscendental) != 0) {
      count += kTranscendental;
    } else if (functor != FunctorId::Copy) {
      count += functor == FunctorId::Div ? kDivision : kPlain;
    }
  }
  return count;
}

bool has_the_text_of(const StagedChain& earlier, const AnchoredChain& chain,
                     const std::vector<StageSlot>& slots) {
  return earlier.text->slots == slots &&
         earlier.recorded.prologue.expression == chain.prologue.expression &&
         earlier.recorded.epilogue.expression == chain.epilogue.expression &&
         earlier.recorded.epilogue.sources == chain.epilogue.sources;
}

}  // namespace

std::shared_ptr<const StagedChain> staged(AnchoredChain chain, ArrayRef<const Tensor*> arguments,
                                          const StagedChain* earlier) {
  auto made = std::make_shared<StagedChain>(std::move(chain));
  const AnchoredChain& recorded = made->recorded;
  made->numel = multiply_integers(recorded.sizes);
  if (made->numel == 0 || made->numel > kMostStagedElements || recorded.device.is_cpu() ||
      !can_be_staged(recorded.prologue) || !can_be_staged(recorded.epilogue))
    return nullptr;

  std::vector<StageSlot> slots = slots_of(recorded, arguments);
  Geometry& geometry = made->geometry = Geometry(recorded.sizes, slots.size() + 1);
  Geometry walk(recorded.sizes, 1);
  walk.set_strides(0, recorded.sizes, recorded.anchor.strides);
  geometry.set_strides(slots.size(), recorded.sizes, recorded.anchor.strides);
  size_t inputs = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (c10::detail::is_storage_only(slots[i].dtype)) return nullptr;
    if (slots[i].kind != StageSlot::Kind::Memory) continue;
    const Chain& stage = made->stage_of(slots[i]);
    const Tensor& tensor = stage.tensor(stage.sources[slots[i].index], arguments);
    if (++inputs > StageVariant::kMostInputs ||
        TensorImpl::required_bytes(tensor.sizes(), tensor.strides(), 0, 1) > INT32_MAX)
      return nullptr;
    geometry.set_strides(i, tensor.sizes(), tensor.strides());
    // A multiprocessor loads a byte in the time of two instructions. The anchor reads one input.
    if (inputs > 1) made->loading += 2 * tensor.element_size();
  }
  geometry.simplify(walk.memory_order());
  if (geometry.rank() > kMostStagedDimensions) return nullptr;
  // An elementwise kernel turns such an operand in shared memory, which is quicker.
  for (size_t i = 0; i < slots.size(); ++i) {
    if (geometry.stride(0, i) > 1) return nullptr;
  }

  made->arithmetic = instructions_of(recorded.prologue) + instructions_of(recorded.epilogue);
  if (earlier != nullptr && has_the_text_of(*earlier, recorded, slots)) {
    made->text = earlier->text;
  } else {
    made->text = std::make_shared<StageText>(text_of_stages(recorded, std::move(slots)));
  }
  return made;
}

}  // namespace at::inline sconce::native::cuda
