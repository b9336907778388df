// Every route of a product, over each operand's alignment and over NaN and infinity in each.

#include <ATen/native/cuda/matmul/Routes.h>

#include <matmul/cuda/RouteSweep.h>

namespace sconce_test::route_sweep {
namespace {

using namespace at::native;

// Beyond dense operands and a plain sum.
struct Form {
  Extras extras;
  int64_t gap = 0;  ///< Elements between lines, and between matrices.
  bool is_scaled = false;
  bool in_place = false;
};

constexpr Form kOtherForms[] = {
    {.extras = {true, false, "relu"}, .gap = 8},
    {.extras = {false, true}, .gap = 8, .is_scaled = true},
    {.extras = {false, true}, .in_place = true},
    {.extras = {true, true, "relu"}, .gap = 8, .in_place = true},
    {.extras = {true, true, "relu"}, .gap = 3, .is_scaled = true, .in_place = true}};

struct ProductCase {
  const char* name;
  Names routes;
  int64_t m, n, k;
  int64_t batch = 1;
  bool a_by_columns = false;
  bool b_by_columns = true;

  void sweep(at::ScalarType dtype, Coverage& coverage) const {
    for (const Extras extras : kExtras) {
      SCOPED_TRACE(describe(extras));
      RouteSweep<GemmProblem> sweep(define(dtype, {extras}), coverage);
      sweep.over_alignments();
      sweep.over_nan_and_infinity();
    }
    for (const Extras extras : kCompiledExtras) {
      SCOPED_TRACE(describe(extras));
      RouteSweep<GemmProblem>(define(dtype, {extras}), coverage).over_nan_and_infinity();
    }
    for (const Form& form : kOtherForms) {
      SCOPED_TRACE(fmt::format("{}, gap {}, scaled {}, in place {}", describe(form.extras),
                               form.gap, form.is_scaled, form.in_place));
      RouteSweep<GemmProblem>(define(dtype, form), coverage).over_nan_and_infinity();
    }
  }

  RouteSweep<GemmProblem>::Definition define(at::ScalarType dtype, Form form) const {
    const auto layout = [&](int64_t rows, int64_t columns, bool by_columns) {
      if (by_columns) std::swap(rows, columns);
      const int64_t line = columns + form.gap;
      return Matrix{nullptr, line, batch > 1 ? rows * line + form.gap : 0, by_columns};
    };
    const auto strides = [](const Matrix& matrix) {
      return Sizes{matrix.batch_stride, matrix.row_stride(), matrix.column_stride()};
    };
    const Extras extras = form.extras;
    const GemmProblem unplaced{.dtype = dtype,
                               .batch = batch,
                               .m = m,
                               .n = n,
                               .k = k,
                               .a = layout(m, k, a_by_columns),
                               .b = layout(k, n, b_by_columns),
                               .out = layout(m, n, false),
                               .addend = extras.residual ? layout(m, n, false) : Matrix{},
                               .alpha = form.is_scaled ? 0.5 : 1,
                               .beta = form.is_scaled ? -2 : 1,
                               .activation = parse_activation(extras.activation, dtype)};
    const auto problem = [unplaced](const Addresses& at) {
      GemmProblem p = unplaced;
      p.a.data = at[kInput];
      p.b.data = at[kWeight];
      p.bias = at[kBias];
      p.addend.data = at[kResidual];
      p.out.data = at[kResult];
      return p;
    };
    const auto unfused = [p = unplaced, form](const Operands& x) {
      Tensor product = at::bmm(x[kInput], x[kWeight]);
      Tensor residual = x[kResidual];
      if (form.is_scaled) product *= p.alpha;
      if (form.is_scaled && residual.defined()) residual = residual * p.beta;
      return with_extras(product, x[kBias], residual, form.extras.activation);
    };
    Names kinds;
    if (form.gap != 0) kinds.insert("strided");
    if (form.is_scaled) kinds.insert("scaled");
    if (form.in_place) kinds.insert("in place");
    return {.dtype = dtype,
            .activation = extras.activation,
            .operands = {signs({batch, m, k}), signs({batch, k, n}),
                         extras.bias ? signs({n}) : Tensor(),
                         extras.residual ? signs({batch, m, n}) : Tensor()},
            .problem = problem,
            .unfused = unfused,
            .strides = {strides(unplaced.a), strides(unplaced.b), Sizes{}, strides(unplaced.addend),
                        strides(unplaced.out)},
            .in_place = form.in_place,
            .kinds = kinds};
  }
};

const std::vector<ProductCase> kProducts = {
    {"OneRow", {"skinny", "hopper", "cublaslt"}, 1, 264, 328},
    {"FewRows", {"skinny", "small", "hopper", "cublaslt", "unfused", "generic"}, 13, 40, 72},
    {"OddSizes", {"small", "cublaslt"}, 35, 21, 83, 1, true, false},
    {"Batches", {"small", "cublaslt"}, 24, 40, 56, 3, false, false},
    {"Deep", {"hopper", "aligned", "cublaslt"}, 70, 72, 2056},
    {"Large", {"hopper", "padded", "cublaslt"}, 648, 656, 648}};

TEST(ProductCases, NameEveryRoute) { expect_every_route_among<GemmProblem>(kProducts); }

using EveryProductRoute = EveryRoute<kProducts>;

TEST_P(EveryProductRoute, AgreesWithTheUnfusedOps) {
  sweep("cublaslt", [](const std::string& route) {
    if (route == "skinny") return Duty{kBias, {"strided"}};
    if (route == "hopper") return Duty{kResidual, {"strided", "in place"}};
    return Duty{kResidual, {"strided", "in place", "scaled"}, route != "cublaslt"};
  });
}

INSTANTIATE_TEST_SUITE_P(, EveryProductRoute, EveryProductRoute::all(), EveryProductRoute::name);

}  // namespace
}  // namespace sconce_test::route_sweep
