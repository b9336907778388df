#include <ATen/Parallel.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/resample/ResampleProblem.h>

#include <algorithm>
#include <array>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

/// The taps of so many points stay in L1 while every channel uses them.
constexpr int64_t kPointsAtOnce = 64;

template <class Real>
struct TapFinder {
  int64_t count;
  void (*find)(const math::GridShape&, const Real*, math::GridTap<Real, int64_t>*);

  template <class Filter, int kRank>
  static TapFinder with() {
    return {math::kGridTaps<Filter, kRank>, [](const math::GridShape& shape, const Real* point,
                                               math::GridTap<Real, int64_t>* taps) {
              math::grid_taps<Filter, kRank>(shape, point, taps);
            }};
  }

  static TapFinder of(const GridSampleProblem& problem) {
    if (problem.filter == ResampleFilter::Cubic) return with<math::CubicFilter, 2>();
    if (problem.filter == ResampleFilter::Linear) {
      return problem.rank == 2 ? with<math::LinearFilter, 2>() : with<math::LinearFilter, 3>();
    }
    return problem.rank == 2 ? with<math::NearestFilter, 2>() : with<math::NearestFilter, 3>();
  }
};

template <class T, class Real>
void sample_plane(const T* plane, const math::GridTap<Real, int64_t>* taps, int64_t taps_each,
                  int64_t points, T* results) {
  for (int64_t point = 0; point < points; ++point) {
    Real sum = 0;
    for (const auto* const end = taps + taps_each; taps != end; ++taps) {
      if (taps->inside) sum += taps->weight * math::cast<Real>(plane[taps->offset]);
    }
    results[point] = math::cast<T>(sum);
  }
}

template <class T>
void sample(const GridSampleProblem& problem) {
  using Real = math::coordinate_t<T>;
  const math::GridShape& shape = problem.shape;
  const auto finder = TapFinder<Real>::of(problem);
  const Reader<Real> grid(problem.grid, problem.type);
  const int64_t runs = (shape.points - 1) / kPointsAtOnce + 1;
  const int64_t work = kPointsAtOnce * finder.count * shape.channels.size;
  parallel_for(
      0, shape.images.size * runs, internal::GRAIN_SIZE / work + 1,
      [&](int64_t first, int64_t last) {
        std::vector<math::GridTap<Real, int64_t>> taps(kPointsAtOnce * finder.count);
        std::array<Real, kPointsAtOnce * 3> buffer;
        for (int64_t index = first; index < last; ++index) {
          const int64_t image = index / runs;
          const int64_t start = index % runs * kPointsAtOnce;
          const int64_t points = std::min(kPointsAtOnce, shape.points - start);
          const Real* const coordinates = grid.read((image * shape.points + start) * problem.rank,
                                                    1, points * problem.rank, buffer.data());
          for (int64_t point = 0; point < points; ++point)
            finder.find(shape, coordinates + point * problem.rank, &taps[point * finder.count]);

          const T* const planes =
              static_cast<const T*>(problem.input) + image * shape.images.stride;
          T* const results =
              static_cast<T*>(problem.result) + image * shape.channels.size * shape.points + start;
          for (int64_t c = 0; c < shape.channels.size; ++c) {
            sample_plane(planes + c * shape.channels.stride, taps.data(), finder.count, points,
                         results + c * shape.points);
          }
        }
      });
}

}  // namespace

void run(const GridSampleProblem& problem) {
  c10::detail::visit_dtype(problem.type, [&]<class T>() {
    if constexpr (math::is_floating<T>) sample<T>(problem);
  });
}

}  // namespace at::inline sconce::native::cpu
