#include <ATen/cuda/jit/DiskHeaders.h>

#include <ATen/cuda/jit/EmbeddedHeaders.h>
#include <ATen/cuda/jit/HeaderNames.h>
#include <c10/util/internal/Checksum.h>

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

namespace at::cuda::inline sconce::jit {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// The values of an option, which NVRTC takes after '=', joined on, or as the next word.
std::vector<std::string> values_of(const std::vector<std::string>& options,
                                   std::string_view short_name, std::string_view long_name) {
  std::vector<std::string> values;
  for (size_t i = 0; i < options.size(); ++i) {
    const std::string_view option = trimmed(options[i]);
    for (const std::string_view name : {short_name, long_name}) {
      if (!option.starts_with(name)) continue;
      std::string_view value = trimmed(option.substr(name.size()));
      if (value.empty() && i + 1 < options.size()) value = options[i + 1];
      values.emplace_back(trimmed(value.substr(value.starts_with('=') ? 1 : 0)));
    }
  }
  return values;
}

// NVRTC looks in memory first, then beside the including file if that is on disk, then along the
// -I path.
class HeaderSearch {
 public:
  explicit HeaderSearch(const KernelSource& source) : source_(source) {
    for (const std::string& folder : values_of(source.options, "-I", "--include-path"))
      search_path_.emplace_back(folder);
  }

  DiskHeaders run() && {
    follow(source_.code);
    for (const KernelSource::Header& header : source_.headers) follow(header.text);
    for (const std::string& macro : values_of(source_.options, "-D", "--define-macro"))
      follow("#define " + macro);
    for (const std::string& name : values_of(source_.options, "-include", "--pre-include")) {
      if (is_in_memory(name)) continue;
      read(name);  // These alone are also sought in the working directory.
      for (const std::filesystem::path& path : places_of(name, search_path_)) read(path);
    }
    probe();
    found_.complete &= values_of(source_.options, "-use-pch", "--use-pch").empty();
    static std::atomic<uint64_t> incomplete_searches = 0;
    if (!found_.complete) found_.version += fmt::format("search {}\n", ++incomplete_searches);
    found_.version += found_.contents;
    return std::move(found_);
  }

 private:
  using Paths = std::vector<std::filesystem::path>;

  bool is_in_memory(const std::string& name) const {
    const auto is_it = [&](const auto& header) { return header.name == name; };
    return std::ranges::any_of(embedded_headers(), is_it) ||
           std::ranges::any_of(source_.headers, is_it);
  }

  Paths places_of(const std::string& name, const Paths& folders) const {
    if (name.starts_with('/')) return {name};
    Paths places;
    if (is_in_memory(name)) return places;
    for (const std::filesystem::path& folder : folders) places.push_back(folder / name);
    return places;
  }

  void follow(std::string_view text, Paths folders = {}) {
    const HeaderNames names = header_names_in(text);
    found_.complete &= !names.computed;
    probed_.insert(names.probed.begin(), names.probed.end());
    folders.insert(folders.end(), search_path_.begin(), search_path_.end());
    for (const std::string& name : names.included) {
      for (const std::filesystem::path& path : places_of(name, folders)) read(path);
    }
  }

  // Through a macro, any file may ask for any of these names.
  void probe() {
    std::set folders(search_path_.begin(), search_path_.end());
    for (const std::filesystem::path& file : followed_) folders.insert(file.parent_path());
    const Paths everywhere(folders.begin(), folders.end());
    for (const std::string& name : probed_) {
      for (const std::filesystem::path& path : places_of(name, everywhere)) {
        std::error_code error;
        if (is_regular_file(path, error)) found_.contents += path.native() + " exists\n";
      }
    }
  }

  void read(const std::filesystem::path& path) {
    if (!sought_.insert(path).second) return;
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return;
    if (!S_ISREG(status.st_mode)) {  // To read a pipe would be to empty it.
      found_.complete = false;
      return;
    }
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    found_.contents += fmt::format("{} {:x}\n", path.native(), c10::detail::checksum(text.view()));
    found_.version += fmt::format("{}.{} ", status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    // With "../", one file has endless paths.
    std::error_code error;
    const std::filesystem::path folder = canonical(absolute(path, error).parent_path(), error);
    if (followed_.insert(folder / path.filename()).second) follow(text.view(), {folder});
  }

  const KernelSource& source_;
  Paths search_path_;
  std::set<std::filesystem::path> sought_, followed_;
  std::set<std::string> probed_;
  DiskHeaders found_;
};

}  // namespace

DiskHeaders find_disk_headers(const KernelSource& source) { return HeaderSearch(source).run(); }

}  // namespace at::cuda::inline sconce::jit
