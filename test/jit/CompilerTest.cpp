#include <ATen/cuda/JitCache.h>
#include <ATen/cuda/NVRTC.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/FaultInjection.h>

#include <support/CompileKernel.h>
#include <support/FakeDriver.h>
#include <support/TempFolder.h>
#include <support/Thrown.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace {

namespace fs = std::filesystem;
using namespace at::cuda::jit;
using at::cuda::jit_counters;
using c10::cuda::driver;
using c10::cuda::InjectedFault;
using sconce_test::mentions;
using sconce_test::TempFolder;
using sconce_test::thrown;

constexpr uint64_t kAmpleBytes = 1 << 20;

KernelSource fill_source(int value = 1) {
  return {
      "#include <c10/util/Half.h>\n"
      "template <class T, int N> __global__ void fill(T* p) { *p = float(N); }",
      "fill<c10::Half, " + std::to_string(value) + ">"};
}

TEST(Compiler, FindsTheParametersThatAKernelMayWriteThrough) {
  const auto written = [](const char* code, const char* name) {
    return compile({.code = code, .name_expression = name, .finds_written_parameters = true}, 90)
        .written_parameters;
  };
  EXPECT_EQ(
      written("extern \"C\" __global__ void f(const int*, int*, const float* __restrict__) {}",
              "f"),
      0b010);
  EXPECT_EQ(
      written("template <class T> __global__ void f(T*, const T*, void* const) {}", "&f<int>"),
      0b101);
  EXPECT_EQ(written("namespace n { __global__ void f() {} }", "n::f"), 0);
}

TEST(Compiler, CompilesEmbeddedHeadersForEachArchitecture) {
  EXPECT_TRUE(sconce_test::compiles_everywhere(fill_source()));
  EXPECT_TRUE(compile(fill_source(), 90).image.starts_with("\177ELF"));
}

TEST(Compiler, AnUnknownCardGetsALowerMinorVersionsCubinOrElsePtx) {
  KernelSource source = fill_source();
  EXPECT_EQ(compile(source, 99).image, compile(source, 90).image);
  source.architecture_specific = true;
  EXPECT_EQ(compile(source, 99).image, compile(fill_source(), 90).image);

  const TempFolder folder;
  BlobStore store(folder.path(), kAmpleBytes);
  const std::string ptx = compile_cached(source, 990, store).image;
  EXPECT_TRUE(mentions(ptx, {".target sm_1", ".entry"}));
  EXPECT_EQ(ptx.back(), '\0');
  EXPECT_EQ(compile_cached(source, 990, store).image, ptx);
  EXPECT_TRUE(mentions(thrown<c10::Error>([&] { compile(source, 52); }).what(), {"sm_52"}));
}

TEST(Compiler, AnErrorInAHeaderGivesThatHeadersLine) {
  const KernelSource source{.code = "// generated\n#include <mine.cu>\n",
                            .name_expression = "k",
                            .headers = {{"mine.cu", "\n\n__global__ void k() { oops; }"}}};
  EXPECT_TRUE(mentions(thrown<c10::Error>([&] { compile(source, 90); }).what(), {"mine.cu(3)"}));
}

TEST(CompilerCache, IsKeyedOnAllThatChangesTheCode) {
  const TempFolder folder;
  BlobStore store(folder.path(), kAmpleBytes);
  const uint64_t compiles = jit_counters().compiles;
  const CompiledKernel first = compile_cached(fill_source(), 90, store);
  const CompiledKernel second = compile_cached(fill_source(), 90, store);
  EXPECT_EQ(first.image, second.image);
  EXPECT_EQ(first.lowered_name, second.lowered_name);
  EXPECT_EQ(jit_counters().compiles, compiles + 1);

  KernelSource with_option = fill_source();
  with_option.options = {"-DX"};
  compile_cached(with_option, 90, store);
  compile_cached(fill_source(2), 90, store);
  compile_cached(fill_source(), 80, store);
  const c10::cuda::ReplacedEntry newer(at::cuda::nvrtc().nvrtcVersion, [](int* major, int* minor) {
    *major = *minor = 99;
    return NVRTC_SUCCESS;
  });
  compile_cached(fill_source(), 90, store);
  EXPECT_EQ(jit_counters().compiles, compiles + 5);
}

TEST(CompilerCache, ReplacesADamagedEntry) {
  const TempFolder folder;
  BlobStore store(folder.path(), kAmpleBytes);
  const std::string cubin = compile_cached(fill_source(), 90, store).image;
  const fs::path entry = *fs::directory_iterator(folder.path());
  std::ifstream file(entry, std::ios::binary);
  const std::string good(std::istreambuf_iterator<char>(file), {});
  std::string flipped = good;
  flipped[good.size() - 100] ^= 1;

  for (const std::string& damaged : {std::string(), good.substr(0, good.size() / 2), flipped}) {
    folder.write(entry.filename(), damaged);
    const auto before = jit_counters();
    EXPECT_EQ(compile_cached(fill_source(), 90, store).image, cubin);
    EXPECT_EQ(compile_cached(fill_source(), 90, store).image, cubin);
    EXPECT_EQ(jit_counters().compiles, before.compiles + 1);
    EXPECT_EQ(jit_counters().disk_hits, before.disk_hits + 1);
  }
}

TEST(CompilerCache, SixteenProcessesStartOnAColdCache) {
  SCONCE_IN_CHILD_PROCESS();  // One that has no threads, and so may fork.
  const TempFolder folder;
  BlobStore store(folder / "cache", kAmpleBytes);
  const std::string cubin = compile(fill_source(), 90).image;
  for (int i = 0; i < 16; ++i) {
    if (fork() == 0) {
      const auto is_right = [&] { return compile_cached(fill_source(), 90, store).image == cubin; };
      const bool cold_was_right = is_right();
      _exit(cold_was_right && is_right() && jit_counters().disk_hits > 0 ? 0 : 1);
    }
  }
  for (int i = 0; i < 16; ++i) {
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(store.usage().entries, 1);
}

TEST(CompilerCache, KeepsNothingWhenTheBuiltinsLibraryIsMissing) {
  const TempFolder folder;
  BlobStore store(folder.path(), kAmpleBytes);
  const InjectedFault fault(at::cuda::nvrtc().nvrtcCompileProgram,
                            NVRTC_ERROR_BUILTIN_OPERATION_FAILURE);
  const std::string message =
      thrown<c10::Error>([&] { compile_cached(fill_source(), 90, store); }).what();
  EXPECT_TRUE(mentions(message.substr(0, 500), {"libnvrtc-builtins.so", "LD_LIBRARY_PATH"}));
  EXPECT_EQ(folder.count_entries(), 0);
}

struct FillVariant {
  int32_t value;
};

KernelSource kernel_source(const FillVariant& variant) { return fill_source(variant.value); }

class KernelCache : public testing::Test {
 protected:
  TempFolder folder_;
};

#define ON_FAKE_DRIVER_WITH_COLD_CACHE(...)                      \
  SCONCE_IN_CHILD_PROCESS("SCONCE_CACHE_DIR=" + folder_.path()); \
  sconce_test::fake_driver::install({__VA_ARGS__});              \
  c10::cuda::set_device(0)

TEST_F(KernelCache, ThreadsCompileOnceAndThenTakeNoLock) {
  ON_FAKE_DRIVER_WITH_COLD_CACHE();
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      c10::cuda::set_device(0);
      const Kernel* const first = &get_kernel(0, FillVariant{1});
      EXPECT_EQ(&get_kernel(0, FillVariant{1}), first);
      EXPECT_STREQ(first->name, "fill<c10::Half, 1>");
      EXPECT_EQ(jit_counters().thread_lookups, 2);
    });
  }
  threads.clear();
  EXPECT_EQ(jit_counters().compiles, 1);
  EXPECT_EQ(jit_counters().shared_lookups, 8);
  EXPECT_EQ(at::cuda::disk_cache_info().entries, 1);
  at::cuda::clear_disk_cache();
  EXPECT_EQ(at::cuda::disk_cache_info().bytes, 0);
}

TEST_F(KernelCache, StaysBoundedAndUnloadsWhatItDrops) {
  ON_FAKE_DRIVER_WITH_COLD_CACHE();
  const InjectedFault unloads(driver().cuLibraryUnload, CUDA_SUCCESS, {.times = 0});
  for (uint32_t variant = 0; variant < kMaxCachedKernels + 100; ++variant) {
    get_kernel(0, variant, [] { return fill_source(); });
  }
  EXPECT_EQ(unloads.calls(), 100);
}

TEST_F(KernelCache, ALoadThatRunsOutOfMemoryIsRetriedAndNotRemembered) {
  ON_FAKE_DRIVER_WITH_COLD_CACHE();
  const InjectedFault fault(driver().cuLibraryLoadData, CUDA_ERROR_OUT_OF_MEMORY, {.times = 3});
  EXPECT_THROW(get_kernel(0, FillVariant{1}), c10::OutOfMemoryError);
  EXPECT_NE(get_kernel(0, FillVariant{1}).function, nullptr);
  EXPECT_EQ(fault.calls(), 4);
}

TEST_F(KernelCache, AnOlderMinorDriverIsGivenACubin) {
  ON_FAKE_DRIVER_WITH_COLD_CACHE(.version = CUDA_VERSION / 1000 * 1000);
  std::string magic;
  const c10::cuda::ReplacedEntry spy(
      driver().cuLibraryLoadData, [&](CUlibrary* library, const void* image, auto... rest) {
        magic.assign(static_cast<const char*>(image), 4);
        return driver().cuLibraryLoadData.call_library(library, image, rest...);
      });
  get_kernel(0, FillVariant{1});
  EXPECT_EQ(magic, "\177ELF");
}

}  // namespace
