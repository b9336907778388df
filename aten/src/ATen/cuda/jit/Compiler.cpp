#include <ATen/cuda/jit/Compiler.h>

#include <ATen/cuda/NVRTC.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/cuda/jit/Counters.h>
#include <ATen/cuda/jit/DiskHeaders.h>
#include <ATen/cuda/jit/EmbeddedHeaders.h>
#include <c10/util/ScopeGuard.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace at::cuda::inline sconce::jit {
namespace {

struct Target {
  int architecture;
  bool exact;  ///< Only then may code use the features of that architecture alone.
  bool ptx;
};

Target target_for(int card) {
  int count = 0;
  AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcGetSupportedArchs(known.data()));
  std::erase_if(known, [&](int architecture) { return architecture > card; });
  const int nearest = known.empty() ? card : std::ranges::max(known);  // NVRTC refuses an old one.
  return {nearest, nearest == card, nearest / 10 != card / 10};
}

std::vector<std::string> options_for(const KernelSource& source, Target target) {
  const bool specific = source.architecture_specific && target.exact && target.architecture >= 90;
  std::vector<std::string> options = {
      fmt::format("--gpu-architecture={}_{}{}", target.ptx ? "compute" : "sm", target.architecture,
                  specific ? "a" : ""),
      "--std=c++20",
      "--device-as-default-execution-space",
      // NVRTC's own cache would hold everything twice, and starts the driver.
      "--no-cache",
#ifdef SCONCE_UNCHECKED
      "-DSCONCE_UNCHECKED",
#endif
  };
  if (source.minimal) options.emplace_back("--minimal");
  if (source.finds_written_parameters) {
    options.emplace_back("--pre-include=ATen/native/cuda/common/kernels/Signature.cuh");
  }
  options.insert(options.end(), source.options.begin(), source.options.end());
  return options;
}

// A quoted #include looks beside its file, so text from memory must not seem to lie in the working
// directory. Messages still give the name that it came with.
struct PlacedText {
  PlacedText(std::string_view name, std::string_view original)
      : path(fmt::format("/nonexistent/{}", name.substr(name.rfind('/') + 1))) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    if (original.starts_with(kByteOrderMark)) original.remove_prefix(kByteOrderMark.size());
    text = fmt::format("#line 1 {:?}\n{}", name, original);
  }

  std::string path;
  std::string text;
};

nvrtcProgram create_program(const KernelSource& source) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const EmbeddedHeader& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  std::vector<KernelSource::Header> given;
  for (const KernelSource::Header& header : source.headers) {
    PlacedText placed(header.name, header.text);
    placed.path += std::to_string(given.size());
    given.push_back({header.name, fmt::format("#include \"{}\"\n", placed.path)});
    given.push_back({std::move(placed.path), std::move(placed.text)});
  }
  for (const KernelSource::Header& header : given) {
    names.push_back(header.name.c_str());
    texts.push_back(header.text.c_str());
  }
  const PlacedText code(source.file_name, source.code);
  nvrtcProgram program = nullptr;
  AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcCreateProgram(&program, code.text.c_str(), code.path.c_str(),
                                                 static_cast<int>(names.size()), texts.data(),
                                                 names.data()));
  return program;
}

std::string image_of(nvrtcProgram program, Target target) {
  size_t size = 0;
  AT_CUDA_NVRTC_CHECK(target.ptx ? nvrtc().nvrtcGetPTXSize(program, &size)
                                 : nvrtc().nvrtcGetCUBINSize(program, &size));
  std::string image(size, '\0');
  if (size == 0) return image;
  AT_CUDA_NVRTC_CHECK(target.ptx ? nvrtc().nvrtcGetPTX(program, image.data())
                                 : nvrtc().nvrtcGetCUBIN(program, image.data()));
  return image;
}

std::string disk_key(const KernelSource& source, Target target, const DiskHeaders& headers) {
  int major = 0;
  int minor = 0;
  AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcVersion(&major, &minor));
  return fmt::format("kernel 2, NVRTC {}.{}, headers {}, {}\n{}\n{}", major, minor,
                     embedded_headers_digest(), fmt::join(options_for(source, target), " "),
                     fingerprint(source), headers.contents);
}

std::optional<CompiledKernel> read_kernel(const BlobStore& store, const std::string& key) {
  const auto entry = store.load(key);
  if (!entry) return std::nullopt;
  const size_t name_start = entry->find(' ') + 1;
  const size_t name_end = entry->find('\0');
  ++counters::disk_hits;
  return CompiledKernel{entry->substr(name_start, name_end - name_start),
                        entry->substr(name_end + 1), std::stoull(*entry)};
}

}  // namespace

KernelSource instantiate(std::string_view header, std::string_view name,
                         std::initializer_list<std::string_view> arguments) {
  return {fmt::format("#include <ATen/native/cuda/{}>\n", header),
          fmt::format("at::native::cuda::{}<{}>", name, fmt::join(arguments, ", "))};
}

CompiledKernel compile(const KernelSource& source, int architecture) {
  nvrtcProgram program = create_program(source);
  const auto destroy =
      c10::make_scope_exit([&] { C10_CUDA_CHECK_WARN(nvrtc().nvrtcDestroyProgram(&program)); });
  const char* const expression = source.name_expression.c_str();
  AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcAddNameExpression(program, expression));
  const std::string written = fmt::format(
      "&sconce_signature::written<sconce_signature::kWritten<decltype(+({}))>>", expression);
  if (source.finds_written_parameters) {
    AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcAddNameExpression(program, written.c_str()));
  }

  const Target target = target_for(architecture);
  const std::vector<std::string> options = options_for(source, target);
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) {
    words.push_back(option.c_str());
  }
  ++counters::compiles;
  AT_CUDA_NVRTC_CHECK_COMPILE(
      nvrtc().nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data()), program,
      "compiling ", expression, " for sm_", architecture);

  const char* lowered_name = nullptr;
  AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcGetLoweredName(program, expression, &lowered_name));
  CompiledKernel kernel{lowered_name, image_of(program, target)};
  TORCH_CHECK(!kernel.image.empty(), "NVRTC made no machine code for ", expression,
              " with the options ", fmt::format("{}", fmt::join(options, " ")));
  if (source.finds_written_parameters) {
    AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcGetLoweredName(program, written.c_str(), &lowered_name));
    constexpr std::string_view kBeforeNumber = "writtenILy";
    const std::string name = lowered_name;
    kernel.written_parameters =
        std::stoull(name.substr(name.rfind(kBeforeNumber) + kBeforeNumber.size()));
  }
  return kernel;
}

CompiledKernel compile_cached(const KernelSource& source, int architecture, BlobStore& store) {
  const DiskHeaders headers = find_disk_headers(source);
  if (!headers.complete) return compile(source, architecture);
  const std::string key = disk_key(source, target_for(architecture), headers);
  if (auto kernel = read_kernel(store, key)) return *std::move(kernel);
  CompiledKernel kernel = compile(source, architecture);
  const bool edited_meanwhile = find_disk_headers(source).version != headers.version;
  if (!edited_meanwhile) {
    store.store(key, str(kernel.written_parameters, ' ', kernel.lowered_name, '\0', kernel.image));
  }
  return kernel;
}

std::optional<CompiledKernel> find_compiled(const KernelSource& source, int architecture,
                                            const BlobStore& store) {
  const DiskHeaders headers = find_disk_headers(source);
  if (!headers.complete) return std::nullopt;
  return read_kernel(store, disk_key(source, target_for(architecture), headers));
}

std::string fingerprint(const KernelSource& source) {
  std::string text =
      fmt::format("{:d}{:d}{:d}{:d}{:d}{:d} {} ", source.architecture_specific, source.minimal,
                  source.can_assert, source.stamps, source.large_shared_memory,
                  source.finds_written_parameters, source.headers.size());
  const auto append = [&](std::string_view part) {
    text += fmt::format("{}:{}", part.size(), part);
  };
  append(source.name_expression);
  append(source.file_name);
  append(source.code);
  for (const KernelSource::Header& header : source.headers) {
    append(header.name);
    append(header.text);
  }
  for (const std::string& option : source.options) {
    append(option);
  }
  return text;
}

}  // namespace at::cuda::inline sconce::jit
