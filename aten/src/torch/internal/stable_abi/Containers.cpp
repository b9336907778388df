// Lists, strings and the boxes of optionals. Deleting one frees nothing that its words point to.

#include <torch/internal/stable_abi/Abi.h>

namespace torch::inline sconce::stable_abi {
namespace {

StableIValue& item_of(StableListOpaque* list, size_t index) {
  TORCH_CHECK_INDEX(index < list->items.size(), "index ", index, " is past a list of ",
                    list->items.size());
  return list->items[index];
}

}  // namespace

SCONCE_ABI AOTITorchError torch_new_list_reserve_size(size_t size, StableListOpaque** result) {
  return status_of([&] {
    auto list = std::make_unique<StableListOpaque>();
    list->items.reserve(size);
    *result = list.release();
  });
}

SCONCE_ABI AOTITorchError torch_list_size(StableListOpaque* list, size_t* size) {
  return status_of([&] { *size = list->items.size(); });
}

SCONCE_ABI AOTITorchError torch_list_get_item(StableListOpaque* list, size_t index,
                                              StableIValue* item) {
  return status_of([&] { *item = item_of(list, index); });
}

SCONCE_ABI AOTITorchError torch_list_set_item(StableListOpaque* list, size_t index,
                                              StableIValue item) {
  return status_of([&] { item_of(list, index) = item; });
}

SCONCE_ABI AOTITorchError torch_list_push_back(StableListOpaque* list, StableIValue item) {
  return status_of([&] { list->items.push_back(item); });
}

SCONCE_ABI AOTITorchError torch_delete_list(StableListOpaque* list) {
  return status_of([&] { delete list; });
}

SCONCE_ABI AOTITorchError torch_new_string_handle(const char* data, size_t length,
                                                  StringOpaque** result) {
  return status_of([&] { *result = new StringOpaque{{data, length}}; });
}

SCONCE_ABI AOTITorchError torch_string_length(StringOpaque* string, size_t* length) {
  return status_of([&] { *length = string->text.size(); });
}

SCONCE_ABI AOTITorchError torch_string_c_str(StringOpaque* string, const char** data) {
  return status_of([&] { *data = string->text.c_str(); });
}

SCONCE_ABI AOTITorchError torch_delete_string(StringOpaque* string) {
  return status_of([&] { delete string; });
}

SCONCE_ABI AOTITorchError torch_new_stable_ivalue(StableIValue** result) {
  return status_of([&] { *result = new StableIValue(0); });
}

SCONCE_ABI AOTITorchError torch_delete_stable_ivalue(StableIValue* box) {
  return status_of([&] { delete box; });
}

}  // namespace torch::inline sconce::stable_abi
