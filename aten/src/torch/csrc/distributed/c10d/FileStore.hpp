#pragma once

#include <torch/csrc/distributed/c10d/detail/TableStore.hpp>

namespace c10d::inline sconce {

/// For ranks that can all lock one file. It is removed once `workers` stores have closed it and
/// none has it open, or never if that is not positive.
class TORCH_API FileStore : public detail::TableStore {
 public:
  explicit FileStore(std::string path, int workers);

  const std::string& getPath() const noexcept { return path_; }

 private:
  std::string path_;
};

}  // namespace c10d::inline sconce
