// The `sconce` command, run as a user runs it.

#ifdef SCONCE_COMMAND

#include <ATen/ATen.h>
#include <ATen/cuda/CuDNN.h>

#include <nlohmann/json.hpp>

#include "Installations.h"
#include "Support.h"

namespace sconce_test {
namespace {

using nlohmann::json;

ProcessResult sconce(std::vector<std::string> arguments,
                     const std::vector<std::string>& environment = {}) {
  arguments.insert(arguments.begin(), SCONCE_COMMAND);
  return run_program(arguments, environment);
}

struct Examination {
  explicit Examination(const std::string& variable) {
    const ProcessResult result = sconce({"doctor", "--json"}, {variable});
    exit_code = result.exit_code;
    const json report = json::parse(result.out);
    for (const json& finding : report["findings"]) {
      findings[finding["subject"]] =
          c10::str(finding["verdict"], finding["detail"], finding["remedy"]);
    }
  }

  int exit_code;
  std::map<std::string, std::string> findings;
};

TEST(Command, HelpVersionAndBadUsage) {
  EXPECT_TRUE(mentions(sconce({"--help"}).out, {"doctor", "explain", "cache", "--json"}));
  EXPECT_TRUE(sconce({"--version"}).out.starts_with("sconce "));
  EXPECT_EQ(sconce({"--version"}).exit_code, 0);
  EXPECT_EQ(sconce({}).exit_code, 2);
  EXPECT_EQ(sconce({"explain"}).exit_code, 2);
  EXPECT_EQ(sconce({"cache", "burn"}).exit_code, 2);
}

TEST(Command, ExplainsANumberInEveryLibraryThatHasIt) {
  EXPECT_TRUE(mentions(sconce({"explain", "7"}).out,
                       {"cudaErrorProfilerAlreadyStarted", "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE",
                        "libnvrtc-builtins", "CUBLAS_STATUS_INVALID_VALUE"}));
  const json by_name = json::parse(sconce({"--json", "explain", "cudaerrorillegaladdress"}).out);
  ASSERT_EQ(by_name.size(), 1);
  EXPECT_EQ(by_name[0]["code"], 700);
  EXPECT_EQ(by_name[0]["fatal"], true);
#if SCONCE_WITH_NCCL
  EXPECT_TRUE(mentions(sconce({"explain", "6"}).out, {"ncclRemoteError"}));
#endif
#if SCONCE_WITH_CUFILE
  EXPECT_TRUE(mentions(sconce({"explain", "-5027"}).out, {"CU_FILE_HANDLE_NOT_REGISTERED"}));
#endif
  const ProcessResult unknown = sconce({"explain", "--json", "\xff"});
  EXPECT_EQ(unknown.exit_code, 1);
  EXPECT_TRUE(json::parse(unknown.out).contains("error"));
}

TEST(Command, ShowsAndClearsTheCache) {
  const TempFolder folder;
  const std::string variable = "SCONCE_CACHE_DIR=" + folder.path();
  const std::string bystander = folder.write("notes.txt", "mine");
  const ProcessResult filled = run_in_child(
      [] {
        fake_driver::install();
        at::ones({4}, at::kCUDA).exp();
      },
      {variable});
  ASSERT_EQ(filled.exit_code, 0) << filled.out << filled.err;
  const auto entries = [&] {
    return json::parse(sconce({"cache", "--json"}, {variable}).out)["entries"];
  };
  EXPECT_GT(entries(), 0);
  EXPECT_TRUE(mentions(sconce({"cache", "clear"}, {variable}).out, {folder.path(), "0 entries"}));
  EXPECT_EQ(entries(), 0);
  EXPECT_TRUE(std::filesystem::exists(bystander));
}

TEST(Doctor, NamesAMissingDriverMissingBuiltinsAndMixedCudnnAndStillTriesTheCpu) {
  const TempFolder folder;
  hide_driver(folder);
  hide_nvrtc_builtins(folder);
  // The front library comes from here, and its other parts from the installation.
  const std::filesystem::path cudnn = at::cuda::CuDNN::library.path();
  std::filesystem::copy_file(cudnn, folder / "libcudnn.so.9");
  std::filesystem::create_symlink(cudnn.parent_path() / "libcudnn_graph.so.9",
                                  folder / "libcudnn_graph.so.9");
  Examination doctor(libraries_first_from(folder));
  EXPECT_EQ(doctor.exit_code, 1);
  EXPECT_TRUE(mentions(doctor.findings["driver"], {"problem", "libcuda.so.1", "Install"}));
  EXPECT_TRUE(mentions(doctor.findings["NVRTC"], {"problem", "libnvrtc-builtins.so.13"}));
  EXPECT_TRUE(mentions(doctor.findings["cuDNN's parts"], {"problem", folder.path()}));
  EXPECT_TRUE(mentions(doctor.findings["cuBLASLt"], {"ok", "13.", "libcublasLt"}));
  for (const char* trial : {"elementwise", "GEMM", "convolution", "assertion"}) {
    EXPECT_TRUE(mentions(doctor.findings[c10::str(trial, " on cpu")], {"\"ok\""}));
  }
}

TEST(Doctor, NamesTheStub) {
  if (!std::filesystem::exists(SCONCE_DRIVER_STUB)) GTEST_SKIP() << "the toolkit has no stub";
  const TempFolder folder;
  const std::string stub = install_stub_driver(folder);
  EXPECT_TRUE(mentions(Examination(libraries_first_from(folder)).findings["driver"],
                       {"problem", stub, "LD_LIBRARY_PATH"}));
}

TEST(Doctor, WarnsOfAnUnwritableCache) {
  const TempFolder folder;
  const std::string under_a_file = folder.write("file", "") + "/cache";
  EXPECT_TRUE(mentions(Examination("SCONCE_CACHE_DIR=" + under_a_file).findings["cache"],
                       {"warning", under_a_file, "SCONCE_CACHE_DIR"}));
}

TEST(Doctor, FindsAWorkingGpuWell) {
  SCONCE_NEEDS_GPU();
  const ProcessResult doctor = sconce({"doctor"});
  EXPECT_EQ(doctor.exit_code, 0) << doctor.out;
  EXPECT_TRUE(mentions(doctor.out, {"multiprocessors", "assertion on cuda:0", "cuFile"}));
}

}  // namespace
}  // namespace sconce_test

#endif
