// An extension's schemas and kernels.

#include <torch/internal/stable_abi/Values.h>
#include <torch/library.h>

class TorchLibraryOpaque {
 public:
  std::optional<torch::Library> library;  // None if it failed, or is for a key that Sconce lacks.
};

namespace torch::inline sconce::stable_abi {
namespace {

using c10::DispatchKey;
using StableKernel = void (*)(StableIValue* words, uint64_t arguments, uint64_t results);

class BoxedKernel final : public c10::OperatorKernel {
 public:
  explicit BoxedKernel(StableKernel kernel) : kernel_(kernel) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                  c10::Stack* stack) const {
    const auto& arguments = op.schema().arguments();
    const auto& returns = op.schema().returns();
    c10::SmallVector<StableIValue, 16> words(std::max(arguments.size(), returns.size()), 0);
    pack(arguments, torch::jit::last(*stack, arguments.size()), words.data());
    stack->resize(stack->size() - arguments.size());
    try {
      call_extension([&] { kernel_(words.data(), arguments.size(), returns.size()); });
    } catch (const c10::Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      AT_ERROR(error.what());  // which adds the operator and the caller's line
    } catch (...) {
      AT_ERROR("its kernel threw an exception of an unknown type");
    }
    unpack(returns, words.data(), *stack);
  }

 private:
  StableKernel kernel_;
};

// No call has any other key, such as Autograd or MPS.
std::optional<DispatchKey> key_named(std::string_view name) {
  if (name == "CompositeExplicitAutogradNonFunctional")
    return DispatchKey::CompositeExplicitAutograd;
  if (name == "BackendSelect") return DispatchKey::CompositeImplicitAutograd;
  for (const DispatchKey key :
       {DispatchKey::CPU, DispatchKey::CUDA, DispatchKey::PrivateUse1, DispatchKey::Meta,
        DispatchKey::CompositeExplicitAutograd, DispatchKey::CompositeImplicitAutograd}) {
    if (name == c10::toString(key)) return key;
  }
  return std::nullopt;
}

// PyTorch's older headers drop these statuses, and its newer ones throw as the library starts,
// which ends the process. So the loader is told in their place.
template <class Body>
AOTITorchError registering(const Body& body) {
  const AOTITorchError status = status_of(body);
  if (status == 0 || torch::detail::tell_loader_of(last_failure_text())) return 0;
  TORCH_WARN("an extension failed to register an operator: ", last_failure_text());
  return status;
}

AOTITorchError open(Library::Kind kind, const char* name_space, std::optional<DispatchKey> key,
                    const char* file, uint32_t line, TorchLibraryOpaque** result) {
  return registering([&] {
    *result = new TorchLibraryOpaque;  // The extension uses it whatever the status.
    if (kind != Library::IMPL || key) (*result)->library.emplace(kind, name_space, key, file, line);
  });
}

}  // namespace

SCONCE_ABI AOTITorchError aoti_torch_library_init_def(const char* name_space, const char* file,
                                                      uint32_t line, TorchLibraryOpaque** result) {
  return open(Library::DEF, name_space, std::nullopt, file, line, result);
}

SCONCE_ABI AOTITorchError aoti_torch_library_init_fragment(const char* name_space, const char* file,
                                                           uint32_t line,
                                                           TorchLibraryOpaque** result) {
  return open(Library::FRAGMENT, name_space, std::nullopt, file, line, result);
}

SCONCE_ABI AOTITorchError aoti_torch_library_init_impl(const char* name_space, const char* key,
                                                       const char* file, uint32_t line,
                                                       TorchLibraryOpaque** result) {
  return open(Library::IMPL, name_space, key_named(key), file, line, result);
}

SCONCE_ABI AOTITorchError aoti_torch_library_def(TorchLibraryOpaque* self, const char* schema) {
  return registering([&] {
    if (self->library) self->library->def(schema);
  });
}

SCONCE_ABI AOTITorchError aoti_torch_library_impl(TorchLibraryOpaque* self, const char* name,
                                                  StableKernel kernel) {
  return registering([&] {
    TORCH_CHECK(kernel != nullptr, "the kernel of ", name, " is a null pointer");
    if (!self->library) return;
    self->library->impl(name,
                        CppFunction::makeFromBoxedFunctor(std::make_unique<BoxedKernel>(kernel)));
  });
}

SCONCE_ABI AOTITorchError torch_library_impl(TorchLibraryOpaque* self, const char* name,
                                             StableKernel kernel, uint64_t /*built_with*/) {
  return aoti_torch_library_impl(self, name, kernel);
}

SCONCE_ABI AOTITorchError aoti_torch_delete_library_object(TorchLibraryOpaque* self) {
  return status_of([&] { delete self; });
}

}  // namespace torch::inline sconce::stable_abi
