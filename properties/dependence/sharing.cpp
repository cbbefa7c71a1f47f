#include <sraudit/properties/dependence/sharing.hpp>

#include <fmt/format.h>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/reuse/long_calls.hpp>
#include <sraudit/properties/dependence/reuse/search.hpp>
#include <sraudit/properties/dependence/weight.hpp>

namespace sraudit {
namespace {

using Calls = Independence::Calls;

class SharingTest {
 public:
  SharingTest(Prober& prober, const Levels& levels)
      : prober_(prober), levels_(levels), known_(prober.independence()), statuses_{batch_, lanes_, streams_} {}

  void run(const Schedule& schedule) {
    test_pairs();
    Striper striper(prober_, levels_);
    ReuseSearch search(prober_, striper, schedule);
    std::optional<ReuseSearch::Period> period = settle_period(search);
    std::optional<ReuseSearch::Reuse> between = settle_calls(search);
    if (period) add_period(std::move(*period));
    if (between) add_shared_calls(std::move(between->finding));
    if (lanes_.findings.empty()) settle_within_calls(search);
    hold_to_totals(levels_.middle);
    if (independence_.is_one_in_call && !streams_.failed())
      streams_.summary = "weak dependence was not looked for, because lanes share draws";
    judge_long_calls(prober_, striper, search.calls());
    prober_.workspace.free_long_arrays();
    if (!prober_.pool && prober_.known_period == 0 && !batch_.failed() && !lanes_.failed() && !streams_.failed())
      fill_pool(striper.plain(), search.calls());
  }

 private:
  /// Each cause is named once.
  static void add(Status& status, Finding finding) {
    if (std::ranges::count(status.findings, finding.cause, &Finding::cause) == 0)
      status.findings.push_back(std::move(finding));
  }

  template <class T>
  void learn(T Independence::* what, std::type_identity_t<T> value) {
    Independence found = independence_;
    found.*what = value;
    prober_.rely_on(found);
  }

  void add_shared_calls(Finding finding) {
    explain_shared_calls(prober_, levels_, finding);
    add(streams_, std::move(finding));
  }

  const Suspect* confirm_calls(std::vector<Suspect>& suspects, bool strict) {
    const Suspect* confirmed = first_confirmed(prober_, suspects, strict);
    if (confirmed == nullptr) return nullptr;
    add_shared_calls(confirmed->finding());
    if (confirmed->spoils_calls) learn(&Independence::calls, Calls::sharing);
    return confirmed;
  }

  /// Works out which elements of a call stay independent, too.
  bool confirm_lanes(std::vector<Suspect> suspects) {
    const Suspect* confirmed = first_confirmed(prober_, suspects, false);
    if (confirmed == nullptr) return false;
    Finding finding = confirmed->finding();
    const bool is_near = confirmed->pattern && !confirmed->repeats;
    if (const auto reach = is_near ? measure_reach(prober_, levels_, *confirmed->pattern) : std::nullopt;
        reach && 4 * *reach >= confirmed->lag) {
      // A dependence that is no copy fades with distance, and goes on past where it can be seen.
      const std::size_t margin = finding.correlation > 0.99 ? 1 : 4;
      learn(&Independence::stride, std::min<std::size_t>(margin * std::bit_ceil(*reach + 1), 4096));
      finding.accept = fmt::format("--dependent-within {}", prober_.true_distance(independence_.stride - 1));
      if (const Nearness nearness = Nearness::measure(prober_); nearness.is_plain()) finding.matters = nearness.text();
    } else {
      confirmed->repeats ? learn(&Independence::period, confirmed->lag) : learn(&Independence::is_one_in_call, true);
      has_few_draws_ = confirmed->pattern && independence_.span() / independence_.stride < 64;
    }
    add(lanes_, std::move(finding));
    return true;
  }

  /// Dependence that need not be a copy. Each step relies only on the independence that the steps before it have found.
  void test_pairs() {
    const CallMatrix matrix = CallMatrix::draw(prober_, levels_.middle, 255, prober_.calls(1024, 16));
    std::vector<Suspect> between = search_between_calls(prober_, levels_, matrix);
    const Suspect* copies = confirm_calls(between, true);
    const auto pools_short_calls = [&] {
      return independence_.calls != Calls::sharing && (copies == nullptr || !copies->spoils_short_calls);
    };
    // A fixed shape has no short calls, and its positions are judged in the tensor.
    const bool has_lengths = prober_.fixed == 0;
    const bool are_fair = !has_lengths || !pools_short_calls() || test_positions(prober_, levels_, matrix);
    const bool do_lanes_share = are_fair && confirm_lanes(search_within_calls(prober_, levels_));
    if (copies == nullptr) {
      if (independence_.is_one_in_call) std::erase_if(between, std::not_fn(&Suspect::is_of_one_element));
      const Suspect* weaker = confirm_calls(between, false);
      if (weaker != nullptr && weaker->spoils_calls && !are_fair) {
        // A position whose draw hardly changes from call to call only looks unfair.
        batch_ = statuses_[0], lanes_ = statuses_[1];
        learn(&Independence::is_one_in_call, false);
      }
    }
    if (!pools_short_calls()) {
      batch_.unresolved = "calls of different lengths cannot be compared while they share draws";
    } else if (has_lengths && !do_lanes_share && !independence_.is_one_in_call) {
      confirm_lanes(search_short_calls(prober_, levels_, matrix));
    }
  }

  /// Draws that come again make their own luck look like a dependence. So once the index has shown them, whatever pairs
  /// showed is taken back, and they are tested under what is known now.
  void start_again() {
    const bool were_quiet = lanes_.findings.size() + streams_.findings.size() + batch_.findings.size() ==
                            statuses_[0].findings.size() + statuses_[1].findings.size() + statuses_[2].findings.size();
    known_.fair_lane = independence_.fair_lane;
    prober_.rely_on(known_);
    if (were_quiet) return;
    batch_ = statuses_[0], lanes_ = statuses_[1], streams_ = statuses_[2];
    has_few_draws_ = false;
    test_pairs();
  }

  /// Returns a period that is not declared.
  std::optional<ReuseSearch::Period> settle_period(ReuseSearch& search) {
    const auto& declared = prober_.options.contract.period;
    Scorecard& card = prober_.card;
    auto period = search.find_period();
    prober_.known_period = period ? period->elements : declared.value_or(prober_.known_period);
    if (!period) {
      if (declared) card.facts.push_back({"period", "none was measured"}), card.covered.period = 0;
      return std::nullopt;
    }
    card.covered.period = period->elements - 1;
    const Widening widening = prober_.kernel.widening();
    known_.period = static_cast<std::uint64_t>(Wide{period->elements} * widening.own / widening.whole);
    known_.calls = period->spans_calls && !prober_.signature.randomness.has_seed() ? Calls::cycle : Calls::independent;
    start_again();
    if (!declared || period->elements < *declared) return period;
    card.facts.push_back({"period", fmt::format("the draws repeat every {} elements", count_text(period->elements)),
                          std::to_string(period->elements)});
    return std::nullopt;
  }

  void add_period(ReuseSearch::Period period) {
    add(period.spans_calls ? streams_ : lanes_, std::move(period.finding));
    if (period.elements < prober_.card.covered.longest_call && !lanes_.failed()) lanes_.follow(CheckId::streams);
  }

  std::optional<ReuseSearch::Reuse> settle_calls(ReuseSearch& search) {
    // Calls that have few draws of their own are alike by chance.
    if (has_few_draws_) return std::nullopt;
    // A weaker finding may be the luck of a few streams that come again.
    const auto is_weak = [](const Finding& finding) { return std::abs(finding.correlation.value_or(1)) < 0.9; };
    if (!std::ranges::all_of(streams_.findings, is_weak)) {
      if (prober_.known_period != 0 && independence_.holds_between_calls()) learn(&Independence::calls, Calls::cycle);
      return std::nullopt;
    }
    constexpr std::uint64_t enough_states = std::uint64_t{1} << 32;
    const std::uint64_t period = prober_.known_period;
    auto reuse = search.find_between_calls(period);
    if (!reuse && known_.calls == Calls::independent)
      reuse = search.find_small_state(period == 0 ? enough_states : std::min(period, enough_states));
    if (const double share = search.share_of_overlaps(); !reuse && period == 0 && share > 0x1p-12) {
      prober_.card.facts.push_back(
          {"overlap",
           fmt::format("{:.2g}% of the draws came in another call too, by no rule that fresh calls bear out. The "
                       "streams of a generator with 32 bits of state must meet so",
                       100 * share),
           share});
    }
    if (!reuse || !reuse->is_ordinary) return reuse;
    const bool is_explained = reuse->finding.cause.empty();
    known_.calls = is_explained ? Calls::cycle : Calls::sharing;
    start_again();
    return is_explained ? std::nullopt : reuse;
  }

  void settle_within_calls(ReuseSearch& search) {
    auto reuse = search.find_within_calls(prober_.known_period);
    if (!reuse) return;
    if (reuse->is_ordinary && reuse->distance != 0) learn(&Independence::period, reuse->distance);
    add(lanes_, std::move(reuse->finding));
    hold_to_totals(*reuse->input);
  }

  /// Whatever was found, the draws that are counted must vary from call to call as independent ones do.
  void hold_to_totals(const Probe& input) {
    if (!lanes_.failed() || independence_.is_one_in_call || prober_.population()) return;
    std::vector<Cell> calls(prober_.calls(1024, 256) / 8, {.probe = input, .wanted = prober_.sampling_length()});
    draw(prober_, calls);
    const double usual = pooled(calls).frequency();
    double spread = 0;
    for (const Cell& call : calls) spread += 2 * stats::surprise(call.ups, call.draws, {usual, usual});
    if (spread > 1.5 * static_cast<double>(calls.size())) learn(&Independence::is_one_in_call, true);
  }

  void fill_pool(const Probe& input, std::span<const StripedCall> calls) {
    Prober::Pool& pool = prober_.pool.emplace(Prober::Pool{input});
    for (const StripedCall& call : calls) {
      for (const StripedCall::Stripe& stripe : call.stripes) {
        if (stripe.kind == StripedCall::Stripe::Kind::plain)
          pool.draws += stripe.cell.draws, pool.ups += stripe.cell.ups;
      }
    }
  }

  Prober& prober_;
  const Levels& levels_;
  const Independence& independence_ = prober_.independence();
  Status& batch_ = prober_.card[CheckId::batch];
  Status& lanes_ = prober_.card[CheckId::lanes];
  Status& streams_ = prober_.card[CheckId::streams];
  /// What was declared or the index has shown, and the three checks as they were before any test here.
  Independence known_;
  std::array<Status, 3> statuses_;
  /// A call has so few that its runs of outcomes come again by chance.
  bool has_few_draws_ = known_.period != 0 && known_.period / known_.stride < 64;
};

}  // namespace

void test_sharing(Prober& prober, const Levels& levels, const Schedule& schedule) {
  SharingTest(prober, levels).run(schedule);
}

}  // namespace sraudit
