#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Geometry.h>
#include <ATen/native/matmul/Activation.h>
#include <ATen/native/matmul/Product.h>

namespace at::inline sconce::native {
namespace {

// What an op adds to its product, and where it puts the result.
struct Extras {
  const Tensor* addend = nullptr;
  Scalar beta = 1, alpha = 1;
  const Expression* activation = nullptr;
  const Tensor* out = nullptr;
  const Tensor* residual = nullptr;  // For multiply_rows() only, and not with `out`.
};

void check_fit(bool fit, const Tensor& a, const Tensor& b) {
  TORCH_CHECK(fit, "cannot multiply ", a.sizes(), " by ", b.sizes());
}

void check_ranks(const Tensor& a, int64_t a_rank, const Tensor& b, int64_t b_rank) {
  TORCH_CHECK(a.dim() == a_rank && b.dim() == b_rank, "expected a ", a_rank, "-D and a ", b_rank,
              "-D tensor, but got ", a.sizes(), " and ", b.sizes());
}

Tensor prepare_result(IntArrayRef sizes, const Tensor& a, const Tensor& b, const Extras& extras) {
  const Tensor* addend = extras.addend;
  check_factors(a, {&b, addend, extras.out, extras.residual});
  for (const Tensor* term : {addend, extras.residual}) {
    TORCH_CHECK(term == nullptr || broadcasts_to(term->sizes(), sizes), "cannot add ",
                term->sizes(), " to a product of sizes ", sizes);
  }
  if (extras.out == nullptr) return allocate(sizes, a.scalar_type(), a.device());

  const Tensor& out = *extras.out;
  const auto check_overlaps = [&] {
    check_no_internal_overlap(out);
    check_no_overlap(out, a);
    check_no_overlap(out, b);
    if (addend != nullptr && overlap(out, *addend) != Overlap::Identical)
      check_no_overlap(out, *addend);
  };
  if (out.sizes() != sizes) {
    TORCH_CHECK(addend == nullptr || !addend->is_same(out), "cannot add a product of sizes ", sizes,
                " to ", out.sizes(), " in place");
    check_overlaps();  // Resizing an input would change the operands.
    resize_output(out, sizes);
  }
  check_overlaps();
  return out;
}

void store(MatrixView a, MatrixView b, MatrixView out, const Extras& extras,
           MatrixView residual = {}) {
  const MatrixView addend =
      extras.addend != nullptr ? MatrixView::of(*extras.addend) : MatrixView{};
  Product{a, b, addend, extras.alpha, extras.beta, extras.activation, residual}.store(out);
}

// Of two matrices, or two batches of them.
Tensor multiply(const Tensor& a, const Tensor& b, int64_t rank, const Extras& extras) {
  check_ranks(a, rank, b, rank);
  const MatrixView left = MatrixView::of(a);
  const MatrixView right = MatrixView::of(b);
  check_fit(left.columns.size == right.rows.size && left.batch.size == right.batch.size, a, b);
  const int64_t sizes[] = {left.batch.size, left.rows.size, right.columns.size};
  Tensor result = prepare_result(IntArrayRef(sizes).slice(3 - rank), a, b, extras);
  store(left, right, MatrixView::of(result), extras);
  return result;
}

// Dimensions [0, count) as one axis, if their strides allow that.
std::optional<MatrixView::Axis> merge_leading(const Tensor& tensor, int64_t count) {
  MatrixView::Axis merged;
  for (int64_t dim = count - 1; dim >= 0; --dim) {
    const int64_t size = tensor.sizes()[dim];
    if (size == 1) continue;
    if (merged.size == 1) merged.stride = tensor.strides()[dim];
    if (tensor.numel() != 0 && tensor.strides()[dim] != merged.size * merged.stride)
      return std::nullopt;
    merged.size *= size;
  }
  return merged;
}

// All the rows of `tensor` as one matrix, if they are evenly spaced.
std::optional<MatrixView> stacked_rows(const Tensor& tensor) {
  const auto rows = merge_leading(tensor, tensor.dim() - 1);
  if (!rows) return std::nullopt;
  return MatrixView{&tensor, {}, *rows, MatrixView::of(tensor).columns};
}

// A residual as one matrix like the result's rows, which are `n` long. `copy` may come to own it.
MatrixView stacked_like(const Tensor& result, int64_t n, const Tensor* residual, Tensor& copy) {
  if (residual == nullptr || result.numel() == 0) return {};
  if (n > 1 && residual->sizes() == result.sizes()) {
    if (const auto rows = stacked_rows(*residual)) return *rows;
  }
  copy = residual->expand(result.sizes()).reshape({-1, n});
  return MatrixView::of(copy);
}

// [..., k] times a [k, n] matrix within `b`. The addend may vary along the columns only.
Tensor multiply_rows(const Tensor& a, const Tensor& b, MatrixView right, const Extras& extras) {
  DimVector sizes(a.sizes());
  sizes.back() = right.columns.size;
  if (b.dim() == 1) sizes.pop_back();
  Tensor result = prepare_result(sizes, a, b, extras);
  const Tensor dense =
      result.is_contiguous() ? result : allocate(sizes, a.scalar_type(), a.device());
  const int64_t n = right.columns.size;
  Tensor residual_copy;
  MatrixView residual = stacked_like(result, n, extras.residual, residual_copy);
  if (const auto left = stacked_rows(a)) {
    store(*left, right, {&dense, {}, {left->rows.size, n}, {n, 1}}, extras, residual);
  } else {
    const Tensor batches = a.reshape({-1, a.size(-2), a.size(-1)});
    const int64_t m = a.size(-2);
    residual.batch = {batches.size(0), m * residual.rows.stride};
    residual.rows.size = m;
    store(MatrixView::of(batches), right, {&dense, {batches.size(0), m * n}, {m, n}, {n, 1}},
          extras, residual);
  }
  if (!dense.is_same(result)) result.copy_(dense);
  return result;
}

Tensor multiply_batches(const Tensor& a, const Tensor& b, const Extras& extras) {
  const Tensor left = a.dim() == 1 ? a.unsqueeze(0) : a;
  const auto batch_of = [](const Tensor& tensor) {
    return tensor.sizes().slice(0, tensor.dim() - 2);
  };
  const DimVector batch_sizes = broadcast_sizes(batch_of(left), batch_of(b));
  DimVector sizes = batch_sizes;
  if (a.dim() > 1) sizes.push_back(a.size(-2));
  sizes.push_back(b.size(-1));
  Tensor result = prepare_result(sizes, a, b, extras);
  if (result.numel() == 0) return result;

  const int64_t m = left.size(-2);
  const int64_t n = b.size(-1);
  const int64_t batch = result.numel() / (m * n);
  const auto as_batch = [&](const Tensor& tensor) {
    DimVector expanded = batch_sizes;
    expanded.push_back(tensor.size(-2));
    expanded.push_back(tensor.size(-1));
    return tensor.expand(expanded).reshape({batch, tensor.size(-2), tensor.size(-1)});
  };
  const Tensor lefts = as_batch(left);
  const Tensor rights = as_batch(b);
  const Tensor dense =
      result.is_contiguous() ? result : allocate(sizes, a.scalar_type(), a.device());
  store(MatrixView::of(lefts), MatrixView::of(rights), {&dense, {batch, m * n}, {m, n}, {n, 1}},
        extras);
  if (!dense.is_same(result)) result.copy_(dense);
  return result;
}

Tensor multiply_any(const Tensor& a, const Tensor& b, const Extras& extras) {
  TORCH_CHECK(a.dim() > 0 && b.dim() > 0, "both operands need a dimension, but got ", a.sizes(),
              " and ", b.sizes());
  const MatrixView right = b.dim() == 1 ? MatrixView::of(b).transposed() : MatrixView::of(b);
  check_fit(a.size(-1) == right.rows.size, a, b);
  if (a.dim() == 1 && b.dim() == 1 && !isFloatingType(a.scalar_type())) {
    // The integer product kernels share out results among threads, and this has only one.
    return prepare_result({}, a, b, extras).copy_((a * b).sum());
  }
  if (a.dim() == 2 && b.dim() == 2) return multiply(a, b, 2, extras);
  return b.dim() <= 2 ? multiply_rows(a, b, right, extras) : multiply_batches(a, b, extras);
}

Tensor apply_linear(const Tensor& input, const Tensor& weight,
                    const std::optional<Tensor>& optional_bias, Extras extras) {
  const Tensor* bias = given(optional_bias);
  TORCH_CHECK(input.dim() > 0 && (weight.dim() == 1 || weight.dim() == 2) &&
                  input.size(-1) == weight.size(-1),
              "cannot apply a weight of sizes ", weight.sizes(), " to an input of sizes ",
              input.sizes());
  if (input.dim() == 1 && bias != nullptr && bias->dim() == 2 && bias->size(0) == 1) {
    return apply_linear(input, weight, bias->select(0, 0), extras);
  }
  const MatrixView right = MatrixView::of(weight).transposed();
  if (bias == nullptr || (weight.dim() == 2 && (bias->dim() <= 1 || input.dim() == 2))) {
    extras.addend = bias;
    return multiply_rows(input, weight, right, extras);
  }
  const Tensor* const out = extras.out;
  check_factors(input, {bias});
  if (out != nullptr) check_no_overlap(*out, *bias);
  const Tensor product = multiply_rows(input, weight, right, {.residual = extras.residual});
  Tensor result = prepare_result(product.sizes(), input, weight,
                                 {.addend = bias, .out = out != nullptr ? out : &product});
  at::add_out(result, product, *bias);
  activate_(result, extras.activation);
  return result;
}

Tensor multiply_vector(const Tensor& matrix, const Tensor& vector, const Extras& extras) {
  check_ranks(matrix, 2, vector, 1);
  check_fit(matrix.size(1) == vector.size(0), matrix, vector);
  return multiply_rows(vector, matrix, MatrixView::of(matrix).transposed(), extras);
}

}  // namespace

Tensor mm(const Tensor& self, const Tensor& mat2) { return multiply(self, mat2, 2, {}); }

Tensor& mm_out(const Tensor& self, const Tensor& mat2, Tensor& out) {
  multiply(self, mat2, 2, {.out = &out});
  return out;
}

Tensor bmm(const Tensor& self, const Tensor& mat2) { return multiply(self, mat2, 3, {}); }

Tensor& bmm_out(const Tensor& self, const Tensor& mat2, Tensor& out) {
  multiply(self, mat2, 3, {.out = &out});
  return out;
}

Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
             const Scalar& alpha) {
  return multiply(mat1, mat2, 2, {&self, beta, alpha});
}

Tensor& addmm_out(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                  const Scalar& alpha, Tensor& out) {
  multiply(mat1, mat2, 2, {&self, beta, alpha, nullptr, &out});
  return out;
}

Tensor& addmm_(Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
               const Scalar& alpha) {
  return native::addmm_out(self, mat1, mat2, beta, alpha, self);
}

Tensor _addmm_activation(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                         const Scalar& beta, const Scalar& alpha, bool use_gelu) {
  // PyTorch's GELU here is the tanh approximation on CUDA, and the exact function on the CPU.
  const FunctorId gelu = mat1.is_cuda() ? FunctorId::GeluTanh : FunctorId::Gelu;
  return multiply(
      mat1, mat2, 2,
      {&self, beta, alpha, activation_of(use_gelu ? gelu : FunctorId::Relu, mat1.scalar_type())});
}

Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
               const Scalar& alpha) {
  return multiply(batch1, batch2, 3, {&self, beta, alpha});
}

Tensor& baddbmm_out(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
                    const Scalar& beta, const Scalar& alpha, Tensor& out) {
  multiply(batch1, batch2, 3, {&self, beta, alpha, nullptr, &out});
  return out;
}

Tensor mv(const Tensor& self, const Tensor& vec) {
  check_ranks(self, 2, vec, 1);
  return multiply_any(self, vec, {});
}

Tensor& mv_out(const Tensor& self, const Tensor& vec, Tensor& out) {
  check_ranks(self, 2, vec, 1);
  return native::matmul_out(self, vec, out);
}

Tensor addmv(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
             const Scalar& alpha) {
  return multiply_vector(mat, vec, {&self, beta, alpha});
}

Tensor& addmv_out(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
                  const Scalar& alpha, Tensor& out) {
  multiply_vector(mat, vec, {&self, beta, alpha, nullptr, &out});
  return out;
}

Tensor& addmv_(Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
               const Scalar& alpha) {
  return native::addmv_out(self, mat, vec, beta, alpha, self);
}

Tensor dot(const Tensor& self, const Tensor& tensor) {
  check_ranks(self, 1, tensor, 1);
  return multiply_any(self, tensor, {});
}

Tensor& dot_out(const Tensor& self, const Tensor& tensor, Tensor& out) {
  check_ranks(self, 1, tensor, 1);
  return native::matmul_out(self, tensor, out);
}

Tensor matmul(const Tensor& self, const Tensor& other) { return multiply_any(self, other, {}); }

Tensor& matmul_out(const Tensor& self, const Tensor& other, Tensor& out) {
  multiply_any(self, other, {.out = &out});
  return out;
}

Tensor linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias) {
  return apply_linear(input, weight, bias, {});
}

Tensor& linear_out(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                   Tensor& out) {
  apply_linear(input, weight, bias, {.out = &out});
  return out;
}

Tensor fused_linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                    std::string_view activation, const std::optional<Tensor>& residual) {
  return apply_linear(input, weight, bias,
                      {.activation = parse_activation(activation, input.scalar_type()),
                       .residual = given(residual)});
}

}  // namespace at::inline sconce::native
