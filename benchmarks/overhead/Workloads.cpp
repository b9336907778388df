#include <overhead/Workloads.h>

#include <ATen/ATen.h>
#include <ATen/Program.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/util/ScopeGuard.h>

#include <filesystem>
#include <mutex>

namespace bench {
namespace {

// Where its tensors lie changes a large op's time by a percent, so both copies of Sconce are given
// the same addresses.
class Placer final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    if (place == nullptr) return c10::cuda::CUDACachingAllocator::get()->allocate(bytes);
    TORCH_CHECK(bytes <= kBytesPerPlace);
    return {place, at::Device(at::kCUDA, 0)};
  }

  static inline thread_local void* place = nullptr;
};

template <class Make>
auto at_place(void* place, const Make& make) {
  Placer::place = place;
  const auto undo = c10::make_scope_exit([] { Placer::place = nullptr; });
  return make();
}

Workload calls_of(std::filesystem::path path) {
  const at::Program program = at::Program::load(path, {.device = at::kCUDA, .replay = true});
  const at::io::TensorMap inputs = at::io::load_safetensors(path.replace_extension(".safetensors"));
  std::vector<at::Program::Argument> arguments;
  for (const auto& [name, tensor] : inputs) arguments.emplace_back(name, tensor.cuda());
  return [=](int64_t count) {
    for (int64_t i = 0; i < count; ++i) program(arguments);
  };
}

}  // namespace

#ifdef SCONCE_UNCHECKED
Workload unchecked_workload(std::string_view op, const Places& places, CUstream_st* stream) {
#else
Workload checked_workload(std::string_view op, const Places& places, CUstream_st* stream) {
#endif
  c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromExternal(stream, 0));
  const bool large = places[0] != nullptr;
  {
    static std::mutex mutex;
    static Placer placer;
    const std::lock_guard lock(mutex);
    c10::SetAllocator(at::kCUDA, large ? &placer : nullptr);
  }
  if (op.ends_with(".pt2")) return calls_of(op);
  const auto operand = [&](int which, const at::Tensor& values) {
    return at_place(places.at(which), [&] { return values.clone(); });
  };
  const auto repeated = [result = places[2]](auto call) {
    return [=](int64_t count) {
      at_place(result, [&] {
        for (int64_t i = 0; i < count; ++i) call();
      });
    };
  };
  const auto halves = at::device(at::kCUDA).dtype(at::kHalf);

  if (op == "conv") {
    const auto format = at::MemoryFormat::ChannelsLast;
    const int64_t side = large ? 56 : 8;
    const at::Tensor image =
        operand(0, at::randn({large ? 64 : 1, 64, side, side}, halves).contiguous(format));
    const at::Tensor filters = operand(1, at::randn({64, 64, 3, 3}, halves).contiguous(format));
    at::conv2d(image, filters, {}, 1, 1);  // planning may allocate more than the result
    return repeated([=] { at::conv2d(image, filters, {}, 1, 1); });
  }
  const int64_t side = op == "gemm" ? (large ? 2048 : 64) : (large ? 8192 : 32);
  // A small product of halves would not reach cuBLASLt.
  const auto options = halves.dtype(op == "gemm" && !large ? at::kFloat : at::kHalf);
  const at::Tensor a = operand(0, at::randn({side, side}, options));
  if (op == "gather") {
    const at::Tensor rows = operand(1, at::randint(side, {side}, options.dtype(at::kLong)));
    return repeated([=] { a.index_select(0, rows); });
  }
  const at::Tensor b = operand(1, at::randn({side, side}, options));
  if (op == "gemm") return repeated([=] { a.mm(b); });
  return repeated([=] { a + b; });
}

}  // namespace bench
