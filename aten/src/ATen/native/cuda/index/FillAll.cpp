#include <ATen/native/index/FillAll.h>

#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/index/kernels/FillAllArgs.h>

namespace at::inline sconce::native::cuda {
namespace {

struct FillAllVariant {
  bool is_only = true;
};

KernelSource kernel_source(const FillAllVariant& /*variant*/) {
  return at::cuda::jit::instantiate("index/kernels/FillAll.cuh", "fill_all",
                                    {"at::native::cuda::FillAllArgs"});
}

}  // namespace

void run(const FillAllProblem& problem) {
  for (TensorList rest = problem.targets; !rest.empty();) {
    const auto count = static_cast<unsigned>(std::min<size_t>(rest.size(), kMostFilled));
    FillAllArgs args{static_cast<const long long*>(raw_data(problem.value)), {}};
    LaunchConfig config{.block = {count}, .dependent = true};
    for (unsigned i = 0; i < count; ++i) {
      args.targets[i] = static_cast<long long*>(raw_data(rest[i]));
      // A program guards all of its state alike, so one target can stand for all.
      if (StorageImpl* const withheld = begin_write(rest[i])) config.withheld = withheld;
    }
    CurrentDevice().launch(FillAllVariant{}, config, args);
    rest = rest.slice(count);
  }
}

}  // namespace at::inline sconce::native::cuda
