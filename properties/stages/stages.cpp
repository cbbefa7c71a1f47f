#include <sraudit/properties/stages/stages.hpp>

#include <fmt/format.h>
#include <sraudit/properties/accumulation/accumulation.hpp>
#include <sraudit/properties/calls/batch.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/offsets.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/tensor/tensors.hpp>

namespace sraudit {

void Stages::exclude_checks() {
  using enum CheckId;
  const CaseSet& cases = prober_.cases;
  const Options& options = cases.options;
  Scorecard& card = prober_.card;
  const bool is_cast = cases.signature.shape.op == Op::cast;
  const char* noun = is_cast ? "input" : "result";
  if (options.at) card.exclude({batch, lanes, streams, mean_bias}, "only one input was run");
  if (options.at && cases.inexact().empty())
    card.exclude({probability, symmetry}, fmt::format("the {} is not one to round", noun));
  if (options.word) card.exclude({symmetry}, "only one word was run");
  if (options.word && options.contract.layout.empty()) card.exclude({probability}, "only one word was run");

  const auto lacks = [&](CheckId id) {
    return std::ranges::none_of(cases.scope, [&](std::size_t group) { return cases.groups[group].is_judged_by(id); });
  };
  if (options.contract.skips_overflow && lacks(overflow)) card.exclude({overflow}, "the contract leaves it open");
  for (const auto& [id, why] : {std::pair(mean_bias, "no gap has evenly spaced {}s"),
                                {symmetry, "no {} to round has its negative in range"},
                                {neighbors, "no {} lies between two values"},
                                {exact_values, "no {} is representable"},
                                {overflow, "no {} lies outside the range"},
                                {specials, "no {} is NaN or infinite"}}) {
    if (lacks(id)) card.exclude({id}, fmt::format(fmt::runtime(why), noun));
  }
  if (cases.home || options.at) return;
  const bool has_range = options.contract.range || options.contract.result_range;
  card[probability].unresolved =
      has_range ? "there is nothing to round within that range"
                : fmt::format("there is nothing to round: {} holds every {} that is within its range{}",
                              cases.signature.to.name, is_cast ? "value of " + cases.signature.from.name : noun,
                              is_cast ? "; are --from and --to the right way round?" : "");
}

void Stages::publish() {
  if (!prober_.cases.scope.empty()) exclude_checks();
  publish_();
}

void Stages::run_probes() {
  const Options& options = prober_.options;
  Scorecard& card = prober_.card;
  prepare();
  // Without `batch` nothing would notice a kernel that writes to its inputs.
  if (options.at) prober_.runner.protect_inputs();
  if (options.word) {
    prober_.observe({{prober_.cases.probe(prober_.cases.scope.front(), 0)}}, {&*options.word, 1});
    for (const auto& checks : {stray_checks, probability_checks}) card.cover(checks, Evidence::probed);
    card.coverage = "probed: one input and one word";
    return judge_word();
  }

  std::optional<Arrangements> arrangements;
  if (!options.at && !arrangements.emplace(prober_).run_plain()) {
    card.stopped = "not judged, because results cannot be matched to their inputs until batch passes";
    return forget();
  }
  // Odd calls are the likeliest to crash a kernel, so they come last unless the other probes make them too.
  const bool draws = arrangements && !prober_.signature.randomness.has_words();
  if (draws) arrangements->run_others();
  explore();
  publish();
  if (draws) test_independence(prober_), test_offsets(prober_), publish(), test_tensors(prober_);

  if (options.half != Options::Half::draws) measure();
  accumulate();
  if (arrangements && !draws && options.half != Options::Half::counts) {
    publish();
    arrangements->run_others();
    arrangements->run_long();
    publish();
    test_tensors(prober_);
    card.cover({CheckId::batch}, Evidence::probed);
  }
  publish();
  illustrate();
}

void Stages::run() {
  Scorecard& card = prober_.card;
  if (prober_.signature.randomness.has_words())
    card.exclude({CheckId::lanes, CheckId::streams}, "the caller supplies the randomness");
  exclude_accumulation(prober_);
  publish_();
  try {
    run_probes();
    card.cover({CheckId::execution}, card[CheckId::neighbors].covered.value_or(Evidence::probed));
  } catch (const OutOfBudget&) {
    card.stopped = out_of_budget_text(prober_.budget);
    card.cover({CheckId::execution}, Evidence::probed);
  }
  publish();
}

}  // namespace sraudit
