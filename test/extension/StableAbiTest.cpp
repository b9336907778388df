#include <extension/Extension.h>

#include <bit>

namespace sconce_test {
namespace {

void echo(Word* /*words*/, uint64_t /*arguments*/, uint64_t /*results*/) {}

TEST(StableAbi, EveryTypeCrossesBothWaysAndIsFreed) {
  const std::string types =
      "(Tensor a, Tensor? b, Tensor? c, Tensor[] d, Tensor?[] e, int f, int[]? g, float h, float[] "
      "i, bool j, bool[] k, str l, ScalarType m, Layout n, MemoryFormat? o, Device p, Scalar? q, "
      "str[] r, Tensor[][] s)";
  const StableOp op(types + " -> " + types, echo);
  const at::Tensor x = at::ones({2});
  {
    const c10::Stack given{x,
                           x,
                           std::nullopt,
                           std::vector{x, x},
                           c10::IValue::OptionalTensors{std::nullopt, x},
                           -7,
                           std::vector<int64_t>{0, -1},
                           -0.5,
                           std::vector{0.0, 2.5},
                           true,
                           std::vector{false, true},
                           "text",
                           at::kBFloat16,
                           at::kStrided,
                           at::MemoryFormat::Contiguous,
                           at::Device(at::kCPU),
                           std::nullopt,
                           std::vector<std::string>{"one", ""},
                           std::vector<std::vector<at::Tensor>>{{}, {x}}};
    const c10::Stack results = op(given);
    ASSERT_EQ(results.size(), given.size());
    for (size_t i = 0; i < given.size(); ++i) EXPECT_EQ(c10::str(results[i]), c10::str(given[i]));
    EXPECT_TRUE(results[0].toTensor().is_same(x));
  }
  EXPECT_EQ(x.use_count(), 1);
}

TEST(StableAbi, WordsHoldWhatPyTorchsHeadersExpect) {
  const StableOp op("(float a, Device b, ScalarType c, int? d, int? e) -> bool",
                    [](Word* words, uint64_t arguments, uint64_t results) {
                      EXPECT_EQ(arguments, 5);
                      EXPECT_EQ(results, 1);
                      EXPECT_EQ(std::bit_cast<double>(words[0]), 1.5);
                      EXPECT_EQ(words[1], 0xe'ffffffff);
                      EXPECT_EQ(words[2], 15);
                      EXPECT_EQ(*std::unique_ptr<Word>(reinterpret_cast<Word*>(words[3])), 0);
                      EXPECT_EQ(words[4], 0);
                      words[0] = 1;
                    });
  EXPECT_TRUE(op({1.5, at::Device(at::kMeta), at::kBFloat16, 0, std::nullopt})[0].toBool());
}

TEST(StableAbi, WhatCannotCrossIsNamedAndLeaksNothing) {
  const at::Tensor x = at::ones({2});
  EXPECT_ERROR(c10::NotImplementedError,
               StableOp("(Tensor[] a, Scalar? b) -> ()", echo)({std::vector{x}, 1}),
               "abi::op: the stable ABI cannot pass a Scalar");
  const auto complex = [](Word* words, uint64_t, uint64_t) { words[0] = 9; };
  EXPECT_ERROR(c10::TypeError,
               StableOp("(int a, Tensor b) -> (ScalarType, Tensor)", complex)({0, x}),
               "dtype number 9");
  EXPECT_ERROR(c10::Error, StableOp("() -> Tensor", echo)({}), "a null pointer for a Tensor");
  EXPECT_EQ(x.use_count(), 1);
}

SCONCE_ON_EACH_DEVICE(StableOperator);

TEST_P(StableOperator, ABadIndexKeepsItsClassItsRowsAndTheCallersLine) {
  const StableOp op = stable_index_select();
  const at::Tensor table = at::arange(4, on());
  const auto pick = [&](int64_t last) {
    return op({table, 0, at::tensor({int64_t{1}, last}, on(at::kLong))})[0].toTensor().add(1).cpu();
  };
  const auto error = thrown<c10::IndexError>([&] { pick(4); });
  EXPECT_TRUE(mentions(error.what(), {"abi::op: index 4 is out of range", "StableAbiTest.cpp:"}));
  EXPECT_EQ(c10::failed_rows(error), std::vector<int64_t>{1});
  EXPECT_TRUE(same(pick(3), at::tensor({2.F, 4.F})));
}

TEST(StableAbi, AnExtensionsOwnErrorIsNotTakenForOneThatItHandled) {
  const StableOp op("() -> ()", [](Word* words, uint64_t, uint64_t) {
    EXPECT_NE(aoti_torch_call_dispatcher("aten::absent", "", words), 0);
    EXPECT_TRUE(mentions(torch_exception_get_what(), {"there is no operator aten::absent"}));
    throw std::runtime_error("too wide");
  });
  EXPECT_ERROR(c10::Error, op({}), "abi::op: too wide", "StableAbiTest.cpp:");
}

TEST(StableAbi, WhateverAKernelThrowsBecomesAnError) {
  const StableOp op("() -> ()", [](Word*, uint64_t, uint64_t) { throw 7; });
  EXPECT_ERROR(c10::Error, op({}), "abi::op: ", "unknown type", "StableAbiTest.cpp:");
}

TEST(StableAbi, AnErrorInAParallelLoopReachesTheCaller) {
  const StableOp op("() -> ()", [](Word*, uint64_t, uint64_t) {
    const auto body = [](int64_t /*first*/, int64_t last, void* /*context*/) {
      if (last == 64) throw std::runtime_error("the last piece");
    };
    check_status(torch_parallel_for(0, 64, 1, body, nullptr));
  });
  EXPECT_ERROR(c10::Error, op({}), "abi::op: the last piece", "StableAbiTest.cpp:");
}

TEST(StableAbi, AKernelIsGivenNoPointerToMeta) {
  const StableOp op("(Tensor x) -> ()", [](Word* words, uint64_t, uint64_t) {
    void* data = nullptr;
    const int32_t status = aoti_torch_get_data_ptr(words[0], &data);
    aoti_torch_delete_tensor_object(words[0]);
    check_status(status);
  });
  EXPECT_ERROR(c10::NotImplementedError, op({at::empty({2}, at::kMeta)}), "on Meta");
}

TEST(StableAbi, AKernelForAKeyThatSconceLacksIsNeverRun) {
  EXPECT_ERROR(c10::NotImplementedError, StableOp("() -> ()", echo, "Autograd")({}), "no kernel");
}

TEST(StableAbi, ABlobIsReleasedOnceAndOnlyIfItWasTaken) {
  static float data[] = {1, 2, 3, 4, 5};
  static int releases;
  releases = 0;
  const StableOp op("(int dtype) -> Tensor", [](Word* words, uint64_t, uint64_t) {
    const int64_t two = 2;
    const auto release = [](void* first, void* count) {
      *static_cast<int*>(count) += first == data;
    };
    check_status(torch_from_blob(data, 1, &two, &two, 1, static_cast<int32_t>(words[0]), 0, -1,
                                 words, 0, nullptr, 0, release, &releases));
  });
  EXPECT_ERROR(c10::TypeError, op({9}), "dtype number 9");
  EXPECT_EQ(releases, 0);
  EXPECT_TRUE(same(op({at::kFloat})[0].toTensor(), at::tensor({2.F, 4.F})));
  EXPECT_EQ(releases, 1);
  EXPECT_EQ(op({at::kFloat})[0].toTensor().storage_offset(), 1);
}

}  // namespace
}  // namespace sconce_test
