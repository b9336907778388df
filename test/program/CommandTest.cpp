#ifdef SCONCE_COMMAND

#include <program/Programs.h>
#include <support/ChildProcess.h>

namespace sconce_test {
namespace {

ProcessResult sconce(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), SCONCE_COMMAND);
  return run_program(arguments);
}

TEST(ProgramCommand, RunsCallsInOrderAndGoesOnAfterABadOne) {
  const TempFolder folder;
  std::vector<std::string> arguments{"run", program_path("cache")};
  for (const int token : {3, 10, 5}) {
    const std::string path = folder / std::to_string(token);
    at::io::save_safetensors(path, {{"token", at::full({1}, token, at::kLong)}});
    arguments.insert(arguments.end(), {"--input", path, "--output", path + ".out"});
  }
  const ProcessResult result = sconce(arguments);
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(
      mentions(result.err, {"index 10 is out of range", "in words, at export.py:", folder / "10"}));
  EXPECT_FALSE(std::filesystem::exists(folder / "10.out"));
  EXPECT_EQ(at::io::load_safetensors(folder / "5.out").at("0").item<int64_t>(), 2);
  arguments.resize(arguments.size() - 2);
  EXPECT_EQ(sconce(arguments).exit_code, 2);
}

TEST(ProgramCommand, TakesNumbersAndTimesCalls) {
  const TempFolder folder;
  at::io::save_safetensors(folder / "in", {{"sized_odd", at::ones({7})},
                                           {"sized_plain", at::ones({3})},
                                           {"sized_free", at::ones({2, 2})},
                                           {"count", at::scalar_tensor(4, at::kLong)}});
  ASSERT_EQ(sconce({"run", program_path("limits"), "--dtype", "float16", "--input", folder / "in",
                    "--output", folder / "out"})
                .exit_code,
            0);
  const at::io::TensorMap outputs = at::io::load_safetensors(folder / "out");
  EXPECT_EQ(outputs.size(), 3);
  EXPECT_EQ(outputs.at("0").dtype(), at::kHalf);
  EXPECT_EQ(outputs.at("2").item<int64_t>(), 5);
  const json timing = json::parse(
      sconce({"bench", program_path("limits"), "--input", folder / "in", "--json"}).out);
  EXPECT_GT(timing["median_ms"], 0);
  EXPECT_GE(timing["calls"], 10);
}

TEST(ProgramCommand, ShowsThePlanAndTimesItsSteps) {
  EXPECT_TRUE(mentions(sconce({"inspect", program_path("layers")}).out,
                       {"plan:", "convolution+add+relu", "in conv, at export.py:"}));
  const TempFolder folder;
  at::io::save_safetensors(folder / "in", {{"image", recorded("layers", 0, "in")[0]}});
  std::vector<std::string> arguments{
      "bench", program_path("layers"), "--input", folder / "in", "--profile", "--json"};
  const json steps = json::parse(sconce(arguments).out)["profile"];
  EXPECT_EQ(steps.size(), load_program("layers").plan().size());
  EXPECT_GT(steps.front()["median_ms"], steps.back()["median_ms"]);
  arguments.emplace_back("--no-optimize");
  EXPECT_GT(json::parse(sconce(arguments).out)["profile"].size(), 2 * steps.size());
}

TEST(ProgramCommand, InspectsAndLoadsOperators) {
  const ProcessResult cache = sconce({"inspect", program_path("cache")});
  EXPECT_EQ(cache.exit_code, 0);
  EXPECT_TRUE(mentions(cache.out, {"token: Long[1]", "state:\n  begun", "1 aten::embedding"}));
  const ProcessResult custom = sconce({"inspect", program_path("custom"), "--json"});
  EXPECT_EQ(custom.exit_code, 1);
  EXPECT_EQ(json::parse(custom.out)["missing_operators"], json::array({"sconce_test::bump"}));
  EXPECT_EQ(sconce({"inspect", program_path("custom"), "--load", SCONCE_BUMP_LIBRARY}).exit_code,
            0);
  EXPECT_TRUE(mentions(sconce({"inspect", program_path("custom"), "--load", "nowhere.so"}).err,
                       {"cannot load nowhere.so"}));
  const TempFolder folder;
  std::filesystem::copy(SCONCE_BUMP_LIBRARY, folder / "copy.so");
  EXPECT_TRUE(mentions(sconce({"inspect", program_path("custom"), "--load", SCONCE_BUMP_LIBRARY,
                               "--load", folder / "copy.so"})
                           .err,
                       {"copy.so failed to register", "sconce_test::bump"}));
}

}  // namespace
}  // namespace sconce_test

#endif
