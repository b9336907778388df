#include <ATen/native/cuda/cudnn/ConvGraph.h>

#include <ATen/OpMathType.h>
#include <ATen/native/cuda/plan/Route.h>
#include <ATen/native/matmul/Activation.h>
#include <c10/util/SmallVector.h>

namespace at::inline sconce::native::cudnn {
namespace {

enum Uid : int64_t { kInput = 1, kWeight, kOutput, kBias, kResidual, kFirstIntermediate };

struct PassNames {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t convolution, input, weight, output, alpha, beta;
};

#define SCONCE_PASS_NAMES(TYPE, PASS, X, W, Y)              \
  {CUDNN_BACKEND_OPERATION_CONVOLUTION_##TYPE##_DESCRIPTOR, \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##PASS##_CONV_DESC,     \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##PASS##_##X,           \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##PASS##_##W,           \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##PASS##_##Y,           \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##PASS##_ALPHA,         \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##PASS##_BETA}

// Indexed by ConvPass.
constexpr PassNames kPasses[] = {SCONCE_PASS_NAMES(FORWARD, FORWARD, X, W, Y),
                                 SCONCE_PASS_NAMES(BACKWARD_DATA, BWD_DATA, DX, W, DY),
                                 SCONCE_PASS_NAMES(BACKWARD_FILTER, BWD_FILTER, X, DW, DY)};

cudnnDataType_t data_type(ScalarType dtype) {
  if (dtype == kHalf) return CUDNN_DATA_HALF;
  if (dtype == kBFloat16) return CUDNN_DATA_BFLOAT16;
  if (dtype == kFloat) return CUDNN_DATA_FLOAT;
  TORCH_INTERNAL_ASSERT(dtype == kDouble, "cuDNN has no type for ", dtype);
  return CUDNN_DATA_DOUBLE;
}

// One value per spatial dimension. The depth is left out unless it matters.
DimVector per_axis(const ConvShape& s, int64_t ConvAxis::* field) {
  if (s.depth.in == 1 && s.depth.is_pointwise()) return {s.height.*field, s.width.*field};
  return {s.depth.*field, s.height.*field, s.width.*field};
}

struct Dims {
  DimVector sizes, strides;
};

Dims dims_of(const ConvShape& s, int64_t outer, int64_t channels, const DimVector& spatial) {
  Dims dims{{outer, channels}, DimVector(spatial.size() + 2, 0)};
  for (const int64_t size : spatial) dims.sizes.push_back(size);
  int64_t stride = s.channels_last ? channels : 1;
  for (size_t dim = dims.sizes.size(); dim-- > 2; stride *= dims.sizes[dim])
    dims.strides[dim] = stride;
  dims.strides[1] = s.channels_last ? 1 : stride;
  dims.strides[0] = s.channels_last ? stride : stride * channels;
  return dims;
}

// Without data it is an intermediate, which never reaches memory.
Descriptor tensor(int64_t uid, const Dims& dims, ScalarType dtype, const void* data) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, uid)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, data_type(dtype))
      .set_all<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, dims.sizes)
      .set_all<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, dims.strides)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, cuda::common_alignment(data))
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, uid >= kFirstIntermediate)
      .finalize();
}

Descriptor convolution_of(const ConvProblem& p) {
  const DimVector padding = per_axis(p.shape, &ConvAxis::padding);
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, data_type(toOpMathType(p.dtype)))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, static_cast<int64_t>(padding.size()))
      .set_all<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding)
      .set_all<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, padding)
      .set_all<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, per_axis(p.shape, &ConvAxis::stride))
      .set_all<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, per_axis(p.shape, &ConvAxis::dilation))
      .finalize();
}

std::optional<cudnnPointwiseMode_t> mode_for(const Expression* activation) {
  if (is_only(activation, FunctorId::Relu)) return CUDNN_POINTWISE_RELU_FWD;
  if (is_only(activation, FunctorId::GeluTanh)) return CUDNN_POINTWISE_GELU_APPROX_TANH_FWD;
  return std::nullopt;
}

}  // namespace

bool ConvGraph::takes(const Expression* activation) {
  return activation == nullptr || mode_for(activation).has_value();
}

ConvGraph::ConvGraph(const ConvProblem& p) {
  const ConvShape& s = p.shape;
  const int64_t channels = s.groups * s.out_channels;
  const Dims output = dims_of(s, s.batch, channels, per_axis(s, &ConvAxis::out));
  parts_.reserve(16);  // References into it are handed out below.
  const auto keep = [&](Descriptor part) -> const Descriptor& {
    return parts_.emplace_back(std::move(part));
  };

  int64_t steps_left = (p.residual != nullptr ? 1 : 0) + (p.bias != nullptr ? 1 : 0) +
                       (p.activation != nullptr ? 1 : 0);
  const auto next_result = [&] {
    return &keep(steps_left-- == 0 ? tensor(kOutput, output, p.dtype, p.output)
                                   : tensor(kFirstIntermediate + steps_left, output,
                                            toOpMathType(p.dtype), nullptr));
  };
  const Descriptor* result = next_result();

  const PassNames& names = kPasses[static_cast<int>(p.pass)];
  Descriptor convolution(names.type);
  convolution.set(names.convolution, keep(convolution_of(p)))
      .set(names.input,
           keep(tensor(kInput,
                       dims_of(s, s.batch, s.groups * s.in_channels, per_axis(s, &ConvAxis::in)),
                       p.dtype, p.input)))
      .set(names.weight,
           keep(tensor(kWeight, dims_of(s, channels, s.in_channels, per_axis(s, &ConvAxis::filter)),
                       p.dtype, p.weight)))
      .set(names.output, *result);
  if (p.dtype == kDouble) {
    convolution.set(names.alpha, 1.0).set(names.beta, 0.0);
  } else {
    convolution.set(names.alpha, 1.0F).set(names.beta, 0.0F);
  }
  operations_.push_back(convolution.finalize());

  const auto append = [&](cudnnPointwiseMode_t mode, const Descriptor* operand) {
    Descriptor step(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    step.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR,
             keep(Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                      .set(CUDNN_ATTR_POINTWISE_MODE, mode)
                      .set(kNanPropagation, kPropagateNan)
                      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, data_type(toOpMathType(p.dtype)))
                      .finalize()))
        .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, *result);
    if (operand != nullptr) step.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *operand);
    result = next_result();
    operations_.push_back(step.set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, *result).finalize());
  };
  if (p.residual != nullptr)
    append(CUDNN_POINTWISE_ADD, &keep(tensor(kResidual, output, p.dtype, p.residual)));
  if (p.bias != nullptr) {
    append(CUDNN_POINTWISE_ADD,
           &keep(tensor(kBias, dims_of(s, 1, channels, DimVector(output.sizes.size() - 2, 1)),
                        p.dtype, p.bias)));
  }
  if (p.activation != nullptr) {
    const auto mode = mode_for(p.activation);
    TORCH_INTERNAL_ASSERT(mode.has_value());
    append(*mode, nullptr);
  }
}

Descriptor ConvGraph::variant_pack(const ConvProblem& p, void* workspace) {
  int64_t uids[] = {kInput, kWeight, kOutput, 0, 0};
  void* addresses[] = {p.input, p.weight, p.output, nullptr, nullptr};
  size_t count = 3;
  for (const auto& [uid, address] : {std::pair(kBias, p.bias), std::pair(kResidual, p.residual)}) {
    if (address == nullptr) continue;
    uids[count] = uid;
    addresses[count++] = address;
  }
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set_all<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {uids, count})
      .set_all<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, {addresses, count})
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace)
      .finalize();
}

}  // namespace at::inline sconce::native::cudnn
