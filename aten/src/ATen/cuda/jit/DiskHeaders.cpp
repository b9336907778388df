#include <ATen/cuda/jit/DiskHeaders.h>

#include <ATen/cuda/jit/Checksum.h>
#include <ATen/cuda/jit/EmbeddedHeaders.h>
#include <ATen/cuda/jit/HeaderNames.h>

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

namespace at::inline sconce::cuda::jit {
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

// NVRTC looks in memory first, then along the -I path, and never beside the including file.
class HeaderSearch {
 public:
  explicit HeaderSearch(const KernelSource& source)
      : source_(source), folders_(values_of(source.options, "-I", "--include-path")) {}

  DiskHeaders run() && {
    follow(source_.code);
    for (const KernelSource::Header& header : source_.headers) follow(header.text);
    for (const std::string& macro : values_of(source_.options, "-D", "--define-macro"))
      follow("#define " + macro);
    for (const std::string& name : values_of(source_.options, "-include", "--pre-include")) {
      if (is_in_memory(name)) continue;
      read(name);  // These alone are also sought in the working directory.
      for (const std::filesystem::path& path : places_of(name)) read(path);
    }
    found_.complete &= values_of(source_.options, "-use-pch", "--use-pch").empty();
    static std::atomic<uint64_t> incomplete_searches = 0;
    if (!found_.complete) found_.version += fmt::format("search {}\n", ++incomplete_searches);
    found_.version += found_.contents;
    return std::move(found_);
  }

 private:
  bool is_in_memory(const std::string& name) const {
    const auto is_it = [&](const auto& header) { return header.name == name; };
    return std::ranges::any_of(embedded_headers(), is_it) ||
           std::ranges::any_of(source_.headers, is_it);
  }

  std::vector<std::filesystem::path> places_of(const std::string& name) const {
    if (name.starts_with('/')) return {name};
    std::vector<std::filesystem::path> places;
    if (is_in_memory(name)) return places;
    for (const std::filesystem::path folder : folders_) places.push_back(folder / name);
    return places;
  }

  void follow(std::string_view text) {
    const HeaderNames names = header_names_in(text);
    found_.complete &= !names.computed;
    for (const std::string& name : names.probed) {
      if (!probed_.insert(name).second) continue;
      for (const std::filesystem::path& path : places_of(name)) {
        std::error_code error;
        if (is_regular_file(path, error)) found_.contents += path.native() + " exists\n";
      }
    }
    for (const std::string& name : names.included) {
      if (!included_.insert(name).second) continue;
      for (const std::filesystem::path& path : places_of(name)) read(path);
    }
  }

  void read(const std::filesystem::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return;
    if (!S_ISREG(status.st_mode)) {  // To read a pipe would be to empty it.
      found_.complete = false;
      return;
    }
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    found_.contents += fmt::format("{} {:x}\n", path.native(), checksum(text.view()));
    found_.version += fmt::format("{}.{} ", status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    follow(text.view());
  }

  const KernelSource& source_;
  std::vector<std::string> folders_;
  std::set<std::string> included_, probed_;
  DiskHeaders found_;
};

}  // namespace

DiskHeaders find_disk_headers(const KernelSource& source) { return HeaderSearch(source).run(); }

}  // namespace at::inline sconce::cuda::jit
