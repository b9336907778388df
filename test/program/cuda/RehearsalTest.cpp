#include <ATen/cuda/JitCache.h>
#include <ATen/program/run/Rehearsal.h>

#include <program/Programs.h>
#include <support/ChildProcess.h>
#include <support/Gpu.h>

namespace sconce_test {
namespace {

using at::cuda::jit_counters;

TEST(Rehearsal, ALoadCompilesWhatTheFirstCallNeeds) {
  SCONCE_NEEDS_GPU();
  const TempFolder cache;
  SCONCE_IN_CHILD_PROCESS("SCONCE_CACHE_DIR=" + cache.path());
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::FirstReady);
  const at::Program program = load_program("encoder", at::kCUDA);
  at::cuda::wait_for_compiles();
  const uint64_t waits = jit_counters().waits;
  for (int call = 0; !recorded("encoder", call, "in").empty(); ++call) {
    const at::Tensor result = program(recorded("encoder", call, "in", at::kCUDA))[0].cpu();
    EXPECT_TRUE(at::allclose(result, recorded("encoder", call, "out")[0], 1e-3, 1e-3));
  }
  at::cuda::wait_for_compiles();
  program(recorded("encoder", 0, "in", at::kCUDA));  // A replay.
  EXPECT_EQ(jit_counters().waits, waits);
}

TEST(Rehearsal, MakesUpNoInputsForALoop) {
  const auto takes_them = [](const char* name) {
    return at::program::takes_made_up_inputs(
        at::program::read_model(at::io::Archive(program_path(name)), at::kCPU));
  };
  EXPECT_TRUE(takes_them("encoder"));
  EXPECT_FALSE(takes_them("controls"));
}

#ifdef SCONCE_COMMAND

TEST(Rehearsal, WarmLeavesNothingToCompileInAFolderThatAllMayRead) {
  SCONCE_NEEDS_GPU();
  namespace fs = std::filesystem;
  const TempFolder cache;
  const std::string setting = "SCONCE_CACHE_DIR=" + cache.path();
  if (!is_child_process()) {
    ASSERT_EQ(run_program({SCONCE_COMMAND, "warm", program_path("encoder")}, {setting}).exit_code,
              0);
    EXPECT_NE(fs::status(cache.path()).permissions() & fs::perms::others_exec, fs::perms::none);
    for (const fs::directory_entry& entry : fs::directory_iterator(cache.path()))
      EXPECT_NE(entry.status().permissions() & fs::perms::others_read, fs::perms::none);
  }
  SCONCE_IN_CHILD_PROCESS(setting);
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::FirstReady);
  const at::Program program = load_program("encoder", at::kCUDA);
  for (int call = 0; !recorded("encoder", call, "in").empty(); ++call)
    program(recorded("encoder", call, "in", at::kCUDA));
  at::cuda::wait_for_compiles();
  EXPECT_EQ(jit_counters().compiles, 0);
}

#endif

}  // namespace
}  // namespace sconce_test
