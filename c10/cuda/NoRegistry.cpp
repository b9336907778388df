// The registry's hooks for as long as no launch is recorded.

#include <c10/cuda/CUDAFailureHooks.h>

#include <memory>

namespace c10::inline sconce::cuda {
void keep_alive_in_graph(const std::shared_ptr<const void>& /*resource*/) {}
namespace detail {
constexpr unsigned kNoFailure = 0;
__thread const unsigned* current_owner_flag = &kNoFailure;
void deliver_owner_failure() {}
void deliver_uncarried_failure() {}
std::string describe_running_launches(int /*device*/) { return {}; }
bool capture_in_progress() noexcept { return false; }
StreamWait::StreamWait(int /*device*/, CUstream_st* /*stream*/) {}
StreamWait::StreamWait(int /*device*/) {}
void StreamWait::finished() const noexcept {}
}  // namespace detail
}  // namespace c10::inline sconce::cuda
