#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <launch/ScriptedDevice.h>

namespace sconce_test {
namespace {

TORCH_LIBRARY_FRAGMENT(sconce_test, library) {
  library.def("twins(Tensor x) -> (Tensor, Tensor[])", [](const at::Tensor& x) {
    return std::tuple(at::empty_like(x), std::vector{at::empty_like(x)});
  });
}

TEST(BoxedCall, PassesAFailureToItsResultsAndThrowsNothingItself) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const auto twins = c10::Dispatcher::singleton().findSchemaOrThrow("sconce_test::twins", "");
  for (const bool is_known : {false, true}) {
    const at::Tensor failed = at::empty({1}, at::dtype(at::kInt).device(at::kCUDA));
    run_op({"embedding", {}, {}, {.bad = 12}, view_of(failed)});
    if (is_known) device.run();
    c10::Stack stack{failed};
    twins.callBoxed(stack);
    EXPECT_THROW(read(view_of(stack[0].toTensor())), c10::IndexError);
    EXPECT_THROW(read(view_of(stack[1].toTensorVector()[0])), c10::IndexError);
  }
}

}  // namespace
}  // namespace sconce_test
