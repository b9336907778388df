// Small extensions, with a fault each.

#ifdef PLANTED

#include <cstdint>
#include <stdexcept>

extern "C" {
int32_t aoti_torch_library_init_fragment(const char*, const char*, uint32_t, void**);
int32_t aoti_torch_library_def(void*, const char*);
int32_t aoti_torch_library_impl(void*, const char*, void (*)(uint64_t*, uint64_t, uint64_t));
int32_t aoti_torch_delete_library_object(void*);
void torch_function_of_the_future();
}

namespace at {
void function_of_libtorch();
}

namespace {

void twice(uint64_t* words, uint64_t /*arguments*/, uint64_t /*results*/) {
#if defined(planted_missing_function)
  torch_function_of_the_future();
#elif defined(planted_cxx_api)
  at::function_of_libtorch();
#endif
  words[0] *= 2;
}

const struct Registration {
  Registration() {
    aoti_torch_library_init_fragment("planted", __FILE__, __LINE__, &library);
#ifdef planted_bad_schema
    aoti_torch_library_def(library, "awaited(Future(int) later) -> int");
    if (aoti_torch_library_def(library, "elsewhere::twice(int x) -> int") != 0)
      throw std::runtime_error("as PyTorch's newer headers do");
    static_cast<void>(twice);
#else
    aoti_torch_library_def(library, "twice(int x) -> int");
    aoti_torch_library_impl(library, "twice", twice);
#endif
  }
  ~Registration() { aoti_torch_delete_library_object(library); }
  void* library = nullptr;
} registration;

}  // namespace

#endif
