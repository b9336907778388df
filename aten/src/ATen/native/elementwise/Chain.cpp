#include <ATen/native/elementwise/Chain.h>

#include <ATen/core/Library.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/elementwise/ChainParts.h>
#include <ATen/native/elementwise/StandIn.h>
#include <c10/util/ScopeGuard.h>

#include <bit>

namespace at::inline sconce::native {
namespace {

using Value = Expression::Value;

// Until it finishes, the index of an input is its source.
class Recorder final : public ElementwiseRecorder, public AnchorRecorder {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // An op on a stand-in that the callable kept would read memory that is not there.
  ~Recorder() {
    for (const auto& [tensor, value] : known_) {
      if (is_kept_outside(tensor, value))
        tensor.unsafeGetTensorImpl()->set_sizes_and_strides({0}, {1}, 0);
    }
  }

  SmallVector<Tensor, 6> stand_ins_for(ArrayRef<const Tensor*> arguments) {
    arguments_ = arguments.size();
    SmallVector<Tensor, 6> stand_ins;
    for (const Tensor* argument : arguments) {
      const size_t index = stand_ins.size();
      if (const size_t first = first_use_of(*argument, arguments); first < index) {
        stand_ins.push_back(Tensor(stand_ins[first]));
        continue;
      }
      size_t alias = 0;
      while (!arguments[alias]->is_alias_of(*argument)) ++alias;
      Storage storage =
          alias < index ? stand_ins[alias].storage() : stand_in_for(argument->storage());
      stand_ins.push_back(
          remember(stand_in_for(*argument, std::move(storage)), {Value::kInput, index}));
    }
    return stand_ins;
  }

  Tensor record(const Computation& computation, Destination destination,
                ArrayRef<Operand> inputs) override {
    Expression::Step step{computation, {}};
    for (const Operand& input : inputs) {
      step.inputs.push_back(input.tensor != nullptr ? value_of(*input.tensor)
                                                    : number(input.number));
    }
    const Value result = add(std::move(step));
    const Tensor made = stand_in_for_result(inputs, computation.result);
    if (destination.tensor == nullptr) return remember(made, result);

    const Tensor& out = *destination.tensor;
    TORCH_CHECK(value_of(out).kind == Value::kStep,
                "cannot be fused: it writes to a tensor from outside the chain");
    TORCH_CHECK(out.sizes() == made.sizes(), "a result of sizes ", made.sizes(),
                " cannot be written to a tensor of sizes ", out.sizes());
    find(out)->value = copy_of(result, out.scalar_type());
    return {};
  }

  Tensor record(Anchor anchor, const Tensor& input, const Tensor* weight,
                const Tensor* bias) override {
    TORCH_CHECK(!anchored_, "cannot be fused: the chain has its norm or reduction already");
    for (const Tensor* parameter : {weight, bias}) {
      if (parameter != nullptr && !(argument_for(parameter) && parameter->is_contiguous()))
        anchor.launch = nullptr;
    }
    const ScalarType dtype = anchor.result_type;
    const Tensor result =
        stand_in_for(anchor.reduced_sizes ? allocate(*anchor.reduced_sizes, dtype, kMeta)
                                          : allocate(input.sizes(), anchor.strides, dtype, kMeta),
                     input.device());
    anchored_ = {std::move(anchor),   DimVector(input.sizes()), input.scalar_type(),
                 input.device(),      argument_for(weight),     argument_for(bias),
                 argument_for(&input)};
    anchor_input_ = step_of(input);
    anchor_result_ = copy_of({Value::kInput, kAnchorSource}, dtype);
    return remember(result, anchor_result_);
  }

  void note_results(TensorList results) {
    for (const Tensor& result : results) {
      TORCH_CHECK(result.defined(), "the callable returned an undefined tensor");
      const Value value = step_of(result);
      chain_.expression.results.push_back(value);
      if (anchored_ && anchored_->anchor.reduced_sizes && value == anchor_result_) continue;
      const IntArrayRef sizes = anchored_ ? IntArrayRef(anchored_->sizes) : results[0].sizes();
      TORCH_CHECK(result.sizes() == sizes, "results of sizes ", sizes, " and ", result.sizes(),
                  " cannot come from one kernel");
      TORCH_CHECK(result.device() == results[0].device(), "results on ", results[0].device(),
                  " and ", result.device(), " cannot come from one kernel");
    }
  }

  Chain finish() const {
    check_that_none_is_kept();
    return part_of(chain_, chain_.expression.results);
  }

  std::optional<AnchoredChain> finish_anchored() && {
    check_that_none_is_kept();
    if (!anchored_ || !anchored_->anchor.launch) return std::nullopt;
    const std::vector<bool> is_after = find_steps_after_anchor(chain_);
    std::vector<Value> before{anchor_input_};
    std::vector<Value> after;
    for (const Value result : chain_.expression.results) {
      (is_after[result.index] ? after : before).push_back(result);
      anchored_->results.push_back(
          {is_after[result.index], chain_.expression.steps[result.index].computation.result});
    }
    if (anchored_->anchor.reduced_sizes && after != std::vector{anchor_result_})
      return std::nullopt;
    anchored_->prologue = part_of(chain_, before);
    anchored_->epilogue = part_of(chain_, after);
    return std::move(anchored_);
  }

 private:
  struct Known {
    Tensor tensor;  // Holding it keeps its address from being taken by another.
    Value value;
  };

  bool is_kept_outside(const Tensor& tensor, Value value) const {
    const bool is_captured = value.kind == Value::kInput && value.index >= arguments_;
    return !is_captured && tensor.use_count() > 1;
  }

  Value add(Expression::Step step) {
    chain_.expression.steps.push_back(std::move(step));
    return {Value::kStep, chain_.expression.steps.size() - 1};
  }

  Value copy_of(Value value, ScalarType dtype) {
    return add({{FunctorId::Copy, dtype, dtype, dtype}, {value}});
  }

  Value number(const Scalar& number) {
    chain_.numbers.push_back(number);
    return {Value::kNumber, chain_.numbers.size() - 1};
  }

  Tensor remember(const Tensor& tensor, Value value) {
    known_.push_back({tensor, value});
    return tensor;
  }

  Known* find(const Tensor& tensor) {
    return std::ranges::find_if(known_,
                                [&](const Known& each) { return each.tensor.is_same(tensor); });
  }

  Value value_of(const Tensor& tensor) {
    if (const Known* found = find(tensor); found != known_.end()) return found->value;
    chain_.captured.push_back(tensor);
    const Value value{Value::kInput, arguments_ + chain_.captured.size() - 1};
    remember(tensor, value);
    return value;
  }

  Value step_of(const Tensor& tensor) {
    const Value value = value_of(tensor);
    return value.kind == Value::kStep ? value : copy_of(value, tensor.scalar_type());
  }

  std::optional<size_t> argument_for(const Tensor* tensor) {
    if (tensor == nullptr) return std::nullopt;
    const Value value = value_of(*tensor);
    return value.kind == Value::kInput && value.index < arguments_ ? std::optional(value.index)
                                                                   : std::nullopt;
  }

  void check_that_none_is_kept() const {
    for (const auto& [tensor, value] : known_) {
      TORCH_CHECK(!is_kept_outside(tensor, value),
                  "the callable kept a tensor that it did not return, which has no values");
    }
  }

  Chain chain_;
  size_t arguments_ = 0;
  SmallVector<Known, 16> known_;
  std::optional<AnchoredChain> anchored_;
  Value anchor_input_{}, anchor_result_{};
};

// The kernels of the ops let through here end in elementwise(), which hands them to the recorder.
void admit_to_chain(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  const std::string& name = op.operator_name().name;
  const bool casts = name == "aten::to" || name == "aten::_to_copy" || name == "aten::type_as" ||
                     name == "aten::clone";
  const bool anchors = anchor_recorder != nullptr && is_anchor(op.unsafe_entry().display_name);
  TORCH_CHECK(op.unsafe_entry().elementwise || casts || anchors, op.operator_name(),
              " cannot be fused: it is not an elementwise op");
  op.redispatchBoxed(keys & DispatchKeySet(DispatchKeySet::FULL_AFTER, DispatchKey::Fuse), stack);
}

void record_into(Recorder& recorder, ArrayRef<const Tensor*> arguments,
                 at::detail::FusedChains::Replay replay, const void* call) {
  const c10::impl::IncludeDispatchKeyGuard recording(DispatchKey::Fuse);
  // Errors in the callable should name its ops and their lines.
  const c10::detail::OpCall outer = std::exchange(c10::detail::current_op, {});
  elementwise_recorder = &recorder;
  const auto restore = make_scope_exit([&] {
    elementwise_recorder = nullptr;
    anchor_recorder = nullptr;
    c10::detail::current_op = outer;
  });
  recorder.note_results(replay(call, recorder.stand_ins_for(arguments)));
}

}  // namespace

SCONCE_THREAD_LOCAL AnchorRecorder* anchor_recorder;

bool is_anchor(std::string_view name) {
  constexpr std::string_view kNames[] = {"_log_softmax", "_safe_softmax", "_softmax",  "all",
                                         "amax",         "amin",          "any",       "group_norm",
                                         "layer_norm",   "log_softmax",   "logsumexp", "mean",
                                         "prod",         "rms_norm",      "softmax",   "sum"};
  return std::ranges::count(kNames, name) != 0;
}

ChainSignature signature_of(ArrayRef<const Tensor*> tensors, ArrayRef<Scalar> numbers) {
  ChainSignature signature{static_cast<int64_t>(tensors.size())};
  for (const Tensor* tensor : tensors) {
    const Device device = tensor->device();
    const int64_t traits[] = {tensor->dim(), static_cast<int64_t>(tensor->scalar_type()),
                              static_cast<int64_t>(device.type()), device.index(),
                              static_cast<int64_t>(first_use_of(*tensor, tensors))};
    signature.append(std::begin(traits), std::end(traits));
    signature.append(tensor->sizes().begin(), tensor->sizes().end());
    signature.append(tensor->strides().begin(), tensor->strides().end());
  }
  for (const Scalar& number : numbers) {
    signature.push_back(static_cast<int64_t>(number.type()));
    signature.push_back(number.exceeds_int64() ? 1 : 0);
    signature.push_back(number.isFloatingPoint() ? std::bit_cast<int64_t>(number.toDouble())
                                                 : static_cast<int64_t>(number.toUInt64()));
  }
  return signature;
}

Chain record_chain(ArrayRef<const Tensor*> arguments, at::detail::FusedChains::Replay replay,
                   const void* call) {
  Recorder recorder;
  record_into(recorder, arguments, replay, call);
  return recorder.finish();
}

std::optional<AnchoredChain> record_anchored_chain(ArrayRef<const Tensor*> arguments,
                                                   at::detail::FusedChains::Replay replay,
                                                   const void* call) {
  Recorder recorder;
  anchor_recorder = &recorder;
  record_into(recorder, arguments, replay, call);
  return std::move(recorder).finish_anchored();
}

}  // namespace at::inline sconce::native

TORCH_LIBRARY_IMPL(_, Fuse, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<&at::native::admit_to_chain>());
}
