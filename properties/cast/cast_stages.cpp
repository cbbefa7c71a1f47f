#include <sraudit/properties/cast/cast_stages.hpp>

#include <fmt/ranges.h>
#include <sraudit/properties/accumulation/accumulation.hpp>
#include <sraudit/properties/calls/batch.hpp>
#include <sraudit/properties/cast/counted_audit.hpp>
#include <sraudit/properties/cast/gap_means.hpp>
#include <sraudit/properties/cast/matching.hpp>
#include <sraudit/properties/cast/remarks.hpp>
#include <sraudit/properties/cast/survey.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/checks/strays.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/counting/layout_search.hpp>
#include <sraudit/properties/exhaustive/cost.hpp>
#include <sraudit/properties/exhaustive/enumeration.hpp>
#include <sraudit/properties/exhaustive/sweep.hpp>
#include <sraudit/properties/figures/figures.hpp>
#include <sraudit/properties/run/calibration.hpp>
#include <sraudit/properties/sampling/bounds.hpp>
#include <sraudit/properties/sampling/naming.hpp>
#include <sraudit/properties/stages/stages.hpp>
#include <utility>

namespace sraudit {
namespace {

/// What an enumeration on many threads found must come again on one.
void reproduce_enumeration(CastSession& session) {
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

void run_complete(CastSession& session) {
  if (!session.options.at) find_layouts(session, true);
  (session.options.at && session.signature.randomness.bits <= enumerable_bits ? enumerate_one_input
                                                                              : enumerate)(session);
  const std::string cases = count_text(session.input_count() << session.signature.randomness.bits);
  session.card.coverage = fmt::format("complete: {} of {} cases", cases, cases);
  for (const auto& checks : {stray_checks, probability_checks}) session.card.cover(checks, Evidence::complete);
  reproduce_enumeration(session);
}

void run_counted(CastSession& session, const std::function<void()>& publish) {
  const Wide inputs = session.input_count();
  const bool every_input = session.options.effort == Effort::sweep || inputs <= session.scaled(std::uint64_t{1} << 24);
  const std::vector<std::size_t> unmodelled = count_with_models(session, every_input);
  const Evidence evidence = every_input ? Evidence::sweep : Evidence::probed;
  session.card.coverage = every_input ? fmt::format("sweep: all {} inputs, with chosen words", count_text(inputs))
                                      : "probed: chosen inputs of every binade";
  if (unmodelled.empty()) {
    for (const auto& checks : {stray_checks, probability_checks}) session.card.cover(checks, evidence);
    return;
  }
  publish();
  count_without_models(session, unmodelled);
  if (std::ranges::binary_search(unmodelled, *session.home) && session.ledger[*session.home].counted == 0)
    name_rule(session);
  // Without a layout the extreme words are unknown, so the results of all other inputs are sampled too.
  std::vector<std::size_t> surveyed = session.scope;
  std::erase_if(surveyed, [&](std::size_t stretch) { return session.layouts[stretch] != nullptr; });
  derive_gap_means(session, unmodelled);
  survey(session, surveyed);
  session.card.cover(stray_checks, evidence);
  // Words that give stray results have no order, and their binades have failed already.
  const auto sampled =
      std::ranges::count_if(unmodelled, [&](std::size_t stretch) { return !session.ledger[stretch].stray; });
  session.card.cover(probability_checks, sampled == 0 ? evidence : Evidence::sampled);
  if (sampled == 0) return;
  session.card.coverage =
      fmt::format("sampled: in {} binades the words fall in no order that was found{}",
                  unmodelled.size() == session.inexact().size() ? "all" : "some",
                  session.signature.randomness.bits <= enumerable_bits ? ", and were all run on chosen inputs" : "");
}

void run_with_words(CastSession& session, const std::function<void()>& publish) {
  const Effort effort = session.options.effort;
  const Wide cost = enumeration_cost(session);
  if (effort == Effort::complete) require_affordable(session, cost, "complete");
  const Wide limit = effort == Effort::sweep ? std::max<Wide>(sweep_cost(session.input_count()), Wide{1} << 28) : cost;
  // Some of the budget is kept for the layout, the witnesses and the rest of `batch`.
  if (effort == Effort::complete ||
      (cost <= limit && cost + session.scaled(std::uint64_t{1} << 22, 1 << 18) <= session.remaining()))
    return run_complete(session);
  run_counted(session, publish);
}

void run_sampled(CastSession& session, const std::function<void()>& publish) {
  // A name that no independent draws can bear out is not given.
  const auto drop_name = [&] {
    const bool is_as_declared = !session.population() && !session.card[CheckId::lanes].failed();
    if (!is_as_declared && !session.is_independent() && std::exchange(session.naming, std::nullopt))
      session.ledger[*session.home].fitting.reset();
  };
  drop_name();
  publish();
  survey(session, session.scope);
  drop_name();
  session.card.cover(probability_checks, Evidence::sampled);
  session.card.coverage = "sampled";
  if (!session.can_bound()) report_frequencies(session);
  for (const CheckId id : probability_checks) {
    if (!session.can_bound()) session.card[id].unresolved = needs_independence;
  }
  if (session.options.effort != Effort::sweep) return;
  publish();
  Predictions predictions;
  for (const std::size_t stretch : session.scope) predictions[stretch] = {};
  for (const auto& [stretch, mismatches] : sweep(session, predictions, std::nullopt))
    reproduce(session, mismatches.kept);
  session.card.cover(stray_checks, Evidence::sweep);
}

class CastStages final : public Stages {
 public:
  CastStages(CastSession& session, std::function<void()> publish)
      : Stages(session, std::move(publish)), session_(session) {}

 private:
  void prepare() override {
    calibrate(session_);
    if (session_.options.effort == Effort::sweep && !session_.options.word)
      require_affordable(session_, sweep_cost(session_.input_count()), "sweep");
    // The name comes first, because it is what the smallest budgets can buy.
    if (!has_words() && session_.options.half == Options::Half::both) name_rule(session_);
  }

  void forget() override { session_.naming.reset(), session_.forget(); }
  void explore() override { report_overflow_chance(session_), report_below_range(session_); }

  void measure() override {
    (has_words() ? run_with_words : run_sampled)(session_, [this] { publish(); });
    probe_declared_edges(session_);
    if (session_.naming && session_.card[CheckId::probability].unresolved.empty()) note_borderline(session_);
    publish();
    if (session_.options.certify && !session_.inexact().empty()) certify(session_);
    shrink_strays(session_);
    measure_stray_rates(session_);
  }

  void accumulate() override {
    if (!session_.card[CheckId::accumulation].applicable) return;
    test_accumulation(session_, Operation(session_.signature, session_.options.contract),
                      [&](CheckId id) { return judged(session_, id).failed(); });
  }

  void illustrate() override { gather_figures(session_); }

  bool has_words() const { return session_.signature.randomness.has_words(); }

  CastSession& session_;
};

}  // namespace

void run_cast(CastSession& session, std::function<void()> publish) { CastStages(session, std::move(publish)).run(); }

}  // namespace sraudit
