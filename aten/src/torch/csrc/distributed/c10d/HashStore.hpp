#pragma once

#include <torch/csrc/distributed/c10d/detail/TableStore.hpp>

namespace c10d::inline sconce {

/// For ranks that are threads of one process.
class TORCH_API HashStore : public detail::TableStore {
 public:
  HashStore();
};

}  // namespace c10d::inline sconce
