#pragma once

// The names by which the _c10d_functional operators find their groups.

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

namespace c10d::inline sconce {

TORCH_API void register_process_group(const std::string& name,
                                      const c10::intrusive_ptr<ProcessGroup>& group);
TORCH_API c10::intrusive_ptr<ProcessGroup> resolve_process_group(const std::string& name);
TORCH_API void unregister_process_group(const std::string& name);
TORCH_API void unregister_all_process_groups();

/// Gives each thread names of its own, for ranks that are threads.
TORCH_API void set_thread_isolation_mode(bool enable);

}  // namespace c10d::inline sconce
