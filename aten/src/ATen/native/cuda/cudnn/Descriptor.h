#pragma once

#include <ATen/cuda/CuDNN.h>
#include <c10/util/ArrayRef.h>

#include <type_traits>
#include <utility>

namespace at::inline sconce::native::cudnn {

// These ask a ReLU to let NaN through. They are deprecated, with nothing in their place.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
inline constexpr auto kNanPropagation = CUDNN_ATTR_POINTWISE_NAN_PROPAGATION;
inline constexpr auto kPropagateNan = CUDNN_PROPAGATE_NAN;
#pragma GCC diagnostic pop

/// Owns one of the backend API's descriptors. An attribute's type tag follows from its C++ type.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    AT_CUDNN_CHECK(at::cuda::cudnn().cudnnBackendCreateDescriptor(type, &raw_));
  }
  Descriptor(Descriptor&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Descriptor() {
    if (raw_ != nullptr) C10_CUDA_CHECK_WARN(at::cuda::cudnn().cudnnBackendDestroyDescriptor(raw_));
  }

  cudnnBackendDescriptor_t raw() const { return raw_; }

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, const T& value) {
    return set_all(name, ArrayRef<T>(&value, 1));
  }

  template <class T>
  Descriptor& set_all(cudnnBackendAttributeName_t name, ArrayRef<T> values) {
    AT_CUDNN_CHECK(at::cuda::cudnn().cudnnBackendSetAttribute(raw_, name, tag_of<T>(),
                                                              values.size(), values.data()),
                   "attribute ", static_cast<int>(name));
    return *this;
  }

  /// Fills up to `capacity` values and returns how many there are. Descriptors must exist already.
  template <class T>
  int64_t get_all(cudnnBackendAttributeName_t name, T* values, int64_t capacity) const {
    int64_t count = 0;
    AT_CUDNN_CHECK(at::cuda::cudnn().cudnnBackendGetAttribute(raw_, name, tag_of<T>(), capacity,
                                                              &count, values),
                   "attribute ", static_cast<int>(name));
    return count;
  }

  int64_t get_integer(cudnnBackendAttributeName_t name) const {
    int64_t value = 0;
    get_all(name, &value, 1);
    return value;
  }

  Descriptor&& finalize() {
    AT_CUDNN_CHECK(C10_CUDA_RETRY_OOM(at::cuda::cudnn().cudnnBackendFinalize(raw_)));
    return std::move(*this);
  }

 private:
  template <class T>
  static consteval cudnnBackendAttributeType_t tag_of() {
    if (std::is_same_v<T, Descriptor>) return CUDNN_TYPE_BACKEND_DESCRIPTOR;
    if (std::is_same_v<T, int64_t>) return CUDNN_TYPE_INT64;
    if (std::is_same_v<T, bool>) return CUDNN_TYPE_BOOLEAN;
    if (std::is_same_v<T, float>) return CUDNN_TYPE_FLOAT;
    if (std::is_same_v<T, double>) return CUDNN_TYPE_DOUBLE;
    if (std::is_same_v<T, void*>) return CUDNN_TYPE_VOID_PTR;
    if (std::is_same_v<T, cudnnHandle_t>) return CUDNN_TYPE_HANDLE;
    if (std::is_same_v<T, cudnnDataType_t>) return CUDNN_TYPE_DATA_TYPE;
    if (std::is_same_v<T, cudnnConvolutionMode_t>) return CUDNN_TYPE_CONVOLUTION_MODE;
    if (std::is_same_v<T, cudnnPointwiseMode_t>) return CUDNN_TYPE_POINTWISE_MODE;
    if (std::is_same_v<T, cudnnBackendHeurMode_t>) return CUDNN_TYPE_HEUR_MODE;
    if (std::is_same_v<T, cudnnBackendNumericalNote_t>) return CUDNN_TYPE_NUMERICAL_NOTE;
    if (std::is_same_v<T, cudnnBackendBehaviorNote_t>) return CUDNN_TYPE_BEHAVIOR_NOTE;
    if (std::is_same_v<const T, decltype(kPropagateNan)>) return CUDNN_TYPE_NAN_PROPOGATION;
    throw "a type without a tag does not compile";
  }

  cudnnBackendDescriptor_t raw_ = nullptr;
};

static_assert(sizeof(Descriptor) == sizeof(cudnnBackendDescriptor_t),
              "cuDNN reads arrays of these");

}  // namespace at::inline sconce::native::cudnn
