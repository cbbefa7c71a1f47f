#include <sraudit/properties/cast/stages.hpp>

#include <fmt/ranges.h>
#include <sraudit/properties/accumulation/accumulation.hpp>
#include <sraudit/properties/calls/batch.hpp>
#include <sraudit/properties/cast/counted_audit.hpp>
#include <sraudit/properties/cast/gap_means.hpp>
#include <sraudit/properties/cast/matching.hpp>
#include <sraudit/properties/cast/remarks.hpp>
#include <sraudit/properties/cast/survey.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/counting/layout_search.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/offsets.hpp>
#include <sraudit/properties/exhaustive/cost.hpp>
#include <sraudit/properties/exhaustive/enumeration.hpp>
#include <sraudit/properties/exhaustive/sweep.hpp>
#include <sraudit/properties/figures/figures.hpp>
#include <sraudit/properties/findings/explanation.hpp>
#include <sraudit/properties/findings/strays.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/run/calibration.hpp>
#include <sraudit/properties/run/probes.hpp>
#include <sraudit/properties/sampling/bounds.hpp>
#include <sraudit/properties/sampling/naming.hpp>
#include <utility>

namespace sraudit {
namespace {

using enum CheckId;

constexpr std::initializer_list<CheckId> probability_checks{CheckId::probability, CheckId::mean_bias, symmetry};

void set_applicability(Session& session) {
  const auto exclude = [&](CheckId id, bool excluded, std::string_view why) {
    if (excluded && session.status(id).applicable)
      session.status(id) = {.applicable = false, .summary = std::string(why)};
  };
  const auto require_inputs = [&](CheckId id, std::string_view lacking) {
    const auto applies = [&](std::size_t stretch) { return applies_to(id, session.cast[stretch]); };
    exclude(id, std::ranges::none_of(session.scope, applies), lacking);
  };
  for (const CheckId id : {batch, lanes, streams, CheckId::mean_bias})
    exclude(id, session.options.at.has_value(), "only one input was run");
  for (const CheckId id : {CheckId::probability, symmetry})
    exclude(id, session.options.at && session.inexact().empty(), "the input is not one to round");
  exclude(symmetry, session.options.word.has_value(), "only one word was run");
  exclude(CheckId::probability, session.options.word && session.options.contract.layout.empty(),
          "only one word was run");
  require_inputs(CheckId::mean_bias, "no gap has evenly spaced inputs");
  require_inputs(symmetry, "no input to round has its negative in range");
  require_inputs(CheckId::neighbors, "no input lies between two results");
  require_inputs(exact_values, "no input is representable");
  require_inputs(overflow, session.options.contract.skips_overflow ? "the contract leaves it open"
                                                                   : "no input lies outside the range");
  require_inputs(specials, "no input is NaN or infinite");
  if (!session.home && !session.options.at) {
    session.status(CheckId::probability).unresolved = fmt::format(
        "there is nothing to round: {} holds every value of {} that is within its range; are --from and --to the right "
        "way round?",
        session.signature.to.name, session.signature.from.name);
  }
}

/// What an enumeration on many threads found must come again on one.
void reproduce_enumeration(Session& session) {
  std::vector<Stray> seen;
  for (const std::size_t stretch : session.scope) {
    const Record& record = session.ledger[stretch];
    for (const auto& stray : {record.stray, record.moved, record.misplaced}) {
      if (stray) seen.push_back(*stray);
    }
  }
  reproduce(session, seen);
  const auto worst = choose_witness(session, session.inexact(), &Record::worst, session.reference.tolerance);
  if (!worst || session.signature.randomness.bits > enumerable_bits) return;
  if (count_every_word(session, session.cast.probe(worst->stretch, worst->index)).up != worst->up && session.threaded)
    throw NotThreadSafe{};
}

void run_complete(Session& session) {
  if (!session.options.at) find_layouts(session, true);
  (session.options.at && session.signature.randomness.bits <= enumerable_bits ? enumerate_one_input
                                                                              : enumerate)(session);
  const std::string cases = count_text(input_count(session) << session.signature.randomness.bits);
  session.coverage = fmt::format("complete: {} of {} cases", cases, cases);
  for (const auto& checks : {stray_checks, probability_checks}) session.cover(checks, Evidence::complete);
  reproduce_enumeration(session);
}

void run_counted(Session& session, const std::function<void()>& checkpoint) {
  const Wide inputs = input_count(session);
  const bool every_input = session.options.effort == Effort::sweep || inputs <= session.scaled(std::uint64_t{1} << 24);
  const std::vector<std::size_t> unmodelled = count_with_models(session, every_input);
  const Evidence evidence = every_input ? Evidence::sweep : Evidence::probed;
  session.coverage = every_input ? fmt::format("sweep: all {} inputs, with chosen words", count_text(inputs))
                                 : "probed: chosen inputs of every binade";
  if (unmodelled.empty()) {
    for (const auto& checks : {stray_checks, probability_checks}) session.cover(checks, evidence);
    return;
  }
  checkpoint();
  count_without_models(session, unmodelled);
  if (std::ranges::binary_search(unmodelled, *session.home) && session.ledger[*session.home].counted == 0)
    name_rule(session);
  // Without a layout the extreme words are unknown, so the results of all other inputs are sampled too.
  std::vector<std::size_t> surveyed = session.scope;
  std::erase_if(surveyed, [&](std::size_t stretch) { return session.layouts[stretch] != nullptr; });
  derive_gap_means(session, unmodelled);
  survey(session, surveyed);
  session.cover(stray_checks, evidence);
  // Words that give stray results have no order, and their binades have failed already.
  const auto sampled =
      std::ranges::count_if(unmodelled, [&](std::size_t stretch) { return !session.ledger[stretch].stray; });
  session.cover(probability_checks, sampled == 0 ? evidence : Evidence::sampled);
  if (sampled == 0) return;
  session.coverage =
      fmt::format("sampled: in {} binades the words fall in no order that was found{}",
                  unmodelled.size() == session.inexact().size() ? "all" : "some",
                  session.signature.randomness.bits <= enumerable_bits ? ", and were all run on chosen inputs" : "");
}

void run_with_words(Session& session, const std::function<void()>& checkpoint) {
  const Effort effort = session.options.effort;
  const Wide cost = enumeration_cost(session);
  if (effort == Effort::complete) require_affordable(session, cost, "complete");
  const Wide limit = effort == Effort::sweep ? std::max<Wide>(sweep_cost(input_count(session)), Wide{1} << 28) : cost;
  // Some of the budget is kept for the layout, the witnesses and the rest of `batch`.
  if (effort == Effort::complete ||
      (cost <= limit && cost + session.scaled(std::uint64_t{1} << 22, 1 << 18) <= session.remaining()))
    return run_complete(session);
  run_counted(session, checkpoint);
}

void run_sampled(Session& session, const std::function<void()>& checkpoint) {
  if (!session.options.at) {
    test_independence(session);
    test_offsets(session);
  }
  // A name that no independent draws can bear out is not given.
  const auto drop_name = [&] {
    if (!session.independence.is_full() && std::exchange(session.naming, std::nullopt))
      session.ledger[*session.home].fitting.reset();
  };
  drop_name();
  checkpoint();
  survey(session, session.scope);
  drop_name();
  session.cover(probability_checks, Evidence::sampled);
  session.coverage = "sampled";
  if (!session.independence.is_full()) report_frequencies(session);
  for (const CheckId id : probability_checks) {
    if (!session.independence.is_full())
      session.status(id).unresolved = "no bound can be set on the bias until draws are independent";
  }
  if (session.options.effort != Effort::sweep) return;
  checkpoint();
  Predictions predictions;
  for (const std::size_t stretch : session.scope) predictions[stretch] = {};
  for (const auto& [stretch, mismatches] : sweep(session, predictions, std::nullopt))
    reproduce(session, mismatches.kept);
  session.cover(stray_checks, Evidence::sweep);
}

void run_one_word(Session& session) {
  const Probe probe = session.cast.probe(session.scope.front(), 0);
  session.observe({&probe, 1}, {&*session.options.word, 1});
  for (const auto& checks : {stray_checks, probability_checks}) session.cover(checks, Evidence::probed);
  session.coverage = "probed: one input and one word";
}

void run_all(Session& session, const std::function<void()>& checkpoint) {
  const bool has_words = session.signature.randomness.has_words();
  calibrate(session);
  // Without `batch` nothing would notice a kernel that writes to its inputs.
  if (session.options.at) session.runner.protect_inputs();
  if (session.options.word) return run_one_word(session);
  if (session.options.effort == Effort::sweep) require_affordable(session, sweep_cost(input_count(session)), "sweep");
  // The name comes first, because it is what the smallest budgets can buy.
  if (!has_words) name_rule(session);
  std::optional<Arrangements> arrangements;
  if (!session.options.at && !arrangements.emplace(session).run_plain()) {
    session.stopped = "not judged, because results cannot be matched to their inputs until batch passes";
    session.naming.reset();
    session.ledger = Ledger(session.cast, session.reference, session.behaviours);
    return;
  }
  // Odd calls are the likeliest to crash a kernel, so they come last unless the other probes make them too.
  if (arrangements && !has_words) arrangements->run_others();
  report_overflow_chance(session);
  report_below_range(session);
  checkpoint();
  (has_words ? run_with_words : run_sampled)(session, checkpoint);
  probe_declared_edges(session);
  if (session.naming && session.status(CheckId::probability).unresolved.empty()) note_borderline(session);
  checkpoint();
  if (session.options.certify && !session.inexact().empty()) certify(session);
  shrink_strays(session);
  measure_stray_rates(session);
  test_accumulation(session);
  if (arrangements && has_words) {
    checkpoint();
    arrangements->run_others();
    session.cover({batch}, Evidence::probed);
  }
  checkpoint();
  gather_figures(session);
}

}  // namespace

void run_stages(Session& session, const std::function<void()>& checkpoint) {
  const auto updated = [&] {
    set_applicability(session);
    checkpoint();
  };
  for (const CheckId id : {lanes, streams}) {
    if (session.signature.randomness.has_words())
      session.status(id) = {.applicable = false, .summary = "the caller supplies the randomness"};
  }
  checkpoint();
  try {
    run_all(session, updated);
    session.cover({execution}, session.status(CheckId::neighbors).covered.value_or(Evidence::probed));
  } catch (const OutOfBudget&) {
    session.stopped = out_of_budget_text(session);
    session.cover({execution}, Evidence::probed);
  }
  updated();
}

}  // namespace sraudit
