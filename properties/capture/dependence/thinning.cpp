#include <sraudit/properties/capture/dependence/thinning.hpp>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <sraudit/properties/capture/probability/pools.hpp>

namespace sraudit {
namespace {

/// Rows of blocks that touch may still share a draw. So many may, since it divides the exponent (Janson, 2004).
constexpr double most_sharers = 4;

/// Chooses among elements. A kernel's own hash of an index must not be the same one.
std::uint64_t lot_of(std::size_t element) { return mix(mix(element) ^ 0x6c6f74); }

/// How many indices apart the elements of a call were not seen to depend on each other. `sharing_calls` have the same
/// draws.
std::uint64_t reach_of(std::vector<Bet> lost, std::size_t sharing_calls) {
  std::uint64_t reach = 1;
  std::ranges::stable_sort(lost, {}, &Bet::amount);
  for (const Bet& bet : lost) {
    if (bet.ignores_places()) return ~std::uint64_t{0};
    // Rows that share draws repeat each other's luck, so a weak dependence must show beyond that.
    const double sharers = static_cast<double>(reach) * (bet.log_choices > 0 ? 1 : static_cast<double>(sharing_calls));
    // Only some distances are tried, each at most twice the last.
    if (bet.kind == Bet::Kind::lag &&
        (bet.wager.log_p(0) < -8 * sharers || 6 * std::abs(bet.wager.won) > bet.wager.staked))
      reach = std::max(reach, 2 * bet.amount);
  }
  return reach;
}

}  // namespace

std::optional<Finding> refute_on_independent_rows(const CastCases& cases, const CapturedCalls& calls,
                                                  const Residuals& residuals, std::span<const Bet> lost,
                                                  double tolerance, double log_level) {
  // Calls can share draws in too many ways to tell which do not.
  const bool do_calls_share = std::ranges::count(lost, CheckId::streams, &Bet::check) > 0;
  // Many calls give rows enough with one each.
  const bool has_many_calls = !do_calls_share && calls.calls().size() >= 32;
  const std::uint64_t reach = has_many_calls
                                  ? ~std::uint64_t{0}
                                  : reach_of({lost.begin(), lost.end()}, do_calls_share ? calls.calls().size() : 1);
  // Each pool has its own choice of rows: by quarter, by sixteenth, and by sixteenth, sign and region.
  constexpr std::size_t pools = 4 + 16 + 64;
  boost::unordered_flat_map<std::pair<std::size_t, std::uint64_t>, std::size_t> chosen;
  Locator locate(cases.cast);
  const auto choose = [&](const CapturedCalls::Span& call) {
    const std::uint64_t call_block = do_calls_share ? 0 : call.first;
    for (std::size_t i = call.first; i < call.end(); ++i) {
      const CapturedCalls::Element& element = calls.elements()[i];
      const std::size_t stretch = residuals.variance[i] == 0 ? 0 : locate(element.x).stretch;
      if (residuals.variance[i] == 0 || cases.ledger[stretch].stray) continue;
      const std::uint64_t block = mix(call_block) + element.index / reach;
      const std::size_t sixteenth = std::min<std::size_t>(static_cast<std::size_t>(16 * residuals.chance[i]), 15);
      const std::size_t side = (residuals.is_small[i] ? 2 : 0) + (cases.cast[stretch].negative ? 1 : 0);
      for (const std::size_t pool : {sixteenth / 4, 4 + sixteenth, 20 + 16 * side + sixteenth}) {
        std::size_t& kept = chosen.try_emplace({pool, block}, i).first->second;
        if (lot_of(i) < lot_of(kept)) kept = i;
      }
    }
  };
  std::ranges::for_each(calls.calls(), choose);
  std::ranges::for_each(calls.shuffled_calls(), choose);

  std::array<Draws, pools> draws;
  std::array<std::size_t, pools> first{};
  for (const auto& [place, i] : chosen) {
    Draws& own = draws.at(place.first);
    first.at(place.first) = own.rows++ == 0 ? i : std::min(i, first.at(place.first));
    own.ups += calls.elements()[i].outcome == Outcome::up ? 1 : 0;
    own.due += residuals.chance[i];
  }
  const auto* worst = std::ranges::max_element(draws, {}, [&](const Draws& own) { return own.surprise(tolerance); });
  if (-worst->surprise(tolerance) / most_sharers > log_level - std::log(2.0 * pools)) return std::nullopt;
  const CapturedCalls::Element& shown = calls.elements()[first.at(worst - draws.begin())];
  return wrong_pool(cases, locate(shown.x), shown.line, ", even in rows that share no draws", *worst);
}

}  // namespace sraudit
