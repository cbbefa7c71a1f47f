#include <sraudit/properties/stages.hpp>

#include <fmt/ranges.h>
#include <chrono>
#include <cmath>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/accumulation.hpp>
#include <sraudit/properties/batch.hpp>
#include <sraudit/properties/bounds.hpp>
#include <sraudit/properties/calibration.hpp>
#include <sraudit/properties/counted_audit.hpp>
#include <sraudit/properties/counting.hpp>
#include <sraudit/properties/dependence.hpp>
#include <sraudit/properties/device_enumeration.hpp>
#include <sraudit/properties/enumeration.hpp>
#include <sraudit/properties/explanation.hpp>
#include <sraudit/properties/figures.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/gap_means.hpp>
#include <sraudit/properties/layout_search.hpp>
#include <sraudit/properties/matching.hpp>
#include <sraudit/properties/naming.hpp>
#include <sraudit/properties/offsets.hpp>
#include <sraudit/properties/probes.hpp>
#include <sraudit/properties/strays.hpp>
#include <sraudit/properties/survey.hpp>
#include <sraudit/properties/sweep.hpp>
#include <sraudit/properties/wording.hpp>
#include <utility>

namespace sraudit {
namespace {

using enum CheckId;
constexpr std::initializer_list<CheckId> result_checks{CheckId::neighbors, exact_values, overflow, specials};
constexpr std::initializer_list<CheckId> probability_checks{CheckId::probability, CheckId::mean_bias, symmetry};

void set_applicability(Session& session) {
  const auto exclude = [&](CheckId id, bool excluded, std::string_view why) {
    if (excluded && session.status(id).applicable)
      session.status(id) = {.applicable = false, .summary = std::string(why)};
  };
  const auto none = [&](auto test) {
    return std::ranges::none_of(session.scope, [&](std::size_t stretch) { return test(session.cast[stretch]); });
  };
  for (const CheckId id : {batch, lanes, streams, CheckId::mean_bias})
    exclude(id, session.options.at.has_value(), "only one input was run");
  for (const CheckId id : {CheckId::probability, symmetry})
    exclude(id, session.options.at && session.inexact().empty(), "the input is not one to round");
  exclude(symmetry, session.options.word.has_value(), "only one word was run");
  exclude(CheckId::probability, session.options.word && session.options.contract.layout.empty(),
          "only one word was run");
  exclude(CheckId::mean_bias, none([](const Stretch& in) { return in.whole_gaps() > 0; }),
          "no gap has evenly spaced inputs");
  exclude(symmetry, none([](const Stretch& in) { return in.inexact() && in.mirror; }),
          "no input to round has its negative in range");
  exclude(CheckId::neighbors, none([](const Stretch& in) { return in.inexact() || in.flushed; }),
          "no input lies between two results");
  exclude(exact_values, none([](const Stretch& in) { return in.in_range() && in.offset == 0; }),
          "no input is representable");
  exclude(overflow, none([](const Stretch& in) { return !in.in_range() && check_of_stray(in, {}) == overflow; }),
          session.options.contract.skips_overflow ? "the contract leaves it open" : "no input lies outside the range");
  exclude(specials, none([](const Stretch& in) { return check_of_stray(in, {}) == specials; }),
          "no input is NaN or infinite");
  if (!session.home && !session.options.at) {
    session.status(CheckId::probability).unresolved = fmt::format(
        "there is nothing to round: {} holds every value of {} that is within its range; are --from and --to the right "
        "way round?",
        session.signature.to.name, session.signature.from.name);
  }
}

/// "7 hours on 2 thread(s)", at the kernel's measured speed.
std::string time_on_threads(Session& session, Wide cost) {
  Call call = session.runner.prepare(std::min<std::uint64_t>(2048, session.remaining() / 16));
  const Stretch& in = session.cast[session.home.value_or(session.scope.front())];
  for (std::size_t i = 0; i < call.size; ++i) call.x().set(i, in.code(i % in.size));
  session.randomize(call);
  std::chrono::duration<double> fastest(1e9);
  for (int i = 0; i < 16; ++i) {
    const auto start = std::chrono::steady_clock::now();
    session.run(call);
    fastest = std::min<std::chrono::duration<double>>(fastest, std::chrono::steady_clock::now() - start);
  }
  // Checking takes up to as long again as the kernel does.
  const double seconds = 2 * fastest.count() / static_cast<double>(std::max<std::size_t>(call.size, 1)) *
                         static_cast<double>(cost) / session.threads;
  return fmt::format("{} on {} thread(s)", duration_text(seconds), session.threads);
}

/// Refuses work that the budget does not hold, and says how long it would take.
void require_affordable(Session& session, Wide cost, std::string_view effort) {
  if (cost <= session.remaining()) return;
  const bool on_device = session.options.effort == Effort::complete && DeviceKernel::of(session.kernel) != nullptr;
  const double needed = std::ceil(std::log2(static_cast<double>(cost) + 0x1p28));
  throw InputError(
      fmt::format("--effort {} takes {} evaluations, about {}, which is past the budget: {}choose a lower --effort",
                  effort, count_text(cost), (on_device ? time_on_device : time_on_threads)(session, cost),
                  needed < 64 ? fmt::format("add --budget 2^{} to run it, or ", needed) : ""));
}

/// Less than a gap past the largest value, the chance of overflowing is only reported.
void report_overflow_chance(Session& session) {
  const auto stretch =
      std::ranges::find(session.scope, Region::just_past, [&](std::size_t one) { return session.cast[one].region; });
  if (stretch == session.scope.end() || session.options.word) return;
  const Probe probe = session.cast.probe(*stretch, session.cast[*stretch].size / 2);
  constexpr std::size_t draws = 4096;
  const auto ups = std::ranges::count(session.evaluate(std::vector<Code>(draws, probe.x)), Outcome::up,
                                      [&](Code y) { return session.cast.judge(probe, y); });
  if (ups > 0)
    session.status(overflow).summary =
        fmt::format("{} overflows in {:.0f}% of draws", session.signature.from.describe(probe.x),
                    100.0 * static_cast<double>(ups) / draws);
}

/// What an input below an unsigned format's range gives is only reported, unless it is declared.
void report_below_range(Session& session) {
  const auto x = session.signature.from.code_of(session.signature.to.magnitude(1) * -3);
  if (!x || session.signature.to.is_signed() || session.options.at || session.avoided.contains({Region::below_range}))
    return;
  const Code y = session.evaluate({&*x, 1}).front();
  session.facts.push_back({"below-range", fmt::format("{} gives {}", name_input(session, session.cast.probe_of(*x)),
                                                      name_result(session, y))});
}

/// Rounding x + noise to nearest even settles a tie by the parity of the gap, and so looks like one rule in half of
/// them.
bool tie_holds_in_other_gaps(Session& session, const Behaviour& behaviour) {
  const int bits = behaviour.rule.bits;
  const std::uint64_t draws = std::uint64_t{32} << std::min(bits, 32);
  if (behaviour.kind != Behaviour::Kind::rule || bits == 0 || draws > session.remaining() / 16) return true;
  for (const std::size_t stretch : session.inexact(session.cast[*session.home].region)) {
    const Stretch& in = session.cast[stretch];
    const std::uint64_t gap = in.floor % 2 == session.cast[*session.home].floor % 2 ? 1 : 0;
    if (gap >= in.whole_gaps() || in.dropped <= bits) continue;
    Cell cell{.probe = session.cast.probe(stretch, input_near(in, std::ldexp(1, -bits - 1), gap)), .wanted = draws};
    const double due = to_double(behaviour.probability(in, cell.probe.index));
    cell.allowed = {due, due};
    draw(session, {&cell, 1});
    return cell.score() < 20;
  }
  return true;
}

void name_rule(Session& session) {
  if (!session.home || session.options.at || session.cast[*session.home].whole_gaps() == 0) return;
  const std::uint64_t before = session.evaluations();
  session.naming = name_by_thresholds(session);
  if (!session.naming) session.naming = name_by_ladder(session);
  if (!session.naming) return;
  session.naming->evaluations = session.evaluations() - before;
  if (!tie_holds_in_other_gaps(session, session.behaviours[session.naming->behaviours.front()]))
    return session.naming.reset();
  session.ledger[*session.home].fitting = session.naming->behaviours;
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
  enumerate(session);
  const std::string cases = count_text(input_count(session) << session.signature.randomness.bits);
  session.coverage = fmt::format("complete: {} of {} cases", cases, cases);
  for (const auto& checks : {result_checks, probability_checks}) session.cover(checks, Evidence::complete);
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
    for (const auto& checks : {result_checks, probability_checks}) session.cover(checks, evidence);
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
  session.cover(result_checks, evidence);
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

/// Shared draws bound nothing, yet a reader should see a kernel that hardly ever goes up.
void report_frequencies(Session& session) {
  const Stretch& in = session.cast[*session.home];
  std::vector<std::string> seen;
  for (const double v : {0.25, 0.5, 0.75}) {
    Cell cell{.probe = session.cast.probe(*session.home, input_near(in, v)), .wanted = session.scaled(1 << 16, 1024)};
    draw(session, {&cell, 1});
    seen.push_back(
        fmt::format("{:.3g}% at {:.3g} of a gap", 100 * cell.frequency(), position_of(in, cell.probe.index)));
  }
  session.facts.push_back(
      {"went-up", fmt::format("{}. These bound nothing, because draws are shared", fmt::join(seen, ", "))});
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
  session.cover(result_checks, Evidence::sweep);
}

/// A sample cannot tell an error of just the tolerance from a smaller one, so a named rule can pass that would not if
/// counted.
void note_borderline(Session& session) {
  const auto& fitting = session.ledger[*session.home].fitting;
  if (fitting->empty() || session.reference.rule || session.behaviours[fitting->front()].kind != Behaviour::Kind::rule)
    return;
  const FiniteRule rule = session.behaviours[fitting->front()].rule;
  const Rational worst = rule.bits == 0 ? 0 : worst_bias(rule, dropping_bits(session.cast[*session.home].dropped));
  if (session.reference.tolerance.exceeded_by(to_fixed(worst)) &&
      !choose_witness(session, session.inexact(), &Record::worst, session.reference.tolerance)) {
    session.notes.push_back(
        fmt::format("The rule {} errs by up to {}, which would fail if its words could be counted. No sample shows an "
                    "error beyond the tolerance.",
                    rule.name(), share_text(worst)));
  }
}

void run_one_word(Session& session) {
  const Probe probe = session.cast.probe(session.scope.front(), 0);
  session.observe({&probe, 1}, {&*session.options.word, 1});
  for (const auto& checks : {result_checks, probability_checks}) session.cover(checks, Evidence::probed);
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
    session.stopped = fmt::format("the budget of {} evaluations ran out before its probes had run: raise --budget",
                                  count_text(session.budget));
    session.cover({execution}, Evidence::probed);
  }
  updated();
}

}  // namespace sraudit
