#include <ATen/Parallel.h>
#include <ATen/native/attention/RepairProblem.h>

namespace at::inline sconce::native::cpu {
namespace {

struct OneThread {
  static constexpr int lane = 0;
  static constexpr int lanes = 1;
  static bool any(bool flag) { return flag; }
};

// Tasks of one head may write to the same rows, so one thread does them all.
template <class T, class Mask>
void repair_heads(const RepairProblem& problem) {
  constexpr int64_t kTasksPerThread = 64;
  const int64_t chunks = problem.chunks();
  parallel_for(0, problem.tasks() / chunks, kTasksPerThread / chunks + 1,
               [&](int64_t begin, int64_t end) {
                 for (int64_t task = begin * chunks; task < end * chunks; ++task)
                   math::RepairTask<T, Mask, OneThread>(problem, task, {}).run();
               });
}

template <class T>
void repair_heads(const RepairProblem& problem) {
  if (problem.mask_dtype == kFloat) return repair_heads<T, float>(problem);
  repair_heads<T, T>(problem);
}

}  // namespace

void run(const RepairProblem& problem) {
  if (problem.dtype == kHalf) return repair_heads<Half>(problem);
  if (problem.dtype == kBFloat16) return repair_heads<BFloat16>(problem);
  if (problem.dtype == kFloat) return repair_heads<float>(problem);
  repair_heads<double>(problem);
}

}  // namespace at::inline sconce::native::cpu
