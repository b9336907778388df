#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/FaultInjection.h>

#include <generate/Tiny.h>

namespace sconce_test {
namespace {

template <class Signature>
int calls_during(const c10::cuda::Entry<Signature>& entry, const std::function<void()>& work) {
  int calls = 0;
  const c10::cuda::ReplacedEntry<Signature>* original = nullptr;
  const c10::cuda::ReplacedEntry<Signature> counted(entry, [&](auto... arguments) {
    ++calls;
    return original->call_original(arguments...);
  });
  original = &counted;
  work();
  return calls;
}

TEST(GenerateStep, IsOneGraphAndOneWaitBeforeAndAfterAFailure) {
  SCONCE_NEEDS_GPU();
  Batcher batcher = tiny_batcher(at::kCUDA, 4, 32);
  const auto step = [&] { batcher.step(); };
  batcher.start({{1, 2}, 30, {}, {.top_p = 0.9}}, [](const Answer&) {});
  batcher.start({Tokens(27, 1), 30}, [](const Answer&) {});
  for (int i = 0; i < 3; ++i) step();
  for (const int failed_steps : {0, 1}) {
    EXPECT_EQ(batcher.counts().failed_steps, failed_steps);
    EXPECT_EQ(calls_during(c10::cuda::driver().cuGraphLaunch, step), 1);
    EXPECT_EQ(calls_during(c10::cuda::driver().cuStreamSynchronize, step), 1);
    step();
  }
}

}  // namespace
}  // namespace sconce_test
