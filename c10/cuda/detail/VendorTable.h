#pragma once

// Vendor libraries are never linked. Each is a constant-initialised struct of typed entries that
// find their function on first call, so one binary starts on any machine and any call can be faked.

#include <c10/macros/Macros.h>

#include <cuda.h>

#include <atomic>
#include <optional>
#include <string>
#include <type_traits>

namespace c10::cuda::inline sconce {

// A shared library that is opened on first use and never closed.
class C10_API VendorLibrary {
 public:
  // Why the library cannot be used.
  struct Problem {
    CUresult code;
    std::string text;
    std::string remedy;
  };
  // Initialises a library that has just been opened. Racing threads may each run it.
  using Start = std::optional<Problem> (*)(void* handle);
  // Stands in for dlsym.
  using SymbolLookup = void* (*)(const char* symbol);

  constexpr VendorLibrary(const char* name, const char* soname, const char* how_to_install,
                          Start start = nullptr)
      : name_(name), soname_(soname), how_to_install_(how_to_install), start_(start) {}

  const char* name() const { return name_; }

  // Opens the library if that has not been tried. Null means that it is usable.
  const Problem* problem();
  // True once it has been opened successfully. Opens nothing.
  bool is_running() const;
  // The file that was opened, with symbolic links resolved; empty if there is none.
  std::string path();

  // Null if the library is unusable or lacks the symbol.
  void* find(const char* symbol);
  // Like find(), but throws c10::CUDAError.
  void* require(const char* symbol);

  // For a Start function: these look into a library that is not yet known to be usable.
  static std::string path_of(void* handle);
  void* symbol_in(void* handle, const char* symbol) const;

  // Makes the library unusable from now on.
  void disable(Problem problem);
  // Takes symbols from `lookup` instead of a file. Must precede the first use.
  void substitute(SymbolLookup lookup);

 private:
  struct State;
  const State& state();

  const char* name_;
  const char* soname_;
  const char* how_to_install_;
  Start start_;
  SymbolLookup lookup_ = nullptr;
  std::atomic<const State*> state_{nullptr};
};

namespace detail {

class C10_API EntryBase {
 public:
  constexpr EntryBase(VendorLibrary& library, const char* symbol)
      : library_(&library), symbol_(symbol) {}

  // Makes the next call look the function up again.
  void forget() const noexcept { address_.store(nullptr, std::memory_order_release); }
  // Routes calls to an Entry::Replacement, or to the library for null. Returns the one it
  // displaces.
  void* exchange_replacement(void* replacement) const noexcept;

 protected:
  void remember(void* address) const noexcept;

  mutable std::atomic<void*> address_{nullptr};
  mutable std::atomic<void*> replacement_{nullptr};
  VendorLibrary* library_;
  const char* symbol_;
};

}  // namespace detail

template <class Signature>
class Entry;

// One function of a vendor library. A warm call is a load, a test and an indirect call.
template <class Result, class... Args>
class Entry<Result(Args...)> : public detail::EntryBase {
 public:
  using Signature = Result(Args...);
  using EntryBase::EntryBase;

  struct Replacement {
    virtual ~Replacement() = default;
    virtual Result call(Args... args) = 0;
  };

  C10_ALWAYS_INLINE Result operator()(Args... args) const {
    auto* const function = reinterpret_cast<Signature*>(address_.load(std::memory_order_acquire));
    return C10_LIKELY(function != nullptr) ? function(args...) : call_unresolved(args...);
  }

  // Calls the library itself, whatever replaces this entry. The driver's entries answer with a
  // status when it is unusable, so that destructors can call them; other libraries' entries throw.
  Result call_library(Args... args) const {
    constexpr bool kIsDriver = std::is_same_v<Result, CUresult>;
    void* const address = kIsDriver ? library_->find(symbol_) : library_->require(symbol_);
    if constexpr (kIsDriver) {
      if (address == nullptr) {
        const auto* problem = library_->problem();
        return problem != nullptr ? problem->code : CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
      }
    }
    remember(address);
    return reinterpret_cast<Signature*>(address)(args...);
  }

 private:
  [[gnu::cold, gnu::noinline]] Result call_unresolved(Args... args) const {
    auto* replacement = static_cast<Replacement*>(replacement_.load(std::memory_order_acquire));
    return replacement != nullptr ? replacement->call(args...) : call_library(args...);
  }
};

}  // namespace c10::cuda::inline sconce

// Declares the entry for FUNCTION inside a table that has a static member `library`. The vendors'
// headers rename functions by macro (cuMemAlloc to cuMemAlloc_v2); the symbol is the renamed one.
#define C10_VENDOR_ENTRY(FUNCTION) \
  ::c10::cuda::Entry<decltype(::FUNCTION)> FUNCTION{library, C10_STRINGIZE(FUNCTION)};
