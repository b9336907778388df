#include <ATen/io/internal/File.h>
#include <c10/util/Exception.h>
#include <c10/util/ScopeExit.h>
#include <torch/internal/AbiFolder.h>
#include <torch/library.h>
#include <torch/load_library.h>

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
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
  const auto mentions = [&](std::string_view part) { return failure.find(part) != failure.npos; };
  const auto lacks = [&](const char* prefix) {
    return mentions(c10::str("undefined symbol: ", prefix));
  };
  if (lacks("aoti_") || lacks("torch_")) return "\n  Sconce lacks this function of the stable ABI.";
  if (lacks("Py") || lacks("_Py") || mentions("libtorch_python.so"))
    return "\n  The library needs a Python interpreter.";
  if (lacks("_ZNSt") || lacks("_ZNKSt") || lacks("_ZSt") || mentions("GLIBCXX_"))
    return "\n  The library needs a newer libstdc++.";
  const bool is_libtorchs = std::ranges::any_of(
      std::array{"N2at", "NK2at", "N3c10", "NK3c10", "N5torch", "NK5torch", "N6caffe2"}, mentions);
  return lacks("_Z") && is_libtorchs && !mentions("6sconce")
             ? "\n  The library uses libtorch's C++ API, not the stable ABI: compile its source "
               "against Sconce."
             : "";
}

// The loader would map what is missing, and die of a bus error on reading it.
void refuse_if_cut_off(const at::io::InputFile& file) {
  const auto size = static_cast<uint64_t>(file.size());
  const auto read_at = [&](uint64_t offset, auto& into) {
    if (offset > size || sizeof into > size - offset) return false;
    file.read(static_cast<int64_t>(offset), sizeof into, &into);
    return true;
  };
  Elf64_Ehdr header{};
  if (!read_at(0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64)
    return;
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!read_at(header.e_phoff + i * sizeof segment, segment) ||
        segment.p_offset + segment.p_filesz > size)
      file.refuse("it is cut off after ", size, " bytes");
  }
}

// Binds every function now, so that a missing one is not found in the middle of a call.
void* open_library(const std::string& path) {
  if (fs::path(path).is_absolute()) refuse_if_cut_off(at::io::InputFile(path));
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  // It starts with the name of the file at fault, which may be one that this one needs.
  const std::string_view failure = dlerror();
  throw c10::Error(c10::str("cannot load ", failure.starts_with(path) ? "" : path + ": ", failure,
                            advice_on(failure)));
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

bool tell_loader_of(const char* failed_registration) {
  if (failed_registrations != nullptr)
    *failed_registrations += c10::str("\n  ", failed_registration);
  return failed_registrations != nullptr;
}

StaticLibrary::StaticLibrary(Library (*make)(), void (*fill)(Library&)) {
  try {
    fill(library_.emplace(make()));
  } catch (const std::exception& error) {
    if (!tell_loader_of(error.what())) throw;
  }
}

}  // namespace torch::detail::inline sconce
