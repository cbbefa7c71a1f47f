#include <sraudit/properties/capture/dependence/dependence.hpp>

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <numbers>
#include <sraudit/properties/capture/dependence/findings.hpp>
#include <sraudit/properties/capture/dependence/thinning.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <utility>

namespace sraudit {
namespace {

constexpr std::size_t most_elements = std::size_t{5} << 18;
/// A window ends with the call in which it reaches this many rows, or at twice as many.
constexpr std::size_t window_rows = std::size_t{1} << 17;
constexpr std::size_t most_rarities = std::size_t{1} << 17;
/// A bet with less variance than that of 256 pairs at mid-gap could hardly refute anything.
constexpr double telling_variance = 16;

/// Takes the kernel's own bias out of the residuals: that of each input where it has rows enough, and otherwise that
/// of inputs like it.
void centre(Residuals& residuals, const CapturedCalls& calls, const Cast& cast) {
  constexpr double enough = 32;
  constexpr std::size_t most_classes = 200'000;
  /// The residuals as a line in the probability, since those of rows that all go one way lie on one.
  struct Fit {
    double count = 0;
    double chances = 0;
    double squares = 0;
    double residuals = 0;
    double products = 0;

    void add(double chance, double residual) {
      ++count, chances += chance, squares += chance * chance, residuals += residual, products += chance * residual;
    }
    double at(double chance) const {
      const double spread = squares - chances * chances / count;
      const double slope = spread < 0x1p-30 * count ? 0 : (products - chances * residuals / count) / spread;
      return residuals / count + std::clamp(slope, -1.0, 1.0) * (chance - chances / count);
    }
  };
  Locator locate(cast);
  std::vector<bool> is_centred(residuals.residual.size());
  for (int coarseness = 0; coarseness < 3; ++coarseness) {
    boost::unordered_flat_map<std::uint64_t, Fit> means;
    const auto each_open = [&](auto visit) {
      for (std::size_t i = 0; i < is_centred.size(); ++i) {
        if (is_centred[i] || residuals.variance[i] == 0) continue;
        const Probe& probe = locate(calls.elements()[i].x);
        const Stretch& in = cast.of(probe);
        const std::uint64_t where =
            coarseness == 1 ? probe.stretch : 2 * static_cast<std::size_t>(in.region) + (in.negative ? 1 : 0);
        visit(i, coarseness == 0 ? probe.x : 64 * where + static_cast<std::uint64_t>(32 * residuals.chance[i]));
      }
    };
    each_open([&](std::size_t i, std::uint64_t key) {
      const auto mean = means.size() < most_classes ? means.try_emplace(key).first : means.find(key);
      if (mean != means.end()) mean->second.add(residuals.chance[i], residuals.residual[i]);
    });
    each_open([&](std::size_t i, std::uint64_t key) {
      const auto mean = means.find(key);
      if (mean == means.end() || (mean->second.count < enough && coarseness < 2)) return;
      const auto bias = static_cast<float>(mean->second.at(residuals.chance[i]));
      const float chance = residuals.chance[i] + bias;
      residuals.residual[i] -= bias;
      residuals.variance[i] = std::max(residuals.variance[i], chance * (1 - chance));
      is_centred[i] = true;
    });
  }
}

}  // namespace

CaptureDependence::CaptureDependence(Signature signature, RowColumns columns, std::size_t room)
    : signature_(std::move(signature)),
      columns_(columns),
      room_(room),
      calls_(signature_.randomness, columns, room),
      runs_(std::make_unique<CapturedRuns>(signature_.randomness)),
      takes_windows_(columns.index && !signature_.randomness.has_words()) {}

CaptureDependence::CaptureDependence(const Signature& signature, RowColumns columns)
    : CaptureDependence(signature, columns, signature.randomness.has_words() ? most_elements / 2 : most_elements) {}

CaptureDependence CaptureDependence::of_file_order(Signature signature, RowColumns columns) {
  signature.randomness = Randomness::parse("hidden");
  const std::size_t room =
      std::clamp<std::size_t>(2 * std::ranges::max(columns.strides), 2 * window_rows, most_elements);
  CaptureDependence order(std::move(signature), {.index = true, .strides = columns.strides}, room);
  order.is_file_order_ = true;
  return order;
}

void CaptureDependence::add(const Row& row, const RowDraw& draw, bool is_fresh, CastCases& cases) {
  has_blurs_ = has_blurs_ || draw.is_blurred;
  doubt_ = std::max(doubt_, draw.doubt);
  // The windows have all later rows of a file, which need no sample then.
  if (++rows_ <= room_ || !is_file_order_) calls_.add(row, draw.outcome);
  if (takes_windows_) add_to_window(row, draw.outcome, cases);
  if (is_fresh) add_if_rare(row, draw.outcome, draw.chance);
}

void CaptureDependence::add_to_window(const Row& row, Outcome outcome, CastCases& cases) {
  const Row last = std::exchange(last_row_, row);
  const bool is_same_call = std::tie(row.call, row.seed, row.offset) == std::tie(last.call, last.seed, last.offset);
  // In another order, which rows share a window could depend on their results.
  is_in_order_ = is_in_order_ && (rows_ == 1 || (is_same_call ? row.index > last.index : row.call > last.call) ||
                                  (row.index == 0 && last.index >= 63));
  if (rows_ <= room_) return;
  if (!is_in_order_) return add_to_heaps(row, outcome);
  if (window_ && window_->rows() >= (is_same_call ? 2 : 1) * window_rows) test_window(cases);
  if (!window_) window_.emplace(signature_.randomness, columns_, 2 * window_rows);
  window_->add(row, outcome);
}

void CaptureDependence::add_to_heaps(const Row& row, Outcome outcome) {
  if (!heaps_) heaps_ = std::make_unique<RowHeaps>();
  if (rows_ != room_ + 1) return heaps_->add(calls_.element_of(row, outcome));
  are_all_in_heaps_ = true;
  for (const CapturedCalls::Element& element : calls_.elements()) heaps_->add(element);
}

void CaptureDependence::test_heaps(CastCases& cases) {
  for (std::size_t heap = 0; heap < RowHeaps::count; ++heap) {
    if (!window_)
      window_.emplace(signature_.randomness, columns_,
                      std::clamp<std::size_t>(rows_ / RowHeaps::count * 4, 4 * window_rows, room_));
    heaps_->move_heap(heap, *window_);
    if (window_->rows() >= window_rows || heap + 1 == RowHeaps::count) test_window(cases);
  }
}

void CaptureDependence::test_window(CastCases& cases) {
  if (windows_++ == 0) windows_level_ = cases.card.alarms.spend();
  const double level = windows_level_ - std::log(static_cast<double>(windows_ * (windows_ + 1)));
  if (of_windows_.allows_pooling) {
    window_->assemble();
    const auto is_draw = [](int, Region, double) { return true; };
    const double tolerance = tolerance_of(cases, 0);
    Residuals residuals = residuals_of(*window_, cases, is_draw, tolerance);
    runs_->add(*window_);
    settle_bets(*window_, residuals, cases, tolerance, level, of_windows_);
    tell_conflicts(*window_, cases, of_windows_);
  }
  window_.reset();
}

void CaptureDependence::add_if_rare(const Row& row, Outcome outcome, double chance) {
  const double small = std::min(chance, 1 - chance);
  if (small >= 0x1p-8 || small < 0x1p-24 || outcome == Outcome::stray) return;
  if (!columns_.index || !(columns_.call || signature_.randomness.has_seed()) || signature_.randomness.has_words())
    return;
  const std::size_t kind = 2 * (-9 - std::ilogb(small)) + (chance > 0.5 ? 1 : 0);
  RareKind& own = rare_kinds_.at(kind);
  ++own.rows;
  own.likeliest = std::max(own.likeliest, small);
  if ((outcome == Outcome::up) == (chance < 0.5) && rarities_.size() <= most_rarities)
    rarities_.push_back({kind, mix(mix(row.seed) + row.offset) + row.call, row.index, row.x, row.line});
}

std::optional<Finding> CaptureDependence::judge_rarities(CastCases& cases, double tolerance) {
  constexpr std::array<std::uint64_t, 6> lags{1, 2, 3, 4, 8, 16};
  const double level = cases.card.alarms.spend() - std::log(lags.size() * rare_kinds_.size());
  if (rarities_.size() > most_rarities) return std::nullopt;
  std::ranges::sort(rarities_);
  for (std::size_t kind = 0; kind < rare_kinds_.size(); ++kind) {
    const auto own = std::ranges::equal_range(rarities_, kind, {}, &Rarity::kind);
    const auto events = static_cast<double>(own.size());
    if (own.empty()) continue;
    // Each stakes 1 on the element after it. A kernel that has such outcomes too often is not to be blamed here.
    const double chance = std::max(rare_kinds_.at(kind).likeliest + tolerance,
                                   2 * events / static_cast<double>(rare_kinds_.at(kind).rows));
    for (const std::uint64_t lag : lags) {
      std::vector<Rarity> followed;
      std::ranges::copy_if(own, std::back_inserter(followed), [&](const Rarity& one) {
        return std::ranges::binary_search(own, std::pair(one.call, one.index + lag), {},
                                          [](const Rarity& other) { return std::pair(other.call, other.index); });
      });
      const double excess = static_cast<double>(followed.size()) - events * chance;
      if (excess <= 0 || stats::Wager{excess, events * chance}.log_p(0) > level) continue;
      const Probe probe = cases.cast.probe_of(followed.front().x);
      Finding finding{
          .cause = Cause("shared-draws"),
          .message = fmt::format("elements {} apart in a call depend on each other near an end of the gap", lag),
          .witness = witness_of(cases, probe),
          .expected = fmt::format("{} and inputs like it go {} in {} rows, and the element {} further on "
                                  "should then do so too about {:.2g} times",
                                  name_input(cases, probe), kind % 2 == 0 ? "up" : "down", count_text(own.size()), lag,
                                  events * rare_kinds_.at(kind).likeliest),
          .observed = fmt::format("it does {} times", followed.size())};
      finding.witness->index = followed.front().index;
      if (followed.front().line != 0) finding.witness->line = followed.front().line;
      return finding;
    }
  }
  return std::nullopt;
}

double CaptureDependence::tolerance_of(const CastCases& cases, double slack) const {
  // The residuals are floats.
  return to_double(cases.reference.tolerance.slack()) + slack + doubt_ + 0x1p-22;
}

Residuals CaptureDependence::residuals_of(const CapturedCalls& calls, const CastCases& cases, const IsDraw& is_draw,
                                          double tolerance) const {
  const std::size_t size = calls.elements().size();
  Residuals residuals{std::vector<float>(size), std::vector<float>(size), std::vector<float>(size),
                      std::vector<bool>(size), std::vector<std::int16_t>(size)};
  Locator locate(cases.cast);
  const auto enter = [&](const CapturedCalls::Span& call) {
    for (std::size_t i = call.first; i < call.end(); ++i) {
      const CapturedCalls::Element& element = calls.elements()[i];
      if (element.outcome == Outcome::stray) continue;
      const Probe& probe = locate(element.x);
      const Stretch& in = cases.cast.of(probe);
      const double chance = chance_of(cases.reference, in, probe.at);
      if (!is_draw(static_cast<int>(element.index & (signature_.shape.lanes - 1)), in.region, chance)) continue;
      residuals.residual[i] = static_cast<float>((element.outcome == Outcome::up ? 1 : 0) - chance);
      residuals.variance[i] = static_cast<float>(chance * (1 - chance) + tolerance);
      residuals.chance[i] = static_cast<float>(chance);
      residuals.is_small[i] = in.region != Region::normal;
      residuals.binade[i] = static_cast<std::int16_t>(in.exponent);
    }
  };
  std::ranges::for_each(calls.calls(), enter);
  std::ranges::for_each(calls.shuffled_calls(), enter);
  return residuals;
}

void CaptureDependence::settle_bets(const CapturedCalls& calls, Residuals& residuals, const CastCases& cases,
                                    double tolerance, double log_level, Verdicts& verdicts) const {
  const auto place = [&] {
    return is_file_order_ ? place_bets_on_lags(calls, residuals, columns_)
                          : place_bets(calls, residuals, signature_, columns_);
  };
  const std::vector<Bet> bets = place();
  // Half of the level is for the probabilities, should the rows turn out to depend on each other.
  log_level -= std::numbers::ln2;
  // Those of a few calls pay for their own choice, and count as one.
  const auto plain = std::ranges::count(bets, 0, &Bet::log_choices);
  const double level = log_level - std::log(static_cast<double>(plain + 1));
  const auto log_p_of = [&](const Bet& bet) { return bet.wager.log_p(tolerance) + bet.log_choices; };
  for (const Bet& bet : bets) {
    // Without indices, too many kinds of dependence go unseen for a pass.
    if (bet.wager.variance >= telling_variance && !bet.ignores_places()) verdicts.touch(bet.check());
  }
  if (std::ranges::none_of(bets, [&](const Bet& bet) { return log_p_of(bet) <= level; })) return;

  // A right kernel loses no bet. But neither may a biased one be blamed here, so a bet must be lost without the bias
  // too.
  centre(residuals, calls, cases.cast);
  const std::vector<Bet> centred = place();
  std::optional<std::size_t> worst;
  std::vector<Bet> lost;
  for (std::size_t i = 0; i < bets.size(); ++i) {
    if (std::max(log_p_of(bets[i]), log_p_of(centred[i])) > level || bets[i].wager.won * centred[i].wager.won < 0)
      continue;
    // Most other dependence shows within a binade too, and those bets come first.
    if (bets[i].kind == Bet::Kind::binade && worst && centred[*worst].kind != Bet::Kind::binade) continue;
    lost.push_back(centred[i]);
    verdicts.touch(bets[i].check()).unresolved = "it cannot be judged beside the dependence that was found";
    if (!worst || log_p_of(centred[i]) < log_p_of(centred[*worst])) worst = i;
  }
  if (!worst) return;
  const Bet& shown = centred[*worst];
  verdicts.touch(shown.check())
      .findings.push_back(CallFindings(cases, columns_, is_file_order_).lost(shown, calls, log_p_of(bets[*worst])));
  verdicts.allows_pooling = false;
  if (shown.partner && shown.check() == CheckId::lanes) verdicts.log_p_of_pairs = log_p_of(shown);
  // Places that round otherwise than the rest explain a wrong probability themselves.
  if (!shown.partner || signature_.randomness.has_words()) return;
  if (auto finding = refute_on_independent_rows(cases, calls, residuals, lost, tolerance, log_level))
    verdicts.touch(CheckId::probability).findings.push_back(std::move(*finding));
}

void CaptureDependence::tell_conflicts(const CapturedCalls& calls, const CastCases& cases, Verdicts& verdicts) const {
  const auto tell = [&](CheckId id, const std::optional<CapturedCalls::Conflict>& conflict, Cause cause,
                        const char* message) {
    Status& status = verdicts.touch(id);
    if (!conflict || status.failed()) return;
    if (has_blurs_) {
      status.unresolved = fmt::format("{}, or the inputs of lines {} and {} only print alike: write codes", message,
                                      std::uint64_t{conflict->one.line}, std::uint64_t{conflict->other.line});
    } else {
      status.findings.push_back(CallFindings(cases, columns_).conflict(*conflict, cause, message));
    }
  };
  if (calls.has_repeats)
    tell(CheckId::streams, calls.unrepeated, "unrepeatable", "one seed does not repeat its results");
  if (calls.has_splits)
    tell(CheckId::batch, calls.split, "depends-on-length", "splitting a call at an offset changes its results");
}

void CaptureDependence::judge_copies(CastCases& cases, const Residuals& residuals, double tolerance,
                                     Verdicts& verdicts) const {
  const double level = cases.card.alarms.spend() - std::numbers::ln2;
  for (const CapturedCopy& copy : runs_->copies()) {
    // The streams of a generator with a short period meet anywhere.
    const bool is_declared =
        cases.options.contract.period && !copy.is_within_call && copy.earlier.index != copy.later.index;
    if (copy.log_p > level || is_declared) continue;
    const Bet bet{copy.is_within_call ? Bet::Kind::lag : Bet::Kind::next_call,
                  copy.later.index - copy.earlier.index,
                  0,
                  {1, 1, 1}};
    verdicts.touch(bet.check()).findings.push_back(CallFindings(cases, columns_, is_file_order_).copied(copy));
    verdicts.allows_pooling = false;
    if (copy.is_within_call) verdicts.log_p_of_pairs = copy.log_p;
    if (auto finding = refute_on_independent_rows(cases, calls_, residuals, {&bet, 1}, tolerance, level))
      verdicts.touch(CheckId::probability).findings.push_back(std::move(*finding));
    return;
  }
}

CaptureDependence::Verdicts CaptureDependence::judge(CastCases& cases, const IsDraw& is_draw, double slack,
                                                     bool is_sorted) {
  calls_.assemble();
  const double tolerance = tolerance_of(cases, slack);
  Residuals residuals = residuals_of(calls_, cases, is_draw, tolerance);
  Verdicts verdicts;
  settle_bets(calls_, residuals, cases, tolerance, cases.card.alarms.spend(), verdicts);
  tell_conflicts(calls_, cases, verdicts);

  // If the results chose the order, they also chose which rows came before it broke, and so share a window.
  if (heaps_ && !are_all_in_heaps_ && is_sorted)
    takes_windows_ = false, runs_ = std::make_unique<CapturedRuns>(signature_.randomness);
  if (!signature_.randomness.has_words()) runs_->add(calls_);
  if (takes_windows_ && window_) test_window(cases);
  if (takes_windows_ && heaps_ && verdicts.allows_pooling) test_heaps(cases);
  if (takes_windows_ && verdicts.allows_pooling) {
    for (const auto& [id, late] : of_windows_.statuses) {
      Status& status = verdicts.touch(id);
      if (!status.failed() && (late.failed() || !late.unresolved.empty())) status = late;
    }
    verdicts.allows_pooling = of_windows_.allows_pooling;
    verdicts.log_p_of_pairs = of_windows_.log_p_of_pairs;
  }
  if (verdicts.allows_pooling) judge_copies(cases, residuals, tolerance, verdicts);
  if (auto finding = verdicts.allows_pooling ? judge_rarities(cases, tolerance) : std::nullopt) {
    verdicts.touch(CheckId::lanes).findings.push_back(std::move(*finding));
    verdicts.allows_pooling = false;
  }
  tell_what_was_left_out(verdicts);
  return verdicts;
}

void CaptureDependence::tell_what_was_left_out(Verdicts& verdicts) const {
  if (calls_.unplaced() > 0 && !calls_.unrepeated) {
    const std::string why = fmt::format(
        "{} rows are in calls that have an index twice, and were not tested for dependence: give each call a number "
        "of its own in the column call, and each row its place in it",
        count_text(calls_.unplaced()));
    // Without that column, the capture does not claim to tell its calls apart.
    if (columns_.call) {
      verdicts.statuses[CheckId::lanes].unresolved = why;
    } else {
      verdicts.notes.push_back(why);
    }
  }
  if (!calls_.is_partial() || takes_windows_ || verdicts.statuses.empty()) return;
  const std::size_t size = calls_.elements().size();
  for (auto& [id, status] : verdicts.statuses) {
    status.summary = fmt::format("in {} of the {} rows", count_text(size), count_text(calls_.rows()));
    if (calls_.lacks_sample() && status.unresolved.empty())
      status.unresolved = "only the first rows could be tested: give each call its own number, and each row its index";
  }
  verdicts.notes.push_back(fmt::format(
      "dependence was looked for in the {} rows of the lowest calls and indices, and in a sample of {} "
      "from the other {}{}",
      count_text(size - calls_.sampled()), count_text(calls_.sampled()),
      count_text(calls_.rows() - size + calls_.sampled()),
      columns_.index && !signature_.randomness.has_words() ? ": sort the rows by call and index to have all tested"
                                                           : ""));
}

}  // namespace sraudit
