#include "lookup.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

namespace example {

at::Tensor lookup_result(const at::Tensor& table, const at::Tensor& index, double /*scale*/) {
  TORCH_CHECK(table.dim() == 1, "the table must be a vector, not of sizes ", table.sizes());
  TORCH_CHECK(index.scalar_type() == at::kLong, "the index must be Long, not ",
              index.scalar_type());
  TORCH_CHECK(table.device() == index.device(), "the table is on ", table.device(),
              " but the index is on ", index.device());
  return at::empty(index.sizes(), table.options());
}

namespace {

at::Tensor lookup_cpu(const at::Tensor& table, const at::Tensor& index, double scale) {
  at::Tensor out = lookup_result(table, index, scale);
  const at::Tensor dense_index = index.contiguous();
  const int64_t* const rows = dense_index.const_data_ptr<int64_t>();
  AT_DISPATCH_FLOATING_TYPES(table.scalar_type(), "lookup", [&] {
    const auto values = table.accessor<scalar_t, 1>();
    scalar_t* const results = out.mutable_data_ptr<scalar_t>();
    at::parallel_for(0, out.numel(), 4096, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        TORCH_CHECK_INDEX(rows[i] >= 0 && rows[i] < values.size(0), "no row ", rows[i]);
        results[i] = values[rows[i]] * static_cast<scalar_t>(scale);
      }
    });
  });
  return out;
}

}  // namespace

TORCH_LIBRARY(example, m) {
  m.def("lookup(Tensor table, Tensor index, float scale=1.0) -> Tensor");
}

TORCH_LIBRARY_IMPL(example, CPU, m) { m.impl("lookup", &lookup_cpu); }

TORCH_LIBRARY_IMPL(example, Meta, m) { m.impl("lookup", &lookup_result); }

}  // namespace example
