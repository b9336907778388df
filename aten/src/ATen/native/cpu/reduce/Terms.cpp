#include <ATen/native/cpu/reduce/Terms.h>

#include <ATen/native/cpu/common/Clones.h>

namespace at::inline sconce::native::cpu {
namespace {

template <math::Term kTerm, class Value>
SCONCE_CPU_CLONES void take_each_term(Value order, const Value* values, int64_t count,
                                      Value* terms) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) terms[i] = math::term_of<kTerm>(values[i], order);
}

template <class Body>
void visit_term(math::Term term, const Body& body) {
  switch (term) {
#define SCONCE_CASE(Name) \
  case math::Term::Name:  \
    return body.template operator()<math::Term::Name>();
    SCONCE_FOR_EACH_TERM(SCONCE_CASE)
#undef SCONCE_CASE
  }
}

}  // namespace

template <class Value>
void take_terms(math::Term term, Value order, const Value* values, int64_t count, Value* terms) {
  visit_term(term, [&]<math::Term kTerm>() { take_each_term<kTerm>(order, values, count, terms); });
}

template <class Value>
void take_roots(math::Term term, Value order, Value* totals, int64_t count) {
  visit_term(term, [&]<math::Term kTerm>() {
    for (int64_t i = 0; i < count; ++i) totals[i] = math::root_of<kTerm>(totals[i], order);
  });
}

template void take_terms(math::Term, float, const float*, int64_t, float*);
template void take_terms(math::Term, double, const double*, int64_t, double*);
template void take_roots(math::Term, float, float*, int64_t);
template void take_roots(math::Term, double, double*, int64_t);

}  // namespace at::inline sconce::native::cpu
