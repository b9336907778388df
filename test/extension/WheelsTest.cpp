// The binaries of torchvision and torchaudio as PyPI has them, against record.py's answers.

#include <ATen/Program.h>
#include <ATen/io/Safetensors.h>

#include <extension/Call.h>
#include <support/ChildProcess.h>
#include <support/TempFolder.h>

namespace sconce_test {
namespace {

class Wheels : public DeviceTest {
 protected:
  void SetUp() override {
    const char* const folder = std::getenv("SCONCE_WHEELS");
    if (folder == nullptr || *folder == 0) GTEST_SKIP() << "SCONCE_WHEELS names no folder";
    DeviceTest::SetUp();
    folder_ = folder;
    torch::load_library(vision());
    torch::load_library(audio());
  }

  std::string vision() const { return folder_ + "/torchvision/_C_stable.so"; }
  std::string audio() const { return folder_ + "/torchaudio/lib/libtorchaudio.abi3.so"; }
  static at::io::TensorMap recorded(const std::string& name) {
    return at::io::load_safetensors(SCONCE_RECORDED "/" + name + ".safetensors");
  }
  at::Tensor given(const char* name) const { return operators_.at(name).to(device()); }

  std::string folder_;
  at::io::TensorMap operators_ = recorded("operators");
};
INSTANTIATE_TEST_SUITE_P(, Wheels, testing::Values(at::kCPU, at::kCUDA),
                         [](const auto& test) { return at::DeviceTypeName(test.param); });

TEST_P(Wheels, TorchvisionAgreesWithPyTorch) {
  const auto nms = c10::Dispatcher::singleton()
                       .findSchemaOrThrow("torchvision::nms", "")
                       .typed<at::Tensor(const at::Tensor&, const at::Tensor&, double)>();
  EXPECT_TRUE(same(nms.call(given("boxes"), given("scores"), 0.4), given("nms")));
  const c10::Stack pooled =
      call("torchvision::roi_align", {given("image"), given("regions"), 0.9, 3, 2, -1, true});
  EXPECT_TRUE(close(pooled[0].toTensor(), given("roi_align")));
  const c10::Stack deformed = call("torchvision::deform_conv2d",
                                   {given("image"), given("weight"), given("offset"), given("mask"),
                                    given("bias"), 2, 2, 1, 1, 1, 1, 2, 1, true});
  EXPECT_TRUE(close(deformed[0].toTensor(), given("deform_conv2d")));
  EXPECT_ERROR(c10::Error, nms.call(given("scores"), given("scores"), 0.4),
               "torchvision::nms: ", "2d tensor", "WheelsTest.cpp:");
}

TEST_P(Wheels, TorchaudioAgreesWithPyTorch) {
  const c10::Stack aligned = call("torchaudio::forced_align", {given("emissions"), given("labels"),
                                                               at::full({1}, 12, on(at::kLong)),
                                                               at::full({1}, 4, on(at::kLong)), 0});
  EXPECT_TRUE(same(aligned[0].toTensor(), given("forced_align")));
  const at::Tensor filtered = at::zeros({2, 3, 18}, on());
  call("torchaudio::_lfilter_core_loop", {given("signal"), given("feedback"), filtered});
  EXPECT_TRUE(close(filtered, given("lfilter")));
}

TEST_P(Wheels, TheOptimiserRunsAroundOperatorsWithNoMetaKernel) {
  const std::string path = SCONCE_RECORDED "/detector.pt2";
  ASSERT_FALSE(c10::Dispatcher::singleton()
                   .findSchemaOrThrow("torchvision::roi_align", "")
                   .hasComputedKernelForDispatchKey(c10::DispatchKey::Meta));
  const at::Program program = at::Program::load(path, {.device = device()});
  for (const auto& plan : {program.plan(), at::Program::inspect(path, device()).plan}) {
    std::string steps;
    for (const at::ProgramStep& step : plan) steps += step.name + '\n';
    EXPECT_TRUE(mentions(steps, {"convolution+relu", "roi_align", "linear+relu"}));
  }
  std::vector<at::Program::Argument> arguments;
  for (const auto& [name, tensor] : recorded("detector.in"))
    arguments.emplace_back(name, tensor.to(device()));
  const std::vector<at::Tensor> results = program(arguments);
  for (const auto& [place, answer] : recorded("detector.out"))
    EXPECT_TRUE(close(results.at(std::stoi(place)), answer, 10)) << place;
}

#ifdef SCONCE_COMMAND
TEST_P(Wheels, TheCommandLoadsThem) {
  const TempFolder folder;
  at::io::TensorMap bad = recorded("detector.in");
  bad.at("frames") = bad.at("frames") - 1;
  at::io::save_safetensors(folder / "bad", bad);
  const std::string stem = SCONCE_RECORDED "/detector";
  const ProcessResult result = run_program(
      {SCONCE_COMMAND, "run", stem + ".pt2", "--device", device().str(), "--load", vision(),
       "--load", audio(), "--input", folder / "bad", "--output", folder / "none", "--input",
       stem + ".in.safetensors", "--output", folder / "out"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(mentions(result.err, {"torchaudio::forced_align: ", "record.py:"}));
  const at::io::TensorMap results = at::io::load_safetensors(folder / "out");
  for (const auto& [place, answer] : recorded("detector.out"))
    EXPECT_TRUE(close(results.at(place), answer, 10)) << place;
}
#endif

}  // namespace
}  // namespace sconce_test
