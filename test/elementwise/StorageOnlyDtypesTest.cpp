#include <ATen/Fuse.h>
#include <ATen/Modes.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;

constexpr at::ScalarType kFloat8Types[] = {at::kFloat8_e4m3fn, at::kFloat8_e4m3fnuz,
                                           at::kFloat8_e5m2};
constexpr at::ScalarType kStorageOnly[] = {at::kFloat8_e4m3fn, at::kFloat8_e4m3fnuz,
                                           at::kFloat8_e5m2,   at::kUInt16,
                                           at::kUInt32,        at::kUInt64};

// Every dtype but Bool holds these exactly.
Tensor small_numbers(at::IntArrayRef sizes) { return at::randint(9, sizes); }

SCONCE_ON_EACH_DEVICE(StorageOnlyDtypes);

TEST_P(StorageOnlyDtypes, CastToAndFromEveryDtype) {
  const Tensor values = small_numbers({1100});
  for (const at::ScalarType dtype : kStorageOnly) {
    const Tensor stored = values.to(dtype).to(device());
    for (const at::ScalarType other : c10::detail::kDtypes) {
      const Tensor want = other == at::kBool ? values != 0 : values;
      EXPECT_TRUE(same(stored.to(other), want)) << dtype << " to " << other;
      EXPECT_TRUE(same(want.to(other).to(device()).to(dtype), want)) << other << " to " << dtype;
    }
  }
}

TEST_P(StorageOnlyDtypes, FloatsRoundAsTheirCppTypesDo) {
  const Tensor every_half = at::arange(1 << 16).to(at::kShort).view(at::kHalf);
  for (const at::ScalarType dtype : kFloat8Types) {
    std::vector<double> want = values_of(every_half);
    c10::detail::visit_any_dtype(dtype, [&]<class T>() {
      if constexpr (std::is_class_v<T>) {
        for (double& value : want) value = T(static_cast<float>(value));
      }
    });
    EXPECT_TRUE(same(every_half.to(device()).to(dtype).to(at::kFloat), at::tensor(want))) << dtype;
  }
}

TEST_P(StorageOnlyDtypes, UnsignedIntegersUseTheirTopBitAndWrap) {
  const Tensor minus_one = at::full(2, -1, on(at::kChar));
  EXPECT_EQ(minus_one.to(at::kUInt16).to(at::kInt)[0].item<int>(), 65535);
  EXPECT_EQ(minus_one.to(at::kUInt32).to(at::kDouble)[0].item<double>(), 0x1p32 - 1);
  EXPECT_EQ(minus_one.to(at::kUInt64).to(at::kFloat)[0].item<float>(), 0x1p64F);
  EXPECT_EQ(at::full(1, 0x1.8p63, on()).to(at::kUInt64).item<uint64_t>(), uint64_t{3} << 62);

  const Tensor largest = at::full({}, UINT64_MAX, on(at::kUInt64));
  EXPECT_EQ(largest.item<uint64_t>(), UINT64_MAX);
  EXPECT_TRUE(mentions(c10::str(largest), {"18446744073709551615"}));
  EXPECT_EQ(at::empty(1, on(at::kDouble)).copy_(largest.cpu()).item<double>(), 0x1p64);
}

TEST_P(StorageOnlyDtypes, AreCopiedBetweenAnyLayouts) {
  const Tensor values = small_numbers({3, 40, 48});
  for (const at::ScalarType dtype : {at::kFloat8_e4m3fn, at::kUInt16, at::kUInt64}) {
    for (const Layout layout : kLayouts) {
      const Placed from(values.to(dtype), layout, device());
      Placed to(at::zeros_like(values, dtype), Layout::Offset, device());
      EXPECT_TRUE(same(to.tensor().copy_(from.tensor()), from.tensor())) << dtype;
      EXPECT_TRUE(to.sentinels_intact());
    }
  }
}

TEST_P(StorageOnlyDtypes, AreMovedAsFloatsAre) {
  const Tensor values = small_numbers({3, 4}).to(on());
  const Tensor rows = at::tensor({2, 0}, on(at::kLong));
  const Tensor columns = rows.view({2, 1});
  const Tensor mask = values > 4;
  const auto moves = [&](const Tensor& x) {
    return std::vector{x.t().reshape({2, 6}),
                       at::cat({x, x}, 1),
                       at::stack({x, x}),
                       x.flip(1),
                       x.repeat({2, 1}),
                       at::constant_pad_nd(x, {1, 2}, 3),
                       at::full_like(x, 6),
                       x.clone().zero_(),
                       at::eye(3, x.options()),
                       x.index_select(0, rows),
                       at::embedding(x, rows),
                       x.gather(1, columns),
                       x.scatter(1, columns, x),
                       x.scatter(1, columns, 7),
                       x.index({rows}),
                       x.masked_select(mask),
                       x.clone().index_put_({rows}, x[1]),
                       x.clone().index_put_({mask}, x[0][0]),
                       x.index_copy(0, rows, x.slice(0, 1)),
                       x.index_fill(0, rows, 7),
                       x.index_fill(0, rows, x[0][0]),
                       x.masked_scatter(mask, x),
                       x.take(rows),
                       x.take_along_dim(columns, 0),
                       x.put(rows, x[1].slice(0, 2)),
                       x.repeat_interleave(2, 1),
                       x.slice(0, 1).repeat_interleave(rows, 0),
                       x.roll(5),
                       x.tile({2}),
                       x[0].diag(1),
                       at::vstack({x[0], x}),
                       at::meshgrid({x[0], x[1]})[1],
                       x.select_scatter(x[0], 0, 2),
                       x.slice_scatter(x.slice(0, 1), 0, 0, 2),
                       x.diagonal_scatter(x[0].slice(0, 1)),
                       x.as_strided_scatter(x[0], {4}, {3}),
                       at::pad(x, {1, 2}, "reflect"),
                       at::pad(x, {1, 2}, "replicate"),
                       at::pad(x, {1, 2}, "circular"),
                       at::pad_sequence({x[0], values[1].slice(0, 1)}, true, 5),
                       at::pixel_shuffle(x.view({4, 3, 1}), 2),
                       at::channel_shuffle(x.view({1, 6, 2}), 2)};
  };
  const std::vector<Tensor> want = moves(values);
  for (const at::ScalarType dtype : kStorageOnly) {
    const std::vector<Tensor> got = moves(values.to(dtype));
    for (size_t i = 0; i < want.size(); ++i) {
      EXPECT_EQ(got[i].scalar_type(), dtype);
      EXPECT_TRUE(same(got[i], want[i])) << dtype << ", move " << i;
    }
  }
}

TEST_P(StorageOnlyDtypes, AnswerWhatExportedProgramsAsk) {
  for (const at::ScalarType dtype : kStorageOnly) {
    const Tensor x = at::full({2, 3}, 6, on(dtype));
    EXPECT_EQ(at::sym_size(x, 1), 3);
    EXPECT_EQ(at::_local_scalar_dense(x).toInt(), 6);
    EXPECT_NO_THROW(at::_assert_tensor_metadata(x, {2, 3}, {3, 1}, dtype));
  }
}

TEST_P(StorageOnlyDtypes, ShareTheirBitsWithViews) {
  const Tensor bytes = at::tensor({0x7e, 0xb8}, on(at::kByte));
  EXPECT_EQ(values_of(bytes.view(at::kFloat8_e4m3fn)), (std::vector<double>{448, -1}));
  EXPECT_EQ(bytes.view(at::kUInt16).item<int>(), 0xb87e);
  EXPECT_EQ(bytes.view(at::kUInt16).view(at::kByte).sum().item<int>(), 0x7e + 0xb8);
}

TEST_P(StorageOnlyDtypes, EnterAndLeaveAFusedChain) {
  const auto requantise =
      at::fuse([](const Tensor& x) { return (x.to(at::kFloat) * 3).to(at::kFloat8_e5m2); });
  const Tensor x = at::tensor({1, 3, 448}, on(at::kFloat8_e4m3fn));
  EXPECT_EQ(values_of(requantise(x)), (std::vector<double>{3, 8, 1280}));
  EXPECT_ERROR(c10::NotImplementedError, at::fuse([](const Tensor& y) { return y * y; })(x),
               "Float8_e4m3fn");
}

TEST_P(StorageOnlyDtypes, AreRefusedByOpsThatCompute) {
  const Tensor floats = at::ones({2, 2}, on());
  const Tensor index = at::zeros({2, 2}, on(at::kLong));
  for (const at::ScalarType dtype : kStorageOnly) {
    Tensor x = floats.to(dtype);
    const char* const name = c10::toString(dtype);
    using Refusal = c10::NotImplementedError;
    EXPECT_ERROR(Refusal, floats + x, "add", name, "to()", "StorageOnlyDtypesTest.cpp");
    EXPECT_ERROR(Refusal, x.to(at::kMeta).mm(x.to(at::kMeta)), "mm", name);
    EXPECT_ERROR(Refusal, at::exp_out(x, floats), "exp", name);
    EXPECT_ERROR(Refusal, floats.sum(dtype), "sum", name);
    EXPECT_ERROR(Refusal, at::rand(2, on(dtype)), "rand", name);
    EXPECT_ERROR(Refusal, x.scatter(0, index, x, "add"), "scatter", name);
    EXPECT_ERROR(Refusal, x.clone().index_put_({index[0]}, x, true), "index_put_", name);
    EXPECT_ERROR(Refusal, x.put(index, x, true), "put", name);
    EXPECT_ERROR(Refusal, x.sort(), "sort", name);
    EXPECT_ERROR(Refusal, x.topk(1), "topk", name);
    EXPECT_ERROR(Refusal, at::searchsorted(x, x), "searchsorted", name);
    EXPECT_ERROR(Refusal, at::_unique(x), "_unique", name);
    EXPECT_ERROR(c10::Error, floats.gather(0, x), "gather", name);
    EXPECT_ERROR(c10::Error, at::cat({x, index}), "cat", name, "Long");

    c10::Stack stack{floats, dtype};
    EXPECT_ERROR(Refusal,
                 c10::Dispatcher::singleton().findSchemaOrThrow("aten::sum", "").callBoxed(stack),
                 name);
  }
}

double first_number(const Tensor& x) { return *x.const_data_ptr<c10::Float8_e4m3fn>(); }

TORCH_LIBRARY(quantised, m) { m.def("first(Tensor x) -> float"); }
TORCH_LIBRARY_IMPL(quantised, CPU, m) { m.impl("first", &first_number); }

TEST(StorageOnlyDtypesOnTheCpu, ReachAUsersKernel) {
  c10::Stack stack{at::full(2, 448, at::kFloat8_e4m3fn)};
  c10::Dispatcher::singleton().findSchemaOrThrow("quantised::first", "").callBoxed(stack);
  EXPECT_EQ(stack[0].toDouble(), 448);
}

TEST_P(StorageOnlyDtypes, RefuseAFillThatOverflows) {
  EXPECT_ERROR(c10::Error, at::full(2, 65536, on(at::kUInt16)), "65536", "UInt16");
  EXPECT_ERROR(c10::Error, at::full(2, 500, on(at::kFloat8_e4m3fn)), "500", "Float8_e4m3fn");
}

TEST_P(StorageOnlyDtypes, AnOverflowingCastIsFoundByCheckFinite) {
  const Tensor x = at::full(2, 500, on());
  const at::CheckFiniteGuard guard;
  EXPECT_NO_THROW(x.to(at::kFloat8_e5m2));
  EXPECT_ERROR(c10::Error, x.to(at::kFloat8_e4m3fn), "NaN");
}

}  // namespace
}  // namespace sconce_test
