// The launch policy and the kernels' source, neither of which needs a GPU.

#include <ATen/ATen.h>
#include <ATen/math/Fits.h>
#include <ATen/math/Functor.h>
#include <ATen/native/cpu/elementwise/FunctorLoops.h>
#include <ATen/native/cuda/elementwise/ElementwiseSource.h>
#include <ATen/native/cuda/random/Random.h>
#include <ATen/native/elementwise/Binding.h>
#include <ATen/native/elementwise/Elementwise.h>

#include <support/CompileKernel.h>

#include <cstring>

namespace sconce_test {
namespace {

using at::Tensor;
using at::native::FunctorId;
using namespace at::native::cuda;

Tensor matrix(int64_t rows, int64_t columns, at::ScalarType dtype = at::kBFloat16) {
  return at::empty({rows, columns}, dtype);
}

ElementwiseVariant variant_for(const Tensor& a, const Tensor& b) {
  const at::ScalarType result = at::promoteTypes(a.scalar_type(), b.scalar_type());
  return plan_elementwise(at::native::Binding({a, b}, result).traversal()).variant;
}

TEST(ElementwisePolicy, BroadcastAndSlicedOperandsKeepWholeVectors) {
  const Tensor x = matrix(64, 256);
  for (const Tensor& other : {x, x[0], matrix(64, 512).narrow(1, 256, 256)}) {
    EXPECT_EQ(variant_for(x, other).width, 8);
    EXPECT_EQ(variant_for(x, other).slot(2).access(), Access::Aligned);
  }
  EXPECT_EQ(variant_for(x, matrix(64, 1)).slot(2).access(), Access::Splat);
  EXPECT_EQ(variant_for(x, matrix(64, 257).narrow(1, 1, 256)).slot(2).access(), Access::Shifted);
}

TEST(ElementwisePolicy, OddRowsAreCrossedRatherThanNarrowed) {
  const ElementwiseVariant variant = variant_for(matrix(64, 255), matrix(1, 255));
  EXPECT_EQ(variant.width, 8);
  EXPECT_TRUE(variant.ragged);
}

TEST(ElementwisePolicy, ATransposedOperandGoesThroughATile) {
  const ElementwiseVariant variant = variant_for(matrix(128, 256), matrix(256, 128).t());
  EXPECT_EQ(variant.slot(2).access(), Access::Transposed);
  EXPECT_EQ(variant.width, 8);
  EXPECT_EQ(variant.tile_overlap(), 0);
}

TEST(ElementwisePolicy, AnOddTransposeKeepsWholeVectorsOnBothSides) {
  const ElementwiseVariant variant = variant_for(matrix(99, 301), matrix(301, 99).t());
  EXPECT_EQ(variant.width, 8);
  EXPECT_GE(variant.tile_overlap(), 8);
  EXPECT_EQ(variant.slot(1).access(), Access::Aligned);
  EXPECT_EQ(variant.slot(2).access(), Access::TransposedShifted);
}

TEST(ElementwisePolicy, AVariantHoldsNoSize) {
  const ElementwiseVariant small = variant_for(matrix(3, 64), matrix(1, 64));
  const ElementwiseVariant large = variant_for(matrix(500, 4096), matrix(1, 4096));
  EXPECT_EQ(std::memcmp(&small, &large, sizeof(small)), 0);
}

TEST(ElementwisePolicy, IndicesWidenOnlyPast31Bits) {
  const auto of = [](int64_t count) {
    const Tensor x = at::empty(count, at::device(at::kMeta).dtype(at::kByte));
    return variant_for(x, x).wide_index;
  };
  EXPECT_FALSE(of(int64_t{1} << 30));
  EXPECT_TRUE(of(int64_t{1} << 31));
}

TEST(Divider, AgreesWithDivisionUpTo31Bits) {
  for (const int32_t divisor : {1, 2, 3, 7, 100, 8193, 1 << 30, (1 << 30) + 1, INT32_MAX}) {
    for (const int32_t dividend : {0, 1, divisor - 1, divisor, INT32_MAX - 1, INT32_MAX}) {
      EXPECT_EQ(Divider::by(divisor).quotient(dividend), dividend / divisor);
    }
  }
}

TEST(ElementwiseSource, EverySkeletonCompilesForEveryArchitecture) {
  const Tensor x = matrix(64, 256);
  const Tensor wide = at::empty({1 << 16, 1 << 16}, at::device(at::kMeta).dtype(at::kBFloat16));
  const ElementwiseBody body =
      functor_body({FunctorId::Add, at::kBFloat16, at::kFloat, at::kBFloat16}, 2);
  for (const ElementwiseVariant& variant :
       {variant_for(x, x), variant_for(matrix(64, 255), matrix(1, 255)),
        variant_for(x, matrix(256, 64).t()), variant_for(matrix(99, 301), matrix(301, 99).t()),
        variant_for(wide, wide.narrow(1, 0, 1))}) {
    EXPECT_TRUE(compiles_everywhere(elementwise_source(variant, body)));
  }
}

TEST(ElementwiseSource, BoolInputsAndTheGeneratorsKernelCompile) {
  const Tensor x = matrix(64, 256, at::kBool);
  const ElementwiseBody body = functor_body({FunctorId::Eq, at::kBool, at::kBool, at::kBool}, 2);
  for (const Tensor& other : {x, matrix(256, 64, at::kBool).t()}) {
    EXPECT_TRUE(compiles_everywhere(elementwise_source(variant_for(x, other), body)));
  }
  EXPECT_TRUE(compiles_everywhere(kernel_source(TakeKeyVariant{})));
}

TEST(ElementwiseSource, CastsOfTheStorageOnlyDtypesCompileForEveryArchitecture) {
  for (const auto& [from, to] : {std::pair{at::kFloat8_e4m3fn, at::kUInt64},
                                 {at::kUInt32, at::kFloat8_e5m2},
                                 {at::kFloat8_e4m3fnuz, at::kUInt16}}) {
    const Tensor x = matrix(64, 256, from);
    EXPECT_TRUE(compiles_everywhere(
        elementwise_source(plan_elementwise(at::native::Binding({x}, to).traversal()).variant,
                           functor_body({FunctorId::Copy, to, to, to}, 1))));
  }
}

TEST(ElementwiseSource, AKernelRefusesTheValuesThatTheHostDoes) {
  const Tensor x = matrix(64, 256, at::kByte);
  const Tensor value = at::empty({}, at::kHalf);
  const at::native::Binding binding({x > 0, value, x}, at::kByte);
  EXPECT_TRUE(compiles_everywhere(elementwise_source(
      plan_elementwise(binding.traversal()).variant,
      functor_body({FunctorId::Where, at::kByte, at::kInt, at::kByte, 2, true}, 3))));

  for (const at::ScalarType dtype :
       {at::kBool, at::kByte, at::kChar, at::kShort, at::kInt, at::kLong, at::kHalf, at::kBFloat16,
        at::kFloat, at::kDouble}) {
    const auto expect_agreement = [&](auto number) {
      const bool fits =
          c10::detail::visit_dtype(dtype, [&]<class T>() { return at::math::fits<T>(number); });
      EXPECT_EQ(fits, at::Scalar(number).fits(dtype)) << number << " in " << dtype;
    };
    for (const double size :
         std::initializer_list<double>{0, 0x1p7, 0x1p8, 0x1p15, 65504, 0x1p31, 0x1p63, 0x1.fep127,
                                       0x1.ffp127, 0x1p128, INFINITY, NAN}) {
      for (const double number :
           {size - 1, size - 0.5, size, size + 1, 1 - size, -size, -size - 1}) {
        expect_agreement(number);
        if (std::abs(number) < 0x1p63) expect_agreement(static_cast<int64_t>(number));
      }
    }
  }
}

// One kernel a type that applies them all, since a compile for each would take minutes.
TEST(ElementwiseSource, EveryFunctorCompilesForEveryArchitecture) {
#define FUNCTOR_ID(Name) FunctorId::Name,
  constexpr FunctorId kFunctors[] = {SCONCE_FOR_EACH_FUNCTOR(FUNCTOR_ID)};
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble, at::kLong}) {
    ElementwiseBody body{.name = "All", .statements = "x0 = 0;\n", .can_assert = true};
    for (const FunctorId functor : kFunctors) {
      const auto& loop = at::native::cpu::functor_loop(functor, dtype);
      if (loop.sweep == nullptr || functor == FunctorId::Copy) continue;
      const std::vector<std::string> inputs(loop.arity, "x1");
      body.statements +=
          "{\n" + functor_statements({functor, dtype, dtype, dtype}, inputs, "y") + "x0 += y;\n}\n";
    }
    const Tensor gapped = matrix(4, 4, dtype).select(1, 0);
    Tensor out = gapped.clone().repeat(2).slice(0, 0, 8, 2);
    const at::native::Binding binding({gapped}, dtype, at::native::in_place(out));
    EXPECT_TRUE(compiles_everywhere(
        elementwise_source(plan_elementwise(binding.traversal()).variant, body)));
  }
}

}  // namespace
}  // namespace sconce_test
