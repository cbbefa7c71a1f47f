#include <sraudit/properties/capture_dependence.hpp>

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <numbers>
#include <sraudit/properties/capture_bets.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {
namespace {

using Element = CapturedCalls::Element;
using Kind = Bet::Kind;

constexpr std::size_t most_rarities = std::size_t{1} << 17;
/// A bet with less variance than that of 256 pairs at mid-gap could hardly refute anything.
constexpr double telling_variance = 16;

/// Takes the kernel's own bias out of the residuals: that of each input where it has rows enough, and otherwise that
/// of inputs like it.
void centre(Residuals& residuals, const CapturedCalls& calls, const Cast& cast) {
  constexpr std::uint32_t enough = 32;
  constexpr std::size_t most_classes = 200'000;
  struct Mean {
    double sum = 0;
    std::uint32_t count = 0;
  };
  Locator locate(cast);
  std::vector<bool> is_centred(residuals.residual.size());
  for (int coarseness = 0; coarseness < 3; ++coarseness) {
    boost::unordered_flat_map<std::uint64_t, Mean> means;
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
      if (mean != means.end()) mean->second.sum += residuals.residual[i], ++mean->second.count;
    });
    each_open([&](std::size_t i, std::uint64_t key) {
      const auto mean = means.find(key);
      if (mean == means.end() || (mean->second.count < enough && coarseness < 2)) return;
      const auto bias = static_cast<float>(mean->second.sum / mean->second.count);
      const float chance = residuals.chance[i] + bias;
      residuals.residual[i] -= bias;
      residuals.variance[i] = std::max(residuals.variance[i], chance * (1 - chance));
      is_centred[i] = true;
    });
  }
}

/// Names rows in findings.
class Namer {
 public:
  Namer(const Session& session, RowColumns columns) : session_(session), columns_(columns) {}

  std::string place(const Element& one) const {
    const Randomness& randomness = session_.signature.randomness;
    std::string text = fmt::format("index {}", one.index);
    if (columns_.call) text += fmt::format(" of call {}", one.call);
    if (randomness.has_seed()) text += fmt::format(" with the seed {:#x}", one.seed);
    if (randomness.has_offset) text += fmt::format(" at the offset {:#x}", one.offset);
    return one.line == 0 ? text : fmt::format("line {} ({})", std::uint64_t{one.line}, text);
  }

  Witness witness(const Element& one) const {
    Witness witness = witness_of(session_, session_.cast.probe_of(one.x), {0, one.seed, one.index, 1, one.line});
    witness.word.reset();
    witness.index = one.index;
    if (session_.signature.randomness.has_offset) witness.offset = fmt::format("{:#x}", one.offset);
    return witness;
  }

  Finding conflict(const CapturedCalls::Conflict& rows, std::string message) const {
    const Probe probe = session_.cast.probe_of(rows.one.x);
    const auto result = [&](const Element& one) {
      return name_result(session_, one.outcome == Outcome::up ? probe.up : probe.down);
    };
    return {.message = std::move(message),
            .witness = witness(rows.other),
            .expected = fmt::format("{} should give {} again, as on {}", name_input(session_, probe), result(rows.one),
                                    place(rows.one)),
            .observed = fmt::format("on {} it gives {}", place(rows.other), result(rows.other))};
  }

  Finding lost(const Bet& bet, const CapturedCalls& calls, double log_p) const {
    const Element& shown = calls.elements()[bet.element];
    Finding finding{.message = cause_of(bet), .witness = witness(shown)};
    const std::string odds =
        fmt::format("a right kernel does so with a chance below 10^{:.0f}", std::ceil(log_p / std::numbers::ln10));
    if (bet.partner) {
      finding.expected = fmt::format("{} and {}, and the pairs like them, should be independent",
                                     place(calls.elements()[*bet.partner]), place(shown));
      finding.observed =
          fmt::format("they go {} about {:.0f} times more than by chance; {}",
                      bet.wager.won > 0 ? "the same way" : "opposite ways", 2 * std::abs(bet.wager.won), odds);
    } else {
      finding.expected = fmt::format("{} and the places like it should go up as often as others", place(shown));
      finding.observed = fmt::format("their {:.0f} rows are off by {} on average; {}", bet.wager.staked,
                                     estimate_text(std::abs(bet.wager.won) / bet.wager.staked), odds);
    }
    return finding;
  }

 private:
  static std::string cause_of(const Bet& bet) {
    switch (bet.kind) {
      case Kind::lag:
        return fmt::format("elements {} apart in a call depend on each other", count_text(bet.amount));
      case Kind::slots:
        return fmt::format("the slots {} and {} of a word depend on each other", bet.amount, bet.other);
      case Kind::residue:
        return fmt::format("indices that are {} modulo {} do not round as others do", bet.other, bet.amount);
      case Kind::magnitude:
        return fmt::format("the indices {} to {} do not round as others do",
                           (low_mask(static_cast<int>(bet.amount)) >> 1) + (bet.amount > 0 ? 1 : 0),
                           low_mask(static_cast<int>(bet.amount)));
      case Kind::tail:
        return fmt::format("the elements after a call's last whole vector of {} do not round as others do", bet.amount);
      case Kind::last:
        return "the last element of a call does not round as others do";
      case Kind::next_call:
        return bet.amount == 1 ? "a call reuses draws of the call before it"
                               : fmt::format("a call reuses draws of the call {} before it", bet.amount);
      case Kind::next_seed:
        return "calls with near seeds share draws";
      case Kind::seed_bit:
        return fmt::format("calls whose seeds differ in bit {} share draws", bet.amount);
      case Kind::offset_step:
        return fmt::format("calls whose offsets are about 2^{} apart share draws", bet.amount);
      case Kind::copy:
        return "a call reuses a run of another call's draws";
    }
    return {};
  }

  const Session& session_;
  RowColumns columns_;
};

}  // namespace

CaptureDependence::CaptureDependence(Signature signature, RowColumns columns)
    : signature_(std::move(signature)), columns_(columns), calls_(signature_.randomness, columns) {}

void CaptureDependence::add(const Row& row, Outcome outcome, double chance, bool is_fresh) {
  calls_.add(row, outcome);
  const double small = std::min(chance, 1 - chance);
  if (small >= 0x1p-8 || small < 0x1p-24 || outcome == Outcome::stray || !is_fresh) return;
  if (!columns_.index || !(columns_.call || signature_.randomness.has_seed()) || signature_.randomness.has_words())
    return;
  const std::size_t kind = 2 * (-9 - std::ilogb(small)) + (chance > 0.5 ? 1 : 0);
  RareKind& own = rare_kinds_.at(kind);
  ++own.rows;
  own.likeliest = std::max(own.likeliest, small);
  if ((outcome == Outcome::up) == (chance < 0.5) && rarities_.size() <= most_rarities)
    rarities_.push_back({kind, mix(mix(row.seed) + row.offset) + row.call, row.index, row.x, row.line});
}

std::optional<Finding> CaptureDependence::judge_rarities(Session& session, double tolerance) {
  constexpr std::array<std::uint64_t, 6> lags{1, 2, 3, 4, 8, 16};
  const double level = session.alarms.spend() - std::log(lags.size() * rare_kinds_.size());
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
      const Probe probe = session.cast.probe_of(followed.front().x);
      Finding finding{
          .message = fmt::format("elements {} apart in a call depend on each other near an end of the gap", lag),
          .witness = witness_of(session, probe),
          .expected = fmt::format("{} and inputs like it go {} in {} rows, and the element {} further on "
                                  "should then do so too about {:.2g} times",
                                  name_input(session, probe), kind % 2 == 0 ? "up" : "down", count_text(own.size()),
                                  lag, events * rare_kinds_.at(kind).likeliest),
          .observed = fmt::format("it does {} times", followed.size())};
      finding.witness->index = followed.front().index;
      if (followed.front().line != 0) finding.witness->line = followed.front().line;
      return finding;
    }
  }
  return std::nullopt;
}

CaptureDependence::Verdicts CaptureDependence::judge(Session& session,
                                                     const std::function<bool(int, Region, double)>& is_draw,
                                                     double slack) {
  calls_.assemble();
  // The residuals are floats.
  const double tolerance = to_double(session.reference.tolerance.slack()) + slack + 0x1p-22;
  const std::size_t size = calls_.elements().size();
  Residuals residuals{std::vector<float>(size), std::vector<float>(size), std::vector<float>(size),
                      std::vector<bool>(size)};
  Locator locate(session.cast);
  for (const CapturedCalls::Span& call : calls_.calls()) {
    for (std::size_t i = call.first; i < call.end(); ++i) {
      const Element& element = calls_.elements()[i];
      if (element.outcome == Outcome::stray) continue;
      const Probe& probe = locate(element.x);
      const Stretch& in = session.cast.of(probe);
      const double chance = chance_of(session.reference, in, probe.at);
      if (!is_draw(static_cast<int>(element.index & (signature_.shape.lanes - 1)), in.region, chance)) continue;
      residuals.residual[i] = static_cast<float>((element.outcome == Outcome::up ? 1 : 0) - chance);
      residuals.variance[i] = static_cast<float>(chance * (1 - chance) + tolerance);
      residuals.chance[i] = static_cast<float>(chance);
      residuals.is_small[i] = in.region != Region::normal;
    }
  }

  const std::vector<CopiedRun> runs =
      signature_.randomness.has_words() ? std::vector<CopiedRun>() : find_copied_runs(calls_, residuals);
  const std::vector<Bet> bets = place_bets(calls_, residuals, signature_, columns_, runs);
  const double level = session.alarms.spend() - std::log(static_cast<double>(bets.size() + 2));
  const auto log_p_of = [&](const Bet& bet) { return bet.wager.log_p(tolerance) + bet.log_choices; };

  Verdicts verdicts;
  const auto touch = [&](CheckId id) -> Status& { return verdicts.statuses[id]; };
  for (const Bet& bet : bets) {
    if (bet.wager.variance >= telling_variance) touch(bet.check());
  }
  const Namer name(session, columns_);
  // A right kernel loses no bet. But neither may a biased one be blamed here, so a bet must be lost without the bias
  // too.
  if (std::ranges::any_of(bets, [&](const Bet& bet) { return log_p_of(bet) <= level; })) {
    centre(residuals, calls_, session.cast);
    const std::vector<Bet> centred = place_bets(calls_, residuals, signature_, columns_, runs);
    std::optional<std::size_t> worst;
    for (std::size_t i = 0; i < bets.size(); ++i) {
      if (std::max(log_p_of(bets[i]), log_p_of(centred[i])) > level || bets[i].wager.won * centred[i].wager.won < 0)
        continue;
      touch(bets[i].check()).unresolved = "it cannot be judged beside the dependence that was found";
      if (!worst || log_p_of(centred[i]) < log_p_of(centred[*worst])) worst = i;
    }
    if (worst) {
      touch(bets[*worst].check()).findings.push_back(name.lost(centred[*worst], calls_, log_p_of(bets[*worst])));
      verdicts.allows_pooling = false;
    }
  }
  if (auto finding = verdicts.allows_pooling ? judge_rarities(session, tolerance) : std::nullopt) {
    touch(CheckId::lanes).findings.push_back(std::move(*finding));
    verdicts.allows_pooling = false;
  }

  if (calls_.has_repeats) touch(CheckId::streams);
  if (calls_.has_splits) touch(CheckId::batch);
  if (calls_.unrepeated)
    touch(CheckId::streams)
        .findings.push_back(name.conflict(*calls_.unrepeated, "one seed does not repeat its results"));
  if (calls_.split) {
    touch(CheckId::batch)
        .findings.push_back(name.conflict(*calls_.split, "splitting a call at an offset changes its results"));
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
  if (!calls_.is_partial() || verdicts.statuses.empty()) return;
  const std::size_t size = calls_.elements().size();
  for (auto& [id, status] : verdicts.statuses) {
    status.summary = fmt::format("in {} of the {} rows", count_text(size), count_text(calls_.rows()));
    if (calls_.lacks_sample() && status.unresolved.empty())
      status.unresolved = "only the first rows could be tested: give each call its own number, and each row its index";
  }
  verdicts.notes.push_back(
      fmt::format("dependence was looked for in the {} rows of the lowest calls and indices, and in a sample of {} "
                  "from the other {}",
                  count_text(size - calls_.sampled()), count_text(calls_.sampled()),
                  count_text(calls_.rows() - size + calls_.sampled())));
}

}  // namespace sraudit
