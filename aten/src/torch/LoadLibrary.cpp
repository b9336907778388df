#include <c10/util/Exception.h>
#include <c10/util/ScopeExit.h>
#include <torch/internal/AbiFolder.h>
#include <torch/load_library.h>

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <utility>

namespace torch::inline sconce {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLibtorchFiles[] = {"libc10.so", "libc10_cuda.so", "libtorch.so",
                                               "libtorch_cpu.so", "libtorch_cuda.so"};

thread_local std::string* failed_registrations = nullptr;

// Found as the process starts, since the loader's path may be relative to the working folder.
const fs::path kAbiFolder = [] {
  Dl_info self{};
  dladdr(kLibtorchFiles, &self);
  std::error_code ignored;
  return fs::canonical(self.dli_fname, ignored).parent_path() / SCONCE_STABLE_ABI_FOLDER;
}();

// An extension would bind to it, and register its operators with the wrong dispatcher.
void refuse_libtorch(const std::string& path) {
  std::vector<fs::path> loaded;
  const auto list = [](dl_phdr_info* library, size_t /*size*/, void* paths) {
    static_cast<std::vector<fs::path>*>(paths)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(list, &loaded);
  for (const fs::path& library : loaded) {
    if (std::ranges::count(kLibtorchFiles, library.filename().native()) == 0) continue;
    std::error_code ignored;
    TORCH_CHECK(fs::equivalent(library.parent_path(), kAbiFolder, ignored), "cannot load ", path,
                ": Sconce's stable ABI cannot share a process with libtorch, and ",
                library.native(), " is loaded");
  }
}

const char* advice_on(std::string_view failure) {
  const auto lacks = [&](const char* prefix) {
    return failure.find(c10::str("undefined symbol: ", prefix)) != std::string_view::npos;
  };
  if (lacks("aoti_") || lacks("torch_")) return "\n  Sconce lacks this function of the stable ABI.";
  if (lacks("Py") || lacks("_Py")) return "\n  The library needs a Python interpreter.";
  const bool is_libtorchs = std::ranges::any_of(
      std::array{"N2at", "NK2at", "N3c10", "NK3c10", "N5torch", "NK5torch", "N6caffe2"},
      [&](const char* name) { return failure.find(name) != std::string_view::npos; });
  return lacks("_Z") && is_libtorchs && failure.find("6sconce") == std::string_view::npos
             ? "\n  The library uses libtorch's C++ API, not the stable ABI: compile its source "
               "against Sconce."
             : "";
}

// Binds every function now, so that a missing one is not found in the middle of a call.
void* open_library(const std::string& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  const char* const failure = dlerror();
  throw c10::Error(c10::str("cannot load ", failure, advice_on(failure)));
}

}  // namespace

void load_library(const std::string& path) {
  // Recursive, since a library may load another as it starts.
  static std::recursive_mutex mutex;
  // A library registers only the first time that it is opened.
  static std::map<void*, std::string> failures_of;
  const std::scoped_lock lock(mutex);

  TORCH_CHECK_VALUE(!path.empty(), "the path of a library to load is empty");
  refuse_libtorch(path);
  // Once they are open, the loader matches their names before it searches any folder.
  for (const std::string_view file : kLibtorchFiles) open_library(kAbiFolder / file);

  std::string failures;
  std::string* const outer = std::exchange(failed_registrations, &failures);
  const auto restore = c10::make_scope_exit([&] { failed_registrations = outer; });
  std::error_code ignored;
  void* const library =
      open_library(fs::exists(path, ignored) ? fs::absolute(path).native() : path);
  const std::string& all = failures_of[library] += failures;
  if (!all.empty()) throw c10::Error(c10::str(path, " failed to register its operators:", all));
}

}  // namespace torch::inline sconce

namespace torch::detail::inline sconce {

void report_failed_registration(const char* reason) {
  if (failed_registrations != nullptr) {
    *failed_registrations += c10::str("\n  ", reason);
  } else {
    TORCH_WARN("an extension failed to register an operator: ", reason);
  }
}

}  // namespace torch::detail::inline sconce
