#include <ATen/Fuse.h>

#include <ATen/native/common/OnGpu.h>
#include <ATen/native/common/RunAsOp.h>
#include <ATen/native/elementwise/Chain.h>
#include <c10/util/internal/BoundedCache.h>

#include <mutex>

namespace at::detail::inline sconce {
namespace {

using native::Chain;
using native::Expression;
using Signature = native::ChainSignature;

FusedResults run_step_by_step(const Chain& chain, ArrayRef<const Tensor*> inputs) {
  const auto& [steps, wanted] = chain.expression;
  std::vector<Tensor> values(steps.size());
  std::vector<size_t> last_use(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    for (const Expression::Value input : steps[i].inputs) {
      if (input.kind == Expression::Value::kStep) last_use[input.index] = i;
    }
  }
  for (const Expression::Value result : wanted) last_use[result.index] = values.size();

  for (size_t i = 0; i < values.size(); ++i) {
    const Expression::Step& step = steps[i];
    SmallVector<native::Operand, 4> operands;
    for (const Expression::Value input : step.inputs) {
      if (input.kind == Expression::Value::kNumber) {
        operands.emplace_back(chain.numbers[input.index]);
      } else {
        operands.emplace_back(input.kind == Expression::Value::kStep ? values[input.index]
                                                                     : *inputs[input.index]);
      }
    }
    values[i] = native::elementwise(step.computation, {}, operands);
    for (const Expression::Value input : step.inputs) {
      if (input.kind == Expression::Value::kStep && last_use[input.index] == i)
        values[input.index].reset();
    }
  }
  FusedResults results;
  for (const Expression::Value result : wanted) results.push_back(values[result.index]);
  return results;
}

}  // namespace

struct Recording {
  Chain chain;
  std::shared_ptr<const native::cuda::CustomElementwise> kernel;

  bool has_the_kernel_of(const Chain& other) const {
    return chain.expression == other.expression &&
           std::ranges::equal(chain.numbers, other.numbers, {}, &Scalar::type, &Scalar::type);
  }
};

struct FusedChains::Cache {
  using Entry = std::shared_ptr<const Recording>;

  explicit Cache(Record when) : keeps(when == Record::OncePerSignature) {}

  Entry find(const Signature& signature) {
    const std::scoped_lock lock(mutex);
    const Entry* entry = entries.find(signature);
    return entry != nullptr ? *entry : nullptr;
  }

  Entry add(Signature signature, Chain chain) {
    auto recording = std::make_shared<Recording>(Recording{std::move(chain), nullptr});
    Entry evicted;
    const std::scoped_lock lock(mutex);
#if SCONCE_WITH_CUDA
    if (!latest.kernel || !latest.has_the_kernel_of(recording->chain)) {
      latest = {recording->chain, native::cuda::fused_kernel(recording->chain)};
      latest.chain.captured.clear();
    }
    recording->kernel = latest.kernel;
#endif
    if (keeps) evicted = entries.add(std::move(signature), recording);
    return recording;
  }

  const bool keeps;
  std::mutex mutex;
  c10::detail::BoundedCache<Signature, Entry, native::kMaxSignatures, native::ChainSignatureHash>
      entries;
  Recording latest;  // spares a new signature the making of the same source again
};

FusedChains::FusedChains(Record when) : cache_(std::make_shared<Cache>(when)) {}

FusedResults FusedChains::run(ArrayRef<const Tensor*> tensors, ArrayRef<Scalar> numbers,
                              Replay replay, const void* call, CallSite site) const {
  // A mode wants to see each op; so does the recording of an enclosing chain.
  if (C10_UNLIKELY(!c10::detail::OperatorEntry::with_modes({}).empty())) {
    std::vector<Tensor> arguments;
    for (const Tensor* tensor : tensors) arguments.push_back(*tensor);
    return replay(call, arguments);
  }

  Signature signature = cache_->keeps ? native::signature_of(tensors, numbers) : Signature();
  Cache::Entry recording = cache_->keeps ? cache_->find(signature) : nullptr;
  if (recording == nullptr) {
    const c10::detail::OpFrame frame("fuse", site);
    for (const Tensor* tensor : tensors)
      TORCH_CHECK(tensor->defined(), "an argument is an undefined tensor");
    recording = cache_->add(std::move(signature), native::record_chain(tensors, replay, call));
  }

  const Chain& chain = recording->chain;
  SmallVector<const Tensor*, 8> inputs;
  for (const size_t source : chain.sources) inputs.push_back(&chain.tensor(source, tensors));
  return native::run_as_op("fuse", site, inputs, [&] {
#if SCONCE_WITH_CUDA
    if (std::ranges::any_of(
            inputs, [](const Tensor* input) { return native::is_for_gpu(input->device()); }))
      return native::cuda::run_fused(*recording->kernel, chain, inputs);
#endif
    return run_step_by_step(chain, inputs);
  });
}

}  // namespace at::detail::inline sconce
