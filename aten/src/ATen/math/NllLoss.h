#pragma once

// The negative log-likelihood of one position. g++ and NVRTC both compile this file.

#include <ATen/math/BatchRows.h>
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

namespace at::inline sconce::math {

/// Log-probabilities [batch, classes, places] and contiguous labels [batch, places].
struct NllInputs {
  const void* input;
  const int64_t* target;
  const void* weight;      ///< Contiguous, or null.
  const void* class_sums;  ///< For smoothing, else null: the weighted input summed over classes.
  int64_t count;           ///< Of labels.
  int64_t classes;
  int64_t places;
  int64_t batch_stride, class_stride, place_stride;
  int64_t ignore_index;
  double smoothing;

  SCONCE_INLINE BatchRows rows() const { return {count, places != 0 ? count / places : 0, places}; }
  SCONCE_INLINE bool is_bad(int64_t label) const {
    return label != ignore_index && (label < 0 || label >= classes);
  }
};

struct NllTerm {
  double loss;
  double weight;

  static SCONCE_INLINE NllTerm identity() { return {0, 0}; }
  static SCONCE_INLINE NllTerm merge(NllTerm a, NllTerm b) {
    return {a.loss + b.loss, a.weight + b.weight};
  }
  SCONCE_INLINE double result(bool mean) const { return mean ? loss / weight : loss; }
};

/// `label` is not bad. Sum is the type of class_sums.
template <class T, class Sum>
SCONCE_INLINE NllTerm nll_term(const NllInputs& in, int64_t position, int64_t label) {
  if (label == in.ignore_index) return NllTerm::identity();
  const int64_t batch = in.places == 1 ? position : position / in.places;
  const int64_t offset = batch * in.batch_stride + label * in.class_stride +
                         (position - batch * in.places) * in.place_stride;
  const Sum weight = in.weight != nullptr ? Sum(static_cast<const T*>(in.weight)[label]) : Sum(1);
  double loss = -weight * Sum(static_cast<const T*>(in.input)[offset]);
  if (in.class_sums != nullptr) {
    const double spread = static_cast<const Sum*>(in.class_sums)[position] / double(in.classes);
    loss = (1 - in.smoothing) * loss - in.smoothing * spread;
  }
  return {loss, weight};
}

}  // namespace at::inline sconce::math
