#include <sraudit/properties/capture/dependence/findings.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/reuse/schedule.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

using Element = CapturedCalls::Element;
using Kind = Bet::Kind;

std::string message_of(const Bet& bet) {
  switch (bet.kind) {
    case Kind::lag:
      return fmt::format("elements {} apart in a call depend on each other", count_text(bet.amount));
    case Kind::any_pair:
      return "the elements of a call depend on each other";
    case Kind::binade:
      return "the elements of a call that lie in one binade depend on each other";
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
  }
  return {};
}

Cause cause_of(const Bet& bet) {
  if (bet.kind == Kind::slots) return "shared-bits";
  if (bet.kind == Kind::lag || bet.ignores_places()) return "shared-draws";
  if (bet.kind == Kind::next_call) return "calls-share-draws";
  return bet.partner ? Cause("seeds-share-draws") : Cause("unfair-position");
}

}  // namespace

std::string CallFindings::message_in_file(const Bet& bet) const {
  const std::string pairs = columns_.strides[0] == 0           ? "rows {0} apart in the capture"
                            : bet.amount < columns_.strides[0] ? "elements {0} apart along the last axis"
                                                               : "elements {0} apart in the flattened array";
  const auto* axis = std::ranges::find(columns_.strides, bet.amount);
  if (axis != columns_.strides.end())
    return fmt::format("neighbors along axis {} depend on each other", columns_.strides.begin() - axis - 2);
  return fmt::format(fmt::runtime(pairs), count_text(bet.amount)) + " depend on each other";
}

std::string CallFindings::place(const Element& one) const {
  if (is_file_order_)
    return one.line == 0 ? fmt::format("row {}", one.index) : fmt::format("line {}", std::uint64_t{one.line});
  const Randomness& randomness = cases_.signature.randomness;
  std::string text = columns_.index ? fmt::format("index {}", one.index) : "an element";
  if (columns_.call) text += fmt::format(" of call {}", one.call);
  if (randomness.has_seed()) text += fmt::format(" with the seed {:#x}", one.seed);
  if (randomness.has_offset) text += fmt::format(" at the offset {:#x}", one.offset);
  return one.line == 0 ? text : fmt::format("line {} ({})", std::uint64_t{one.line}, text);
}

Witness CallFindings::witness(const Element& one) const {
  Witness witness = witness_of(cases_, cases_.cast.probe_of(one.x), Source{0, one.seed, one.index, 1, one.line});
  witness.word.reset();
  if (is_file_order_) witness.seed.reset();
  witness.index = columns_.index && (!is_file_order_ || one.line == 0) ? std::optional(one.index) : std::nullopt;
  if (cases_.signature.randomness.has_offset && !is_file_order_) witness.offset = fmt::format("{:#x}", one.offset);
  return witness;
}

Finding CallFindings::conflict(const CapturedCalls::Conflict& rows, Cause cause, std::string message) const {
  const Probe probe = cases_.cast.probe_of(rows.one.x);
  const auto result = [&](const Element& one) {
    return name_result(cases_, one.outcome == Outcome::up ? probe.up : probe.down);
  };
  return {.cause = cause,
          .message = std::move(message),
          .witness = witness(rows.other),
          .expected = fmt::format("{} should give {} again, as on {}", name_input(cases_, probe), result(rows.one),
                                  place(rows.one)),
          .observed = fmt::format("on {} it gives {}", place(rows.other), result(rows.other))};
}

Finding CallFindings::copied(const CapturedCopy& copy) const {
  const auto& [earlier, later] = std::tie(copy.earlier, copy.later);
  const Bet bet{Kind::lag, later.index - earlier.index};
  const std::uint64_t apart = std::max(earlier.seed, later.seed) - std::min(earlier.seed, later.seed);
  const bool are_related =
      apart <= 2 * Schedule::seed_differences && cases_.signature.randomness.has_seed() && later.index != earlier.index;
  Finding finding{
      .cause = copy.is_within_call ? Cause("shared-draws")
               : are_related       ? Cause("seeds-share-draws")
                                   : Cause("calls-share-draws"),
      .message = copy.is_within_call ? is_file_order_ ? message_in_file(bet) : message_of(bet)
                 : are_related && apart > 0
                     ? fmt::format("calls whose seeds are {} apart share draws", count_text(apart))
                     : "a call reuses a run of another call's draws",
      .witness = witness(later),
      .expected = fmt::format("the rows from {} and from {} should be independent", place(earlier), place(later)),
      .observed = fmt::format("{} in a row go the same way; a right kernel does so with a chance below 10^{:.0f}",
                              count_text(copy.size), std::ceil(copy.log_p / std::numbers::ln10))};
  weigh_pair(finding, 1, {});
  return finding;
}

Finding CallFindings::lost(const Bet& bet, const CapturedCalls& calls, double log_p) const {
  const Element& shown = calls.elements()[bet.element];
  Finding finding{.cause = cause_of(bet),
                  .message = is_file_order_ ? message_in_file(bet) : message_of(bet),
                  .witness = witness(shown)};
  if (is_file_order_) {
    finding.fix =
        "give each element a draw of its own; but if the rows were copied, or ordered by their results, give each its "
        "call and index";
  }
  const std::string odds =
      fmt::format("a right kernel does so with a chance below 10^{:.0f}", std::ceil(log_p / std::numbers::ln10));
  if (bet.partner) {
    finding.expected = fmt::format("{} and {}, and the pairs like them, should be independent",
                                   place(calls.elements()[*bet.partner]), place(shown));
    const std::string often =
        bet.ignores_places() ? "more often" : fmt::format("about {:.0f} times more", 2 * std::abs(bet.wager.won));
    finding.observed = fmt::format("they go {} {} than by chance; {}",
                                   bet.wager.won > 0 ? "the same way" : "opposite ways", often, odds);
    if (!bet.ignores_places()) weigh_pair(finding, bet.correlation(), {});
  } else {
    finding.expected = fmt::format("{} and the places like it should go up as often as others", place(shown));
    finding.observed = fmt::format("their {:.0f} rows are off by {} on average; {}", bet.wager.staked,
                                   estimate_text(std::abs(bet.wager.won) / bet.wager.staked), odds);
  }
  return finding;
}

}  // namespace sraudit
