#include <c10/core/DispatchKeySet.h>

#include <c10/core/impl/LocalDispatchKeySet.h>

namespace c10::inline sconce {

const char* toString(DispatchKey key) {
  switch (key) {
#define SCONCE_KEY_CASE(Name) \
  case DispatchKey::Name:     \
    return #Name
    SCONCE_KEY_CASE(CPU);
    SCONCE_KEY_CASE(CUDA);
    SCONCE_KEY_CASE(PrivateUse1);
    SCONCE_KEY_CASE(Meta);
    SCONCE_KEY_CASE(StorageOnlyDtype);
    SCONCE_KEY_CASE(Fuse);
    SCONCE_KEY_CASE(CheckFinite);
    SCONCE_KEY_CASE(NVTX);
    SCONCE_KEY_CASE(Trace);
    SCONCE_KEY_CASE(TESTING_ONLY_GenericMode);
    SCONCE_KEY_CASE(Undefined);
    SCONCE_KEY_CASE(CompositeExplicitAutograd);
    SCONCE_KEY_CASE(CompositeImplicitAutograd);
  }
  return "an unknown key";
}

std::ostream& operator<<(std::ostream& out, DispatchKey key) { return out << toString(key); }

std::ostream& operator<<(std::ostream& out, DispatchKeySet keys) {
  std::vector<DispatchKey> members;
  for (; !keys.empty(); keys = keys.remove(members.front())) {
    members.insert(members.begin(), keys.highestPriorityTypeId());
  }
  return print_list(out, members);
}

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

SCONCE_THREAD_LOCAL impl::LocalDispatchKeySet local_keys;

}  // namespace c10::detail::inline sconce
