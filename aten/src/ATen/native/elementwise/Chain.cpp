#include <ATen/native/elementwise/Chain.h>

#include <ATen/core/Library.h>
#include <ATen/native/elementwise/StandIn.h>
#include <c10/util/ScopeGuard.h>

namespace at::inline sconce::native {
namespace {

using Value = Expression::Value;

// Until it finishes, the index of an input is its source.
class Recorder final : public ElementwiseRecorder {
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

  void note_results(TensorList results) {
    for (const Tensor& result : results) {
      TORCH_CHECK(result.defined(), "the callable returned an undefined tensor");
      TORCH_CHECK(result.sizes() == results[0].sizes(), "results of sizes ", results[0].sizes(),
                  " and ", result.sizes(), " cannot come from one kernel");
      TORCH_CHECK(result.device() == results[0].device(), "results on ", results[0].device(),
                  " and ", result.device(), " cannot come from one kernel");
      const Value value = value_of(result);
      chain_.expression.results.push_back(
          value.kind == Value::kStep ? value : copy_of(value, result.scalar_type()));
      chain_.result_types.push_back(result.scalar_type());
    }
  }

  Chain finish() && {
    for (const auto& [tensor, value] : known_) {
      TORCH_CHECK(!is_kept_outside(tensor, value),
                  "the callable kept a tensor that it did not return, which has no values");
    }
    drop_unused_steps();
    return std::move(chain_);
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

  size_t input_from(size_t source) {
    const size_t index = std::ranges::find(chain_.sources, source) - chain_.sources.begin();
    if (index == chain_.sources.size()) chain_.sources.push_back(source);
    return index;
  }

  // An unused input must not take part in broadcasting.
  void drop_unused_steps() {
    std::vector<bool> needed(chain_.expression.steps.size());
    for (const Value result : chain_.expression.results) needed[result.index] = true;
    for (size_t i = needed.size(); i-- > 0;) {
      for (const Value input : chain_.expression.steps[i].inputs) {
        if (needed[i] && input.kind == Value::kStep) needed[input.index] = true;
      }
    }
    std::vector<size_t> renumbered(needed.size());
    std::vector<Expression::Step> kept;
    for (size_t i = 0; i < needed.size(); ++i) {
      if (!needed[i]) continue;
      renumbered[i] = kept.size();
      for (Value& input : kept.emplace_back(std::move(chain_.expression.steps[i])).inputs) {
        if (input.kind == Value::kStep) {
          input.index = renumbered[input.index];
        } else if (input.kind == Value::kInput) {
          input.index = input_from(input.index);
        }
      }
    }
    chain_.expression.steps = std::move(kept);
    for (Value& result : chain_.expression.results) result.index = renumbered[result.index];
  }

  Chain chain_;
  size_t arguments_ = 0;
  SmallVector<Known, 16> known_;
};

// The kernels of the ops let through here end in elementwise(), which hands them to the recorder.
void admit_to_chain(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  const std::string& name = op.operator_name().name;
  const bool casts = name == "aten::to" || name == "aten::_to_copy" || name == "aten::type_as" ||
                     name == "aten::clone";
  TORCH_CHECK(op.unsafe_entry().elementwise || casts, op.operator_name(),
              " cannot be fused: it is not an elementwise op");
  op.redispatchBoxed(keys & DispatchKeySet(DispatchKeySet::FULL_AFTER, DispatchKey::Fuse), stack);
}

}  // namespace

Chain record_chain(ArrayRef<const Tensor*> arguments, at::detail::FusedChains::Replay replay,
                   const void* call) {
  Recorder recorder;
  {
    const c10::impl::IncludeDispatchKeyGuard recording(DispatchKey::Fuse);
    // Errors in the callable should name its ops and their lines.
    const c10::detail::OpCall outer = std::exchange(c10::detail::current_op, {});
    elementwise_recorder = &recorder;
    const auto restore = make_scope_exit([&] {
      elementwise_recorder = nullptr;
      c10::detail::current_op = outer;
    });
    recorder.note_results(replay(call, recorder.stand_ins_for(arguments)));
  }
  return std::move(recorder).finish();
}

}  // namespace at::inline sconce::native

TORCH_LIBRARY_IMPL(_, Fuse, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<&at::native::admit_to_chain>());
}
