// Requests that overlap on shared tensors, or hand them on, on the scripted device.

#include <ATen/ATen.h>
#include <c10/cuda/CUDADeviceAssertionHost.h>

#include <launch/ScriptedDevice.h>

#include <deque>

namespace sconce_test {
namespace {

using c10::IndexError;
using c10::Storage;
using c10::cuda::FailureScope;

// The first is bad, and each starts before the one ahead of it is read.
int refused_of_100(const std::function<View(int id, const View& rows)>& serve) {
  int refused = 0;
  std::deque<std::pair<FailureScope::Handle, View>> started;
  for (int id = 0; id <= 100; ++id) {
    {
      const FailureScope scope;
      started.emplace_back(scope.handle(), serve(id, lookup(id == 0 ? 12 : 0)));
    }
    if (started.size() < 2) continue;
    const FailureScope scope(started.front().first);
    refused += error_of([&] { read(started.front().second); }).empty() ? 0 : 1;
    started.pop_front();
  }
  return refused;
}

TEST(OverlappingRequests, NoneThatStartsAfterTheBadOneWasToldIsRefused) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(8);
  const View all = view(cache, 0, 8);
  const auto through_a_kernel = [&](int /*id*/, const View& rows) {
    run_op({"jit", {.written = 1, .foreign = true}, {all, rows}, kPlain});
    return derived_from(all);
  };
  const auto through_two_layers = [&](int id, const View& rows) {
    copy_into(view(cache, id % 4, 1), {rows});
    copy_into(view(cache, 4 + id % 4, 1), {derived_from(view(cache, 0, 4))});
    return derived_from(view(cache, 4, 4));
  };
  const at::Tensor mean = at::empty({1}, at::kCUDA);
  const at::Tensor variance = at::empty({1}, at::kCUDA);
  const auto through_statistics = [&](int /*id*/, const View& rows) {
    const at::Tensor x = at::Tensor(View(rows)).to(at::kFloat).expand({4, 1});
    return view_of(at::batch_norm(x, {}, {}, mean, variance, true, 0.5, 1e-5, false));
  };
  EXPECT_EQ(refused_of_100(through_a_kernel), 2);
  EXPECT_EQ(refused_of_100(through_two_layers), 2);
  EXPECT_EQ(refused_of_100(through_statistics), 2);
}

TEST(OverlappingRequests, AWriterIsToldThoughAnotherHasReadItsFailure) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(2);
  const View rows = lookup(12);
  on_another_thread([&] { EXPECT_THROW(read(rows), IndexError); });
  synchronize();
  copy_into(view(cache, 0, 1), {rows});
  EXPECT_THROW(synchronize(), IndexError);
  on_another_thread([&] { EXPECT_NO_THROW(read(cache)); });
  EXPECT_NO_THROW(read(view(cache, 1, 1)));
}

TEST(OverlappingRequests, AnEndedThreadsWriteOfAnothersFailureEndsWithThatFailure) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(2);
  const View rows = lookup(12);
  on_another_thread([&] {
    lookup(0);
    copy_into(view(cache, 0, 1), {rows});
  });
  EXPECT_THROW(read(rows), IndexError);
  EXPECT_NO_THROW(read(cache));
}

TEST(OverlappingRequests, AnEndedThreadsIndexedResultThrowsInItsPlace) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage counts = new_storage(4);
  on_another_thread([&] {
    run_op({.name = "index_add_",
            .roles = {.written = 1, .indexes = true},
            .arguments = {view(counts, 0, 4)},
            .step = kPlain,
            .check = Step{.bad = 12}});
  });
  EXPECT_NO_THROW(read(view(counts, 1, 1)));
  EXPECT_THROW(read(counts), IndexError);
  EXPECT_NO_THROW(read(counts));
}

}  // namespace
}  // namespace sconce_test
