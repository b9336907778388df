#pragma once

// What an extension sees of the stable ABI, and a few kernels' worth of its inline code.

#include <extension/Call.h>

namespace sconce_test {

using Word = uint64_t;
using Kernel = void (*)(Word*, uint64_t, uint64_t);

extern "C" {
int32_t aoti_torch_library_init_fragment(const char*, const char*, uint32_t, void**);
int32_t aoti_torch_library_init_impl(const char*, const char*, const char*, uint32_t, void**);
int32_t aoti_torch_library_def(void*, const char*);
int32_t aoti_torch_library_impl(void*, const char*, Kernel);
int32_t aoti_torch_delete_library_object(void*);
int32_t aoti_torch_call_dispatcher(const char*, const char*, Word*);
int32_t aoti_torch_delete_tensor_object(Word);
int32_t aoti_torch_get_data_ptr(Word, void**);
int32_t aoti_torch_get_size(Word, int64_t, int64_t*);
int32_t torch_parallel_for(int64_t, int64_t, int64_t, void (*)(int64_t, int64_t, void*), void*);
int32_t torch_from_blob(void*, int64_t, const int64_t*, const int64_t*, int64_t, int32_t, int32_t,
                        int32_t, Word*, int32_t, const uint8_t*, int64_t, void (*)(void*, void*),
                        void*);
const char* torch_exception_get_what();
int32_t aoti_torch_get_current_cuda_stream(int32_t, void**);
int32_t torch_get_cuda_stream_from_pool(bool, int32_t, void**);
int32_t aoti_torch_create_cuda_stream_guard(void*, int32_t, void**);
int32_t aoti_torch_delete_cuda_stream_guard(void*);
int32_t torch_c10_cuda_check_msg(int32_t, const char*, const char*, uint32_t, bool, char**);
void torch_c10_cuda_free_error_msg(char*);
}

inline void check_status(int32_t status) {
  if (status != 0) throw std::runtime_error("some_function API call failed at ops.h, line 1");
}

/// Registers "abi::op" for its lifetime.
class StableOp {
 public:
  StableOp(const std::string& signature, Kernel kernel,
           const char* key = "CompositeExplicitAutograd") {
    check_status(aoti_torch_library_init_fragment("abi", __FILE__, __LINE__, &schemas_));
    check_status(aoti_torch_library_def(schemas_, ("op" + signature).c_str()));
    check_status(aoti_torch_library_init_impl("abi", key, __FILE__, __LINE__, &kernels_));
    check_status(aoti_torch_library_impl(kernels_, "op", kernel));
  }
  StableOp(const StableOp&) = delete;
  ~StableOp() {
    aoti_torch_delete_library_object(kernels_);
    aoti_torch_delete_library_object(schemas_);
  }

  c10::Stack operator()(c10::Stack stack,
                        c10::CallSite site = std::source_location::current()) const {
    return call("abi::op", std::move(stack), site);
  }

 private:
  void* schemas_ = nullptr;
  void* kernels_ = nullptr;
};

inline StableOp stable_index_select() {
  return {"(Tensor table, int dim, Tensor index) -> Tensor", [](Word* words, uint64_t, uint64_t) {
            check_status(aoti_torch_call_dispatcher("aten::index_select", "", words));
          }};
}

}  // namespace sconce_test
