#pragma once

#include <algorithm>
#include <sraudit/properties/result.hpp>
#include <stdexcept>

/// The checks, and the causes for which they fail. The ids of both are stable.
namespace sraudit {

enum class CheckId {
  neighbors,
  exact_values,
  probability,
  mean_bias,
  variance,
  symmetry,
  overflow,
  specials,
  batch,
  lanes,
  streams,
  execution,
  accumulation
};

/// A row of `sraudit list checks` or `sraudit list causes`.
struct Term {
  std::string_view id;
  std::string_view meaning;
};

/// In the order of CheckId, each with what holds when it passes.
inline constexpr auto all_checks = std::to_array<Term>({
    {"neighbors", "every result is one of the two values around the input"},
    {"exact-values", "representable inputs never move"},
    {"probability", "each input's probability is off by less than the tolerance"},
    {"mean-bias", "each gap's mean error is less than the mean tolerance"},
    {"variance", "the error's variance agrees with (a - x)(x - b)"},
    {"symmetry", "x and -x have mirrored distributions, to twice the tolerance"},
    {"overflow", "inputs past the largest value give it, infinity or NaN, as declared"},
    {"specials", "NaN stays NaN, and infinity gives an overflow result"},
    {"batch", "length, position, alignment and shape change nothing, and only the results are written"},
    {"lanes", "the elements of a call are independent, and every position is fair"},
    {"streams", "calls and seeds are independent, and one seed repeats exactly"},
    {"execution", "the kernel does not crash, hang, exit or return an error"},
    {"accumulation", "errors have zero mean given the history of a running sum"},
});

/// An optimiser has these in their place.
inline constexpr auto optimizer_checks = std::to_array<Term>({
    {"updates", "given an optimiser's stored state, each stochastic tensor's update is unbiased"},
    {"draws", "its steps, parameters, tensors and elements have draws of their own"},
    {"trajectory", "its weights follow the reference over thousands of steps"},
    {"decay", "its weight decay is the reference's"},
    {"replicas", "fresh processes with one seed stay identical"},
    {"resume", "a run that is resumed with its generators restored goes on as the unbroken one"},
});

inline constexpr auto all_causes = std::to_array<Term>({
    {"wrong-result", "a result is no neighbor of the exact value, for no known reason"},
    {"moves-representable", "a representable value moves, for no known reason"},
    {"invalid-code", "a result is no value of the destination"},
    {"returns-zero", "a result is zero, which is no neighbor"},
    {"wrong-sign", "a result has the other sign"},
    {"zero-sign", "a zero has another sign than the declared one"},
    {"lost-carry", "the carry from the fraction does not reach the exponent"},
    {"shift-wraps", "the count of an alignment shift wraps around"},
    {"nan-in-range", "a value within the range gives NaN"},
    {"infinity-in-range", "a value within the range gives infinity"},
    {"flushes-results", "results below the normal range become zero, or the smallest normal value"},
    {"flushes-inputs", "subnormal inputs are read as zero"},
    {"no-flush", "a declared flush to zero does not happen"},
    {"rounded-sum", "value plus draw is rounded before the floor is taken"},
    {"other-formula", "an operation or an optimiser computes another formula"},
    {"rounds-twice", "a step of an operation is rounded stochastically first"},
    {"early-saturation", "results saturate short of the largest value"},
    {"wrong-overflow", "a value past the largest gives no overflow, or not the declared one"},
    {"below-range", "a negative value to an unsigned format gives what the contract does not allow"},
    {"nan-result", "NaN gives a number, or not the declared result"},
    {"infinity-result", "infinity gives no overflow, or not the declared result"},
    {"invalid-operation", "an invalid operation, such as inf - inf, gives a number"},
    {"wrong-probability", "the probability of going up is wrong, for no known reason"},
    {"other-rule", "the kernel follows another stochastic rule, mostly one of few random bits"},
    {"deterministic", "nothing is left to chance, as in rounding to nearest"},
    {"fifty-fifty", "both neighbors are equally likely, wherever the input lies"},
    {"rounded-first", "the input or a step is rounded deterministically first"},
    {"inclusive-comparison", "one draw too many goes up"},
    {"scaled-draw", "the draw's range is too short or too long by a power of two"},
    {"misaligned-noise", "the noise spans only a part of the gap"},
    {"other-layout", "other bits of the word decide than the declared ones"},
    {"asymmetry", "x and -x go away from zero with different probabilities"},
    {"writes-outside", "the kernel writes before or past its results"},
    {"writes-inputs", "the kernel writes to its inputs"},
    {"unwritten", "a result is not written, or is combined with what its place held"},
    {"wrong-order", "results are not in the order of their inputs"},
    {"unrepeatable", "the same call, with the same words or seed, gives other results"},
    {"depends-on-place", "a result depends on its place in the call, or on the other elements"},
    {"depends-on-length", "a result depends on the length of the call, or on where it is split"},
    {"depends-on-alignment", "a result depends on the alignment of the arrays"},
    {"depends-on-shape", "a result depends on the extents of its tensor"},
    {"ignores-strides", "results are wrong where a tensor's elements do not lie one after another"},
    {"shared-draws", "the draws of a call's elements depend on each other"},
    {"shared-bits", "the slots of a word depend on each other"},
    {"unfair-position", "some position, or offset, goes up more or less often than others"},
    {"outputs-share-draws", "the two outputs of a quantiser depend on each other"},
    {"calls-share-draws", "consecutive calls, or calls with unrelated seeds, depend on each other"},
    {"seeds-share-draws", "calls with related seeds or offsets depend on each other"},
    {"narrow-seed", "the high half of a 64-bit seed is ignored"},
    {"short-period", "the draws of a call or of a generator come round again"},
    {"degenerate-seed", "a special seed, such as 0, gives unfair draws"},
    {"keyed-by-input", "the draw depends on the input alone"},
    {"fails-to-run", "the kernel crashes, exits or reports an error"},
    {"hangs", "a call does not return"},
    {"sum-reuses-draw", "a running sum has one draw for all its steps"},
    {"sum-remembers", "a step's error depends on the earlier errors of its sum"},
    {"clipping", "a block's scale leaves its largest elements past the top code"},
    {"other-scale-rule", "the scales do not follow the declared rule"},
    {"scale-underflow", "a block is lost to a scale of zero"},
    {"scale-overflow", "a block is lost to a scale that overflows"},
    {"tensor-scale", "the tensor scale puts blocks outside the range of their own scales"},
    {"invalid-scale", "a scale is no finite number"},
    {"scale-too-large", "a scale is more than 8 times what its block needs"},
    {"scale-too-small", "a scale is less than half of what its block needs"},
    {"misplaced-scale", "a scale belongs to another block"},
    {"wrong-amax", "a scale overlooks an element, or depends on its sign"},
    {"other-scaling", "elements are right under another scaling than the one that came with them"},
    {"early-clamp", "the clamp comes before the zero point is added"},
    {"tiny-inputs", "results or probabilities are wrong where the input or the scale is subnormal"},
    {"biased-mean", "the mean result is not the reference"},
    {"biased-update", "an optimiser stores a tensor with a bias"},
    {"steps-share-draws", "an optimiser's steps have the same draws"},
    {"parameters-share-draws", "its parameters have the same draws"},
    {"tensors-share-draws", "a weight and its state, or two tensors of state, have the same draws"},
    {"stuck-state", "a tensor of its state is rounded so that it loses its small changes"},
    {"lost-updates", "its weights are rounded so that they lose their small updates"},
    {"lost-decay", "its weight decay is rounded away"},
    {"leaves-reference", "its weights leave the reference's course, for another reason"},
    {"replicas-differ", "processes with one seed do not stay identical"},
    {"resume-differs", "a resumed run is not the unbroken one"},
});

/// An id from `all_causes`. Any other does not compile.
class Cause {
 public:
  consteval Cause(const char* id) : id_(id) {
    if (std::ranges::count(all_causes, id_, &Term::id) != 1) throw std::logic_error("no such cause");
  }

  operator std::string() const { return std::string(id_); }
  bool is(std::string_view id) const { return id == id_; }
  auto operator<=>(const Cause&) const = default;

 private:
  std::string_view id_;
};

constexpr std::string_view name_of(CheckId id) { return all_checks.at(static_cast<std::size_t>(id)).id; }

/// The result must have every check, in their order.
inline Check& check_of(Result& result, CheckId id) { return result.checks.at(static_cast<std::size_t>(id)); }

/// Those that one result can fail, and those that take many.
inline constexpr std::initializer_list<CheckId> stray_checks{CheckId::neighbors, CheckId::exact_values,
                                                             CheckId::overflow, CheckId::specials};
inline constexpr std::initializer_list<CheckId> probability_checks{CheckId::probability, CheckId::mean_bias,
                                                                   CheckId::symmetry};

/// Orders verdicts for merging: not applicable, pass, inconclusive, fail.
constexpr int severity(Verdict verdict) { return std::array{1, 3, 2, 0}.at(static_cast<std::size_t>(verdict)); }

}  // namespace sraudit
