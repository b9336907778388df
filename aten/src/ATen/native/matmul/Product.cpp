#include <ATen/native/matmul/Product.h>

#include <ATen/ATen.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/matmul/Activation.h>
#include <ATen/native/matmul/GemmProblem.h>

namespace at::inline sconce::native {
namespace {

std::optional<Matrix> as_row_major(const MatrixView& view) {
  if (view.columns.size > 1 && view.columns.stride != 1) return std::nullopt;
  if (view.rows.size > 1 && view.rows.stride < view.columns.size) return std::nullopt;
  return Matrix{raw_data(*view.tensor), view.rows.size > 1 ? view.rows.stride : view.columns.size,
                view.batch.size > 1 ? view.batch.stride : 0};
}

// Prefers rows, where a vector could be read either way. `copy` owns the result if it is one.
Matrix as_matrix(MatrixView view, Tensor& copy) {
  if (const auto matrix = as_row_major(view)) return *matrix;
  if (const auto matrix = as_row_major(view.transposed())) return matrix->transposed();
  if (view.batch.stride == 0) view.batch.size = 1;
  copy = view.as_tensor().contiguous();
  return *as_row_major(MatrixView::of(copy));
}

MatrixView broadcast(MatrixView view, const MatrixView& like) {
  for (const auto axis : {&MatrixView::batch, &MatrixView::rows, &MatrixView::columns}) {
    if ((view.*axis).size == 1) view.*axis = {(like.*axis).size, 0};
  }
  return view;
}

bool is_constant_along(MatrixView::Axis axis) { return axis.size == 1 || axis.stride == 0; }

// As the bias if it can be, and otherwise as the addend.
void add_term(GemmProblem& problem, const MatrixView& term, const MatrixView& out) {
  if (problem.bias == nullptr && problem.beta.equal(1) && is_constant_along(term.batch) &&
      is_constant_along(term.rows) && (term.columns.stride == 1 || problem.n == 1) &&
      raw_data(*term.tensor) != problem.out.data) {
    problem.bias = raw_data(*term.tensor);
  } else if (const auto matrix = as_row_major(term);
             matrix && (problem.batch == 1 || matrix->batch_stride != 0)) {
    problem.addend = *matrix;
  } else {
    out.as_tensor().copy_(term.as_tensor());
    problem.addend = problem.out;
  }
}

// Integer products truncate their factors, as PyTorch's do.
Scalar factor_for(const Scalar& factor, ScalarType dtype) {
  return isFloatingType(dtype) ? factor : Scalar(factor.toLong());
}

SCONCE_COLD void store_without_product(const Product& product, const MatrixView& out,
                                       const Scalar& beta) {
  const Tensor result = out.as_tensor();
  if (product.addend.tensor == nullptr || beta.equal(0)) {
    result.zero_();
  } else {
    result.copy_(product.addend.as_tensor() * beta);
  }
  if (product.residual.tensor != nullptr) result.add_(product.residual.as_tensor());
  activate_(result, product.activation);
}

}  // namespace

MatrixView MatrixView::of(const Tensor& tensor) {
  const IntArrayRef sizes = tensor.sizes();
  const IntArrayRef strides = tensor.strides();
  const auto from_end = [&](size_t back) {
    return back <= sizes.size() ? Axis{sizes[sizes.size() - back], strides[sizes.size() - back]}
                                : Axis{};
  };
  return {&tensor, from_end(3), from_end(2), from_end(1)};
}

Tensor MatrixView::as_tensor() const {
  return make_view(*tensor, {batch.size, rows.size, columns.size},
                   {batch.stride, rows.stride, columns.stride}, tensor->storage_offset());
}

void Product::store(MatrixView out) const {
  const Tensor& result = *out.tensor;
  const ScalarType dtype = result.scalar_type();
  if (result.numel() == 0 || runs_nothing(result.device())) return;
  const Scalar used_alpha = factor_for(alpha, dtype);
  const Scalar used_beta = factor_for(beta, dtype);
  if (a.columns.size == 0 || used_alpha.equal(0))
    return store_without_product(*this, out, used_beta);

  const std::optional<Matrix> out_rows = as_row_major(out);
  // A single column is best computed as a row: the fast matrix-vector kernels take those.
  const bool prefers_columns = !out_rows || (out.columns.size == 1 && out.rows.size > 1);
  if (prefers_columns && as_row_major(out.transposed())) {
    return Product{b.transposed(), a.transposed(), addend.transposed(),  alpha,
                   beta,           activation,     residual.transposed()}
        .store(out.transposed());
  }
  // Only a copy can write with any strides, or withhold its write.
  if (begin_write(result) != nullptr || !out_rows) {
    const Tensor dense =
        allocate({out.batch.size, out.rows.size, out.columns.size}, dtype, result.device());
    store(MatrixView::of(dense));
    out.as_tensor().copy_(dense);
    return;
  }

  Tensor a_copy;
  Tensor b_copy;
  GemmProblem problem{.dtype = dtype,
                      .batch = out.batch.size,
                      .m = out.rows.size,
                      .n = out.columns.size,
                      .k = a.columns.size,
                      .a = as_matrix(a, a_copy),
                      .b = as_matrix(b.transposed(), b_copy).transposed(),
                      .out = *out_rows,
                      .alpha = used_alpha,
                      .activation = activation};
  if (addend.tensor != nullptr && !used_beta.equal(0)) {
    problem.beta = used_beta;
    add_term(problem, broadcast(addend, out), out);
  }
  if (residual.tensor != nullptr) {
    const MatrixView term = broadcast(residual, out);
    if (problem.addend.data == nullptr) {
      add_term(problem, term, out);
    } else {
      Tensor sum = out.as_tensor();
      at::add_out(sum, addend.as_tensor(), term.as_tensor());
      problem.addend = problem.out;
    }
  }
  execute(result.device(), problem);
}

void check_factors(const Tensor& first, std::initializer_list<const Tensor*> others) {
  for (const Tensor* other : others) {
    if (other == nullptr) continue;
    if (other->device() != first.device()) throw_mixed_devices(first.device(), other->device());
    TORCH_CHECK(other->scalar_type() == first.scalar_type(),
                "the operands must have the same dtype, but got ", first.scalar_type(), " and ",
                other->scalar_type());
  }
  TORCH_CHECK_NOT_IMPLEMENTED(first.scalar_type() != kBool, "not implemented for Bool");
}

}  // namespace at::inline sconce::native
