#pragma once

#include <ATen/core/dispatch/TypedCall.h>
#include <ATen/core/stack.h>

namespace c10::inline sconce {

template <class Function>
class TypedOperatorHandle;

/// An operator. Cheap to copy, and valid for the life of the process.
class TORCH_API OperatorHandle {
 public:
  explicit OperatorHandle(const detail::OperatorEntry& entry) : entry_(&entry) {}

  const OperatorName& operator_name() const { return entry_->name; }
  bool hasSchema() const { return entry_->schema.has_value(); }
  const FunctionSchema& schema() const;
  /// Whether a kernel was registered under this very key.
  bool hasKernelForDispatchKey(DispatchKey key) const;
  /// Whether a call under this key finds a kernel, be it a composite one or a fallback.
  bool hasComputedKernelForDispatchKey(DispatchKey key) const;
  bool operator==(const OperatorHandle&) const = default;

  /// Throws unless `Function` matches the schema.
  template <class Function>
  TypedOperatorHandle<Function> typed() const {
    return {*this, check_signature(detail::Boxing<Function>::kSignature)};
  }

  /// Replaces the arguments on top of the stack, all of them given, with the results.
  void callBoxed(Stack* stack, CallSite site = std::source_location::current()) const;
  void callBoxed(Stack& stack, CallSite site = std::source_location::current()) const {
    callBoxed(&stack, site);
  }
  /// Goes on with a call, from a fallback, under the highest of `keys`.
  void redispatchBoxed(DispatchKeySet keys, Stack* stack) const;

  const detail::OperatorEntry& unsafe_entry() const { return *entry_; }

 private:
  const void* check_signature(const detail::Signature& signature) const;

  const detail::OperatorEntry* entry_;
};

template <class Return, class... Args>
class TypedOperatorHandle<Return(Args...)> : public OperatorHandle {
  using Call = detail::TypedCall<Return(Args...)>;

 public:
  Return call(Args... args, CallSite site = std::source_location::current()) const {
    return Call::call(unsafe_entry(), signature_, site, args...);
  }
  Return redispatch(DispatchKeySet keys, Args... args) const {
    return Call::redispatch(unsafe_entry(), signature_, keys, args...);
  }

 private:
  friend class OperatorHandle;
  TypedOperatorHandle(OperatorHandle op, const void* signature)
      : OperatorHandle(op), signature_(signature) {}

  const void* signature_;
};

/// Finds operators by name. torch::Library registers them.
class TORCH_API Dispatcher {
 public:
  static Dispatcher& singleton();

  std::optional<OperatorHandle> findSchema(const OperatorName& name) const;
  OperatorHandle findSchemaOrThrow(const char* name, const char* overload_name) const;
  std::vector<OperatorName> getAllOpNames() const;

  void callBoxed(const OperatorHandle& op, Stack* stack,
                 CallSite site = std::source_location::current()) const {
    op.callBoxed(stack, site);
  }
  void redispatchBoxed(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) const {
    op.redispatchBoxed(keys, stack);
  }

 private:
  Dispatcher() = default;
};

}  // namespace c10::inline sconce
