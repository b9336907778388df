// Buffers that outlive a bad request, on the scripted device.

#include <ATen/ATen.h>
#include <ATen/DLConvertor.h>
#include <ATen/cuda/CUDAGraph.h>
#include <torch/library.h>

#include <launch/ScriptedDevice.h>

namespace sconce_test {
namespace {

using at::Tensor;
using c10::IndexError;
using c10::Storage;

Tensor ints(int64_t count) { return at::empty({count}, at::dtype(at::kInt).device(at::kCUDA)); }

TEST(ReusedBuffers, AGraphThatOverwritesPartOfAFailedOneIsServed) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage hidden = new_storage(8);
  int bad = 12;
  View outputs[2];
  at::cuda::CUDAGraph graphs[2];
  for (int i = 0; i < 2; ++i) {
    graphs[i].capture([&] {
      const View batch = view(hidden, 0, 8 >> i);
      copy_into(batch, {view(op("embedding", {}, {.bad_at_run = &bad}), 0, 1)});
      outputs[i] = derived_from(batch);
    });
  }
  for (int i = 0; i < 2; ++i) {
    graphs[i].replay();
    EXPECT_THROW(read(outputs[i]), IndexError);
  }
  EXPECT_THROW(read(view(hidden, 0, 4)), IndexError);
  bad = 0;
  graphs[1].replay();
  EXPECT_NO_THROW(read(outputs[1]));
  EXPECT_NO_THROW(read(view(hidden, 0, 4)));
  EXPECT_THROW(read(hidden), IndexError);
}

TEST(ReusedBuffers, OneThatACaptureLeftEmptyTakesNoFailedData) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  int bad = 12;
  Tensor cache;
  std::shared_ptr<bool> landed;
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    cache = ints(8);
    landed = copy_into(view_of(cache[0]), {view(op("embedding", {}, {.bad_at_run = &bad}), 0, 1)});
  });
  graph.replay();
  EXPECT_THROW(cache.cpu(), IndexError);
  EXPECT_FALSE(*landed);
  bad = 0;
  graph.replay();
  EXPECT_NO_THROW(cache.cpu());
  EXPECT_TRUE(*landed);
}

TEST(ReusedBuffers, AFailedOutThatGrowsIsCleared) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  Tensor out = ints(4);
  const Tensor good = ints(8);
  copy_into(view_of(out), {lookup(12)});
  EXPECT_THROW(out.cpu(), IndexError);
  EXPECT_THROW(out.resize_({6}).cpu(), IndexError);
  at::add_out(out.resize_({0}), good, good);
  EXPECT_NO_THROW(out.cpu());
}

TEST(ReusedBuffers, AWithheldWriteBesideFailedBytesLeavesTheGoodOnesGood) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage buffer = new_storage(4);
  copy_into(view(buffer, 0, 4), {lookup(12)});
  EXPECT_THROW(read(buffer), IndexError);
  copy_into(view(buffer, 0, 2), {lookup(0)});
  copy_into(view(buffer, 1, 2), {lookup(12)});
  EXPECT_THROW(read(view(buffer, 2, 1)), IndexError);
  EXPECT_NO_THROW(read(view(buffer, 1, 1)));
  EXPECT_THROW(read(view(buffer, 2, 1)), IndexError);
}

TEST(ForeignWork, APinnedOutputFailsLikeOneOnTheDevice) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const View rows = lookup(12);
  const Tensor out = at::empty({1}, at::dtype(at::kInt).pinned_memory(true));
  c10::detail::expose(*rows);
  out.data_ptr();
  launch(kPlain);
  device.run();
  EXPECT_THROW(out.item(), IndexError);
  EXPECT_THROW(out.item(), IndexError);
}

TEST(ForeignWork, ABoundOutputDoesNotLeaveForAnotherLibrary) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Tensor out = ints(1);
  out.data_ptr();
  launch({.bad = 12});
  EXPECT_THROW(at::toDLPack(out), IndexError);
}

TEST(ForeignWork, APointerThatAnOperatorKeptCountsAsTaken) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  torch::Library library(torch::Library::DEF, "engine", std::nullopt, __FILE__, __LINE__);
  library.def("bind(Tensor x) -> ()");
  library.impl("bind", c10::DispatchKey::CUDA, +[](const Tensor& x) { x.data_ptr(); });
  const Tensor in = ints(1);
  const Tensor out = ints(1);
  c10::Dispatcher::singleton()
      .findSchemaOrThrow("engine::bind", "")
      .typed<void(const Tensor&)>()
      .call(in);
  out.data_ptr();
  copy_into(view_of(in), {lookup(12)});
  launch(kPlain);
  EXPECT_THROW(out.cpu(), IndexError);
}

}  // namespace
}  // namespace sconce_test
