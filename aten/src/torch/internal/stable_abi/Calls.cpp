// An extension's calls of the dispatcher, and its parallel loops.

#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/internal/stable_abi/Values.h>

#include <map>

namespace torch::inline sconce::stable_abi {
namespace {

// Every call comes by name, and the dispatcher's own search takes a global lock.
const c10::OperatorHandle& find_operator(const char* name, const char* overload) {
  thread_local std::map<std::tuple<std::string, std::string>, c10::OperatorHandle, std::less<>>
      seen;
  const auto found = seen.find(std::tuple<std::string_view, std::string_view>(name, overload));
  if (found != seen.end()) return found->second;
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
  return seen.try_emplace({name, overload}, op).first->second;
}

}  // namespace

SCONCE_ABI AOTITorchError aoti_torch_call_dispatcher(const char* name, const char* overload,
                                                     StableIValue* words) {
  return status_of([&] {
    const c10::OperatorHandle& op = find_operator(name, overload);
    c10::Stack stack;
    stack.reserve(op.schema().arguments().size());
    unpack(op.schema().arguments(), words, stack);
    op.callBoxed(stack);
    pack(op.schema().returns(), stack, words);
  });
}

SCONCE_ABI AOTITorchError torch_call_dispatcher(const char* name, const char* overload,
                                                StableIValue* words, uint64_t /*built_with*/) {
  return aoti_torch_call_dispatcher(name, overload, words);
}

SCONCE_ABI AOTITorchError torch_parallel_for(int64_t begin, int64_t end, int64_t grain,
                                             void (*body)(int64_t, int64_t, void*), void* context) {
  return status_of([&] {
    at::parallel_for(begin, end, grain, [&](int64_t first, int64_t last) {
      call_extension([&] { body(first, last, context); });
    });
  });
}

SCONCE_ABI AOTITorchError torch_get_num_threads(uint32_t* count) {
  return status_of([&] { *count = at::get_num_threads(); });
}

SCONCE_ABI AOTITorchError torch_get_thread_idx(uint32_t* index) {
  return status_of([&] { *index = at::get_thread_num(); });
}

}  // namespace torch::inline sconce::stable_abi
