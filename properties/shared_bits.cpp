#include <sraudit/properties/shared_bits.hpp>

#include <fmt/format.h>
#include <sraudit/adapters/views.hpp>
#include <sraudit/properties/calibration.hpp>
#include <sraudit/properties/counting.hpp>
#include <sraudit/properties/dependence.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/layout_search.hpp>
#include <sraudit/properties/probes.hpp>
#include <sraudit/properties/vendors.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {
namespace {

/// The words whose bits under `mask` are `value`.
struct Cube {
  std::uint64_t mask;
  std::uint64_t value;
};

/// The words that go up, as disjoint cubes: one for each bit of the count, taken from the top integer down.
std::vector<Cube> cubes_of(const Layout& layout, Wide ups) {
  std::vector<Cube> cubes;
  Wide end = Wide{layout.largest()} + 1;
  for (int bit = layout.bits(); bit >= 0; --bit) {
    if ((ups >> bit & 1) == 0) continue;
    end -= Wide{1} << bit;
    const std::uint64_t mask = layout.word(layout.largest() & ~low_mask(bit)) ^ layout.word(0);
    cubes.push_back({mask, layout.word(static_cast<std::uint64_t>(end)) & mask});
  }
  return cubes;
}

/// An input of one slot, and how many of its layout's integers go up.
struct Level {
  Probe probe;
  std::shared_ptr<const Layout> layout;
  Wide ups;

  Fixed up() const { return fixed_share(ups, layout->bits()); }
};

/// Inputs at every power of two from both ends of a gap, in each region and sign. Positions finer than the tolerance
/// are left out: they would judge bits that a kernel need not have at all. Empty if some have no plain layout.
std::vector<Level> levels_of(Session& session) {
  calibrate(session);
  find_layouts(session);
  std::map<std::pair<Region, bool>, std::size_t> chosen;
  for (const std::size_t stretch : session.inexact()) {
    const Stretch& in = session.cast[stretch];
    if (in.whole_gaps() == 0 && in.dropped != in.significant) continue;
    std::size_t& kept = chosen.try_emplace({in.region, in.negative}, stretch).first->second;
    if (std::pair(-in.dropped, std::abs(in.exponent)) <
        std::pair(-session.cast[kept].dropped, std::abs(session.cast[kept].exponent)))
      kept = stretch;
  }

  std::vector<Level> levels;
  for (const auto& [place, stretch] : chosen) {
    const auto& layout = session.layouts[stretch];
    if (!layout || layout->is_table()) return {};
    std::set<std::uint64_t> indices;
    for (int depth = 1; depth <= 40 && session.reference.tolerance.exceeded_by(fixed_share(1, depth)); ++depth) {
      for (const double v : {std::ldexp(1, -depth), 1 - std::ldexp(1, -depth)})
        indices.insert(input_near(session.cast[stretch], v));
    }
    std::vector<Probe> probes;
    for (const std::uint64_t index : indices) probes.push_back(session.cast.probe(stretch, index));
    const std::vector<Count> counts = count_by_layout(session, probes, *layout);
    for (std::size_t i = 0; i < probes.size(); ++i) {
      if (!counts[i].regular) return {};
      levels.push_back({probes[i], layout, static_cast<Wide>(counts[i].up) >> (fixed_bits - layout->bits())});
    }
  }
  return levels;
}

/// Two inputs in two slots of one group.
struct Pairing {
  std::array<int, 2> slots{};
  std::array<const Level*, 2> levels{};
  Rational both;
  Rational independent;

  /// Equal inputs show a dependence more plainly, so they are favoured.
  Rational strength() const {
    return (both - independent).abs().scaled(levels[0]->probe.x == levels[1]->probe.x ? 4 : 0);
  }
};

std::optional<Pairing> strongest_dependence(const std::vector<std::vector<Level>>& slots) {
  std::optional<Pairing> strongest;
  for (int first = 0; first < std::ssize(slots); ++first) {
    for (int second = first + 1; second < std::ssize(slots); ++second) {
      for (const Level& one : slots[first]) {
        for (const Level& other : slots[second]) {
          const Fixed both = both_up(*one.layout, one.ups, *other.layout, other.ups);
          const int bits = one.layout->bits() + other.layout->bits();
          if (bits <= fixed_bits && both == fixed_share(one.ups * other.ups, bits)) continue;
          const Pairing pair{
              {first, second}, {&one, &other}, to_rational(both), to_rational(one.up()) * to_rational(other.up())};
          if (pair.both != pair.independent && (!strongest || pair.strength() > strongest->strength()))
            strongest = pair;
        }
      }
    }
  }
  return strongest;
}

Finding dependence_finding(const Session& session, const Pairing& pair) {
  const auto& [one, other] = pair.levels;
  return {
      .message = fmt::format("slots {} and {} take some of the same bits of the word", pair.slots[0], pair.slots[1]),
      .witness = witness_of(session, one->probe),
      .expected = fmt::format("{} in slot {} and {} in slot {} should both go up with probability {}",
                              name_input(session, one->probe), pair.slots[0], name_input(session, other->probe),
                              pair.slots[1], share_text(pair.independent)),
      .observed = "they do with probability " + share_text(pair.both),
      .fix = "give each slot bits of its own, from a wider word if need be",
      .accept = "--shared-bits",
      .replay = session.options.command};
}

}  // namespace

Fixed both_up(const Layout& one, Wide one_ups, const Layout& other, Wide other_ups) {
  Fixed share = 0;
  const std::vector<Cube> others = cubes_of(other, other_ups);
  for (const Cube& a : cubes_of(one, one_ups)) {
    for (const Cube& b : others) {
      if (((a.value ^ b.value) & a.mask & b.mask) == 0) share += fixed_share(1, std::popcount(a.mask | b.mask));
    }
  }
  return share;
}

Result judge_shared_bits(Kernel& kernel, Workspace& workspace, const Options& options) {
  const Contract& contract = options.contract;
  const int lanes = kernel.signature().shape.lanes;
  Options own = options;
  std::vector<std::vector<Level>> slots;
  for (int slot = 0; slot < lanes; ++slot) {
    const auto view = slot_of(kernel, lanes, slot, contract.reserved_bits);
    own.contract = in_slot(contract, slot);
    Session session(*view, workspace, own, {});
    slots.push_back(levels_of(session));
  }

  own.contract.layout.clear();
  own.contract.top_gap = TopGap::reported;
  const auto drawn = with_drawn_words(kernel, contract.reserved_bits);
  Session session(*drawn, workspace, own, {});
  calibrate(session);
  Status& status = session.status(CheckId::lanes);
  const bool is_counted = std::ranges::none_of(slots, &std::vector<Level>::empty);
  if (const auto pair = is_counted ? strongest_dependence(slots) : std::nullopt) {
    status.findings.push_back(dependence_finding(session, *pair));
  } else {
    // Counts rest on the layouts, so where the budget allows draws have the last say.
    if (!is_counted || session.remaining() >= 1 << 22) test_independence(session);
    if (is_counted) status.covered = Evidence::probed;
    for (Finding& finding : status.findings) finding.witness.reset(), finding.accept = "--shared-bits";
    if (is_counted && !status.failed()) status.summary = "no two slots share a bit that counts";
  }
  if (status.covered || status.failed()) status.covered = is_counted ? Evidence::probed : Evidence::sampled;

  Result result{.evaluations = session.evaluations()};
  if (contract.shares_bits && status.failed()) {
    const Finding& finding = status.findings.front();
    result.facts.push_back(
        {"sharing", fmt::format("{}: {}, and {}", finding.message, finding.expected, finding.observed)});
    status = {.covered = status.covered, .summary = "slots share bits, as declared"};
  }
  result.checks.push_back(conclude(session, CheckId::lanes));
  result.checks.back().id = "lanes";
  return result;
}

}  // namespace sraudit
