#include <ATen/DLConvertor.h>

#include <support/Gpu.h>

#include "Checkpoints.h"

namespace sconce_test {
namespace {

/// Four floats from another library, which counts how often they are released.
struct Foreign {
  Foreign() {
    managed.dl_tensor = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size, nullptr, sizeof(float)};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensor* self) {
      ++static_cast<Foreign*>(self->manager_ctx)->freed;
    };
  }

  float values[4] = {1, 2, 3, 4};
  int64_t size = 3;
  int freed = 0;
  DLManagedTensor managed{};
};

TEST(DLPack, SharesMemoryForEveryDtypeAndLayout) {
  for (const auto& [name, tensor] : assorted_tensors()) {
    const at::Tensor back = at::fromDLPack(at::toDLPack(tensor));
    expect_same({{name, back}}, {{name, tensor}});
    EXPECT_EQ(back.strides(), tensor.strides());
    EXPECT_EQ(back.data_ptr(), tensor.numel() == 0 ? nullptr : tensor.data_ptr());
  }
}

TEST(DLPack, GivesTheStandardsCodes) {
  for (const auto& [dtype, code] : {std::pair{at::kUInt32, 1},
                                    {at::kFloat8_e4m3fn, 10},
                                    {at::kFloat8_e4m3fnuz, 11},
                                    {at::kFloat8_e5m2, 12}}) {
    EXPECT_EQ(at::getDLDataType(at::empty({1}, dtype)).code, code) << dtype;
  }
}

TEST(DLPack, AnExportOutlivesItsTensor) {
  DLManagedTensor* exported = at::toDLPack(at::arange(6).view({2, 3}).t());
  EXPECT_EQ(exported->dl_tensor.strides[1], 3);
  EXPECT_EQ(static_cast<int64_t*>(exported->dl_tensor.data)[5], 5);
  exported->deleter(exported);
  EXPECT_TRUE(fails_with([] { at::toDLPack(at::empty({1}, at::kMeta)); }, {"toDLPack"}));
}

TEST(DLPack, AnImportIsReleasedOnceWithItsLastView) {
  Foreign foreign;
  at::Tensor view = at::fromDLPack(&foreign.managed).slice(0, 1);
  EXPECT_EQ(view.sum().item<float>(), 7);
  EXPECT_EQ(foreign.freed, 0);
  view = at::Tensor();
  EXPECT_EQ(foreign.freed, 1);

  foreign.managed.deleter = nullptr;
  EXPECT_EQ(at::fromDLPack(&foreign.managed).numel(), 3);
}

TEST(DLPack, ARefusedImportStaysWithItsOwner) {
  static int64_t negative = -1;
  for (void (*spoil)(DLTensor&) : std::initializer_list<void (*)(DLTensor&)>{
           [](DLTensor& t) { t.dtype.code = kDLComplex; }, [](DLTensor& t) { t.dtype.lanes = 4; },
           [](DLTensor& t) { t.device.device_type = kDLOpenCL; }, [](DLTensor& t) { t.ndim = -1; },
           [](DLTensor& t) { t.shape = &negative; }, [](DLTensor& t) { t.strides = &negative; },
           [](DLTensor& t) { t.byte_offset = 1; }, [](DLTensor& t) { t.data = nullptr; }}) {
    Foreign foreign;
    spoil(foreign.managed.dl_tensor);
    EXPECT_THROW(at::fromDLPack(&foreign.managed), c10::Error);
    EXPECT_EQ(foreign.freed, 0);
  }
}

TEST(DLPack, HostMemoryDoesNotPassForAGpus) {
  Foreign foreign;
  foreign.managed.dl_tensor.device = {kDLCUDA, 0};
  EXPECT_TRUE(fails_with([&] { at::fromDLPack(&foreign.managed); },
                         {has_gpu() ? "neither on a GPU nor pinned" : "CUDA is not available"}));
  EXPECT_EQ(foreign.freed, 0);
}

TEST(DLPack, AReadOnlyImportIsACopy) {
  Foreign foreign;
  const at::Tensor tensor = at::detail::import_dlpack(&foreign.managed, {}, /*read_only=*/true);
  EXPECT_EQ(foreign.freed, 1);
  EXPECT_EQ(tensor.add_(1).sum().item<float>(), 12);
  EXPECT_EQ(foreign.values[1], 2);
}

#ifdef DLPACK_MAJOR_VERSION
TEST(DLPack, FollowsTheReadOnlyFlag) {
  const at::Tensor tensor = at::ones({3}, has_gpu() ? at::kCUDA : at::kCPU);
  DLManagedTensorVersioned* exported = at::toDLPackVersioned(tensor);
  exported->flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  EXPECT_EQ(at::fromDLPackVersioned(exported).add_(1).sum().item<float>(), 6);
  EXPECT_EQ(tensor.sum().item<float>(), 3);
}

TEST(DLPack, ReleasesAnotherMajorVersionUnread) {
  const at::Tensor tensor = at::randn({3});
  EXPECT_EQ(at::fromDLPackVersioned(at::toDLPackVersioned(tensor)).data_ptr(), tensor.data_ptr());
  static int freed = 0;
  DLManagedTensorVersioned future{};
  future.version.major = DLPACK_MAJOR_VERSION + 1;
  future.deleter = [](DLManagedTensorVersioned*) { ++freed; };
  EXPECT_THROW(at::fromDLPackVersioned(&future), c10::Error);
  EXPECT_EQ(freed, 1);
}
#endif

}  // namespace
}  // namespace sconce_test
