#pragma once

#include <ATen/core/dispatch/OperatorEntry.h>

#include <deque>
#include <map>
#include <mutex>
#include <set>

namespace c10::detail::inline sconce {

/// Everything that has been registered, from which each operator's table is computed.
class Registry {
 public:
  static Registry& instance();

  /// Only one TORCH_LIBRARY may define a namespace.
  void claim_namespace(const std::string& name, const std::string& origin);
  void release_namespace(const std::string& name);

  OperatorEntry& define(FunctionSchema schema, const std::string& origin);
  void undefine(const OperatorName& name);

  /// A kernel may come before its schema, since static initialisers run in any order. Users may
  /// register over a built-in kernel, but not over each other's.
  void add_kernel(const OperatorName& name, DispatchKey key, KernelFunction kernel,
                  const std::string& origin);
  void remove_kernel(const OperatorName& name, DispatchKey key);
  void add_builtin_kernel(const OperatorEntry& op, DispatchKeySet keys, KernelFunction kernel);

  void add_fallback(DispatchKey key, KernelFunction kernel, const std::string& origin);
  void remove_fallback(DispatchKey key);

  /// Throws unless the signature suits the schema. Equal C++ types give equal results.
  const void* intern(const OperatorEntry& op, const Signature& signature);

  const OperatorEntry* find(const OperatorName& name);
  std::vector<OperatorName> names();
  DispatchKeySet registered_keys(const OperatorEntry& op);
  bool is_missing(const RegisteredKernel& kernel) const { return &kernel == &missing_; }
  /// Whether a user's kernel stands in for a built-in one on the CPU or CUDA.
  bool has_overrides() const noexcept { return overrides_.load(std::memory_order_relaxed) != 0; }

 private:
  using KernelsByKey = std::map<DispatchKey, const RegisteredKernel*>;
  struct Operator : OperatorEntry {
    std::string plain_name;
    std::string origin;
    bool defined = false;
    KernelsByKey builtin_kernels;
    KernelsByKey kernels;
  };

  Registry();
  Operator& entry(const OperatorName& name);
  const RegisteredKernel* keep(KernelFunction kernel, const std::string& origin);
  const void* intern(const Signature& signature);
  const RegisteredKernel* choose(const Operator& op, DispatchKey key) const;
  void update_table(Operator& op) const;
  static DispatchKeySet keys_of(const Operator& op);
  static void check_signature(const Operator& op, const FunctionSchema& schema,
                              const Signature& signature, const std::string& what);

  std::atomic<int> overrides_ = 0;
  std::mutex mutex_;
  std::map<std::string, Operator> operators_;
  std::map<std::string, std::string> namespaces_;
  KernelsByKey fallbacks_;
  std::deque<RegisteredKernel> kernels_;
  std::set<std::string, std::less<>> signatures_;
  const RegisteredKernel missing_;
};

}  // namespace c10::detail::inline sconce
