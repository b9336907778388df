#include <dlfcn.h>
#include <extension/Call.h>
#include <support/ChildProcess.h>
#include <support/TempFolder.h>

namespace sconce_test {
namespace {

void load_planted(const std::string& fault) {
  torch::load_library(SCONCE_PLANTED "/" + fault + ".so");
}

TEST(LoadLibrary, RegistersOperatorsOnce) {
  load_planted("none");
  load_planted("none");
  EXPECT_EQ(call("planted::twice", {21})[0].toInt(), 42);
}

TEST(LoadLibrary, NamesWhatIsMissing) {
  EXPECT_ERROR(c10::Error, load_planted("missing_function"), "torch_function_of_the_future",
               "Sconce lacks this function");
  EXPECT_ERROR(c10::Error, load_planted("cxx_api"), "function_of_libtorch", "libtorch's C++ API");
  EXPECT_ERROR(c10::Error, load_planted("absent"), "cannot load", "absent.so");
  EXPECT_ERROR(c10::ValueError, torch::load_library(""), "empty");
}

TEST(LoadLibrary, ThrowsEveryFailedRegistrationEachTime) {
  for (int time = 0; time < 2; ++time)
    EXPECT_ERROR(c10::Error, load_planted("bad_schema"), "Future(int)", "elsewhere::twice");
}

TEST(LoadLibrary, RefusesAFileThatIsCutOff) {
  const TempFolder folder;
  std::filesystem::copy(SCONCE_PLANTED "/none.so", folder / "cut.so");
  for (const int bytes : {5000, 100}) {
    std::filesystem::resize_file(folder / "cut.so", bytes);
    EXPECT_ERROR(c10::Error, torch::load_library(folder / "cut.so"), "cut.so", "cut off");
  }
}

TEST(LoadLibrary, RefusesToShareAProcessWithLibtorch) {
  SCONCE_IN_CHILD_PROCESS();
  const TempFolder folder;
  Dl_info abi{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "aoti_torch_abi_version"), &abi), 0);
  std::filesystem::copy(std::filesystem::path(abi.dli_fname).replace_filename("libc10.so"),
                        folder / "libc10.so");
  ASSERT_NE(dlopen((folder / "libc10.so").c_str(), RTLD_NOW), nullptr) << dlerror();
  EXPECT_ERROR(c10::Error, load_planted("none"), "cannot share a process with libtorch",
               folder / "libc10.so");
}

}  // namespace
}  // namespace sconce_test
