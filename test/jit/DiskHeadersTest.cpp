// A cached kernel is used only while the headers that it read from disk are as they were.

#include <ATen/cuda/JitCache.h>
#include <ATen/cuda/NVRTC.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/FaultInjection.h>

#include <gtest/gtest.h>
#include <support/FakeDriver.h>
#include <support/TempFolder.h>

namespace {

using namespace at::cuda::jit;

class HeadersOnDisk : public testing::Test {
 protected:
  static std::string defining(int value) { return c10::str("#define VALUE ", value, "\n"); }

  static KernelSource source_of(const std::string& preamble, std::vector<std::string> options) {
    return {.code = preamble + "\ntemplate <int N> __global__ void constant() {}",
            .name_expression = "constant<VALUE>",
            .options = std::move(options)};
  }
  KernelSource source_of(const std::string& preamble) const {
    return source_of(preamble, {"-I" + first_.path(), "-I" + second_.path()});
  }

  // The kernel's mangled name holds the value.
  int value_in(const KernelSource& source) {
    const std::string name = compile_cached(source, 90, store_).lowered_name;
    return std::stoi(name.substr(name.find("ILi") + 3));
  }

  void expect_follows_edits(const KernelSource& source) {
    for (const int value : {1, 2}) {
      second_.write("value.h", defining(value));
      EXPECT_EQ(value_in(source), value) << source.code << testing::PrintToString(source.options);
    }
  }

  const sconce_test::TempFolder first_, second_, cache_;
  BlobStore store_{cache_.path(), 1 << 20};
};

TEST_F(HeadersOnDisk, AreCompiledOnceWhileTheirTextStays) {
  second_.write("outer.h", "#pragma once\n#include <outer.h>\n#include \"value.h\"");
  const KernelSource source = source_of("#include <outer.h>");
  const uint64_t compiles = at::cuda::jit_counters().compiles;
  for (const int value : {1, 1, 2, 1}) {
    second_.write("value.h", defining(value));
    EXPECT_EQ(value_in(source), value);
  }
  EXPECT_EQ(at::cuda::jit_counters().compiles, compiles + 2);
}

TEST_F(HeadersOnDisk, AreFoundHoweverTheyAreNamed) {
  for (const char* preamble :
       {"/* a */ # /* b\n */ inc\\\nlude /* c */ <value.h>", "%:include \"value.h\"",
        "#define TEXT(x) #x\n#include TEXT(value.h)"}) {
    expect_follows_edits(source_of(preamble));
  }
  const std::string& folder = second_.path();
  expect_follows_edits(source_of("#include \"" + folder + "/value.h\"", {}));
  expect_follows_edits(source_of("#include <value.h>", {"-I", folder}));
  expect_follows_edits(source_of("#include <value.h>", {" -I " + folder}));
  expect_follows_edits(source_of("", {"--include-path=" + folder, "-include", "value.h"}));
  expect_follows_edits(source_of("", {"--pre-include=" + folder + "/value.h"}));
}

TEST_F(HeadersOnDisk, MayIncludeTheirNeighbours) {
  const std::string name = std::filesystem::path(second_.path()).filename();
  second_.write("outer.h", "#ifndef OUTER\n#define OUTER\n#include \"../" + name +
                               "/outer.h\"\n#include \"value.h\"\n#endif");
  expect_follows_edits(
      source_of("#include <" + name + "/outer.h>", {"-I" + second_.path() + "/.."}));
  expect_follows_edits(source_of("#include \"" + second_.path() + "/outer.h\"", {}));

  first_.write("asks.h",
               "#if __has_include(\"new.h\")\n" + defining(2) + "#else\n" + defining(1) + "#endif");
  const KernelSource asks = source_of("#include \"" + first_.path() + "/asks.h\"", {});
  EXPECT_EQ(value_in(asks), 1);
  first_.write("new.h", "");
  EXPECT_EQ(value_in(asks), 2);
}

TEST_F(HeadersOnDisk, AreNotSoughtInTheWorkingDirectory) {
  SCONCE_IN_CHILD_PROCESS();
  std::filesystem::current_path(first_.path());
  std::filesystem::create_directories("c10/util");
  for (const char* name : {"value.h", "given.h", "c10/util/Half.h"}) first_.write(name, "#error");
  KernelSource source = source_of(
      "\xef\xbb\xbf#include \"c10/util/Half.h\"\n#include \"given.h\"\n#include \"value.h\"",
      {"-I" + second_.path()});
  source.headers = {{"given.h", "#include \"value.h\""}};
  expect_follows_edits(source);
}

TEST_F(HeadersOnDisk, MayBeShadowedOrGo) {
  const KernelSource source = source_of("#include <value.h>");
  second_.write("value.h", defining(1));
  EXPECT_EQ(value_in(source), 1);
  first_.write("value.h", defining(2));
  EXPECT_EQ(value_in(source), 2);
  std::filesystem::remove(first_ / "value.h");
  EXPECT_EQ(value_in(source), 1);
  std::filesystem::remove(second_ / "value.h");
  EXPECT_THROW(value_in(source), c10::Error);
}

TEST_F(HeadersOnDisk, MayAppear) {
  for (const std::string condition :
       {"#if __has_include(<new.h>)", "#define HAS(x) __has_include(x)\n#if HAS(\"new.h\")",
        "#define TEXT(x) #x\n#if __has_include(TEXT(new.h))"}) {
    const KernelSource source =
        source_of(condition + "\n" + defining(2) + "#else\n" + defining(1) + "#endif");
    EXPECT_EQ(value_in(source), 1) << condition;
    first_.write("new.h", "");
    EXPECT_EQ(value_in(source), 2) << condition;
    std::filesystem::remove(first_ / "new.h");
  }
}

TEST_F(HeadersOnDisk, MayBeEditedDuringACompile) {
  const KernelSource source = source_of("#include <value.h>");
  second_.write("value.h", defining(1));
  {
    const auto& compile_program = at::cuda::nvrtc().nvrtcCompileProgram;
    const c10::cuda::ReplacedEntry editor(compile_program, [&](auto... arguments) {
      second_.write("value.h", defining(2));
      return compile_program.call_library(arguments...);
    });
    EXPECT_EQ(value_in(source), 2);
  }
  second_.write("value.h", defining(1));
  EXPECT_EQ(value_in(source), 1);
}

TEST_F(HeadersOnDisk, KeyTheProcesssKernelsToo) {
  SCONCE_IN_CHILD_PROCESS("SCONCE_CACHE_DIR=" + cache_.path());
  sconce_test::fake_driver::install();
  c10::cuda::set_device(0);
  const KernelSource source = source_of("#include <value.h>");
  second_.write("value.h", defining(1));
  const auto kernel = load_kernel(0, source);
  EXPECT_EQ(load_kernel(0, source), kernel);
  second_.write("value.h", defining(2));
  EXPECT_NE(load_kernel(0, source), kernel);
}

}  // namespace
