#pragma once

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/conv/kernels/FewChannelsArgs.h>
#include <ATen/native/cuda/matmul/kernels/HopperPipeline.cuh>
#include <c10/cuda/detail/LaunchContext.h>

// Convolution of an image with up to 8 / stride channels, for Hopper. With pixels
// padded in shared memory so that neighbouring windows start 16 bytes apart, a row of the image
// already is the matrix of its windows: the tensor cores read it in place, with overlapping rows.
namespace at::inline sconce::native::cuda {

// Fills a block's shared memory with kCount padded pixels. source(i) is null for a pixel of zeros.
template <int kCount, int kChannels, int kWords, typename Source>
__device__ void stage_pixels(unsigned char* to, int channel_stride, Source source) {
  struct alignas(4 * kWords) Pixel {
    unsigned words[kWords];
  };
  constexpr int kRounds = ceil_div(kCount, kGroupThreads);
  constexpr int kInFlight = kRounds < 14 ? kRounds : 14;
#pragma unroll 1
  for (int start = threadIdx.x; start < kCount; start += kInFlight * kGroupThreads) {
    unsigned short values[kInFlight][2 * kWords] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const int index = start + i * kGroupThreads;
      const unsigned short* from = index < kCount ? source(index) : nullptr;
#pragma unroll
      for (int channel = 0; channel < kChannels; ++channel) {
        if (from != nullptr) values[i][channel] = from[channel * channel_stride];
      }
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      Pixel pixel;
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        pixel.words[word] = values[i][2 * word] | unsigned{values[i][2 * word + 1]} << 16;
      }
      const int index = start + i * kGroupThreads;
      if (index < kCount) reinterpret_cast<Pixel*>(to)[index] = pixel;
    }
  }
}

// Redoes a thread's sums from the filter's own taps alone. `pixels` is the first window's corner.
template <typename Format, FewChannelsShape kShape>
__device__ void sum_tap_by_tap(float (&sums)[32], const unsigned short* pixels,
                               const unsigned short* weights) {
  constexpr int kStride = kShape.stride_x;
  constexpr int kCell = 8;  // In elements.
  const int first_window = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
  const int first_channel = threadIdx.x % 4 * 2;
#pragma unroll
  for (float& sum : sums) sum = 0;
#pragma unroll 1
  for (int term = 0; term < kShape.filter_height * kShape.filter_width * kShape.channels; ++term) {
    const int x = term / kShape.channels % kShape.filter_width;
    const int y = term / kShape.channels / kShape.filter_width;
    const int within_cell = x % kStride * (kCell / kStride) + term % kShape.channels;
    const unsigned short* pixel =
        pixels + (y * kShape.patch_cells() + x / kStride + first_window) * kCell + within_cell;
    const unsigned short* weight =
        weights + ((y * kShape.filter_cells() + x / kStride) * 64 + first_channel) * kCell +
        within_cell;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      sums[i] += Format::unpack(pixel[i / 2 % 2 * 8 * kCell]).x *
                 Format::unpack(weight[(i / 4 * 8 + i % 2) * kCell]).x;
    }
  }
}

// blockIdx.y picks 64 output channels; blocks stride over the patches along x.
template <typename Activation, typename Format, int kChannels, int kFilterHeight, int kFilterWidth,
          int kStrideY, int kStrideX, int kRows, bool kPlanar>
__global__ void __launch_bounds__(kGroupThreads, 4)
    few_channels_conv(const c10::cuda::LaunchContext context,
                      const __grid_constant__ FewChannelsArgs args) {
  constexpr FewChannelsShape kShape{kChannels, kFilterHeight, kFilterWidth,
                                    kStrideY,  kStrideX,      kRows};
  constexpr int kWords = 4 / kStrideX;
  constexpr int kFilterCells = kShape.filter_cells();
  constexpr int kPatchWidth = kShape.patch_cells() * kStrideX;
  constexpr int kPatchPixels = kShape.patch_rows() * kPatchWidth;
  constexpr int kWeightBytes = kShape.weight_bytes();
  constexpr int kPatchBytes = kShape.patch_bytes();

  extern __shared__ __align__(1024) unsigned char shared[];
  unsigned char* weights = shared + kBoxBytes;  // [filter row][cell][output channel]
  unsigned char* patch = weights + kWeightBytes;
  float* bias = reinterpret_cast<float*>(patch + kPatchBytes);
  const int first_channel = blockIdx.y * 64;
  context.begin();
  context.release_dependents();

  if (threadIdx.x < 64) {
    const int channel = first_channel + threadIdx.x;
    const bool present = args.bias != nullptr && channel < args.out_channels;
    bias[threadIdx.x] = present ? Format::unpack(args.bias[channel]).x : 0.0F;
  }
  stage_pixels<kWeightBytes / (4 * kWords), kChannels, kWords>(weights, 1, [&](unsigned index) {
    const int cell = index / (64 * kStrideX);
    const int channel = first_channel + index / kStrideX % 64;
    const int x = cell % kFilterCells * kStrideX + index % kStrideX;
    const int tap = (channel * kFilterHeight + cell / kFilterCells) * kFilterWidth + x;
    return x < kFilterWidth && channel < args.out_channels ? args.weight + tap * kChannels
                                                           : nullptr;
  });

  for (int index = blockIdx.x; index < args.patches; index += gridDim.x) {
    const int out_x = index % args.strips * 64;
    const int out_y = index / args.strips % args.bands * kRows;
    const int image = index / args.strips / args.bands;
    const unsigned short* pixels = args.input + 1LL * image * args.height * args.width * kChannels;
    stage_pixels<kPatchPixels, kChannels, kWords>(
        patch, kPlanar ? args.height * args.width : 1, [&](unsigned pixel) {
          const unsigned x = out_x * kStrideX - args.pad_x + pixel % kPatchWidth;
          const unsigned y = out_y * kStrideY - args.pad_y + pixel / kPatchWidth;
          return x < args.width && y < args.height
                     ? pixels + (y * args.width + x) * (kPlanar ? 1 : kChannels)
                     : nullptr;
        });
    publish_shared();
    __syncthreads();

    for (int row = 0; row < kRows && out_y + row < args.out_height; ++row) {
      const unsigned char* corner = patch + row * kStrideY * kPatchWidth * 4 * kWords;
      const wgmma::Descriptor a = wgmma::cells(shared_address(corner), 16);
      const wgmma::Descriptor b = wgmma::cells(shared_address(weights), 64 * 16);
      float sums[32] = {};
      wgmma::pin(sums);
      wgmma::begin();
#pragma unroll
      for (int cell = 0; cell < kFilterHeight * kFilterCells; cell += 2) {
        const int bytes = cell / kFilterCells * kPatchWidth * 4 * kWords + cell % kFilterCells * 16;
        wgmma::multiply<Format>(sums, wgmma::advance(a, bytes), wgmma::advance(b, cell * 64 * 16));
      }
      wgmma::commit();
      wgmma::wait<0>();
      wgmma::pin(sums);
      // Zeros widen the filter to whole cells. Where one meets an infinity or a NaN beside a
      // window, all of that window's channels become NaN, so it is enough to look at one.
      if (__any_sync(~0U, isnan(sums[0]) || isnan(sums[2]))) {
        sum_tap_by_tap<Format, kShape>(sums, reinterpret_cast<const unsigned short*>(corner),
                                       reinterpret_cast<const unsigned short*>(weights));
      }

      if (threadIdx.x == 0) tma::drain_stores();
      __syncthreads();
      stage_results<Activation, Format, false>(sums, bias, shared_address(shared));
      publish_shared();
      __syncthreads();
      if (threadIdx.x == 0) {
        tma::store(shared_address(shared), args.out_map, first_channel, out_x,
                   image * args.out_height + out_y + row);
      }
    }
  }
  if (threadIdx.x == 0) tma::drain_stores();
}

}  // namespace at::inline sconce::native::cuda
