#include <sraudit/properties/dependence/shared_bits.hpp>

#include <fmt/format.h>
#include <ranges>
#include <sraudit/adapters/views.hpp>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/counting/layout_search.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/summary.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/run/calibration.hpp>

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

Fixed share_in_both(const std::vector<Cube>& ones, const std::vector<Cube>& others) {
  Fixed share = 0;
  for (const Cube& a : ones) {
    for (const Cube& b : others) {
      if (((a.value ^ b.value) & a.mask & b.mask) == 0) share += fixed_share(1, std::popcount(a.mask | b.mask));
    }
  }
  return share;
}

/// An input of one slot, and how many of its layout's integers go up.
struct Level {
  Probe probe;
  std::shared_ptr<const Layout> layout;
  Wide ups;
  std::vector<Cube> cubes = cubes_of(*layout, ups);
  /// The bits of the word that decide it. The last cube is the finest.
  std::uint64_t deciding = cubes.empty() ? 0 : cubes.back().mask;

  Fixed up() const { return fixed_share(ups, layout->bits()); }
};

/// Inputs at every power of two from both ends of a gap, in each region and sign, and wherever else the slot takes
/// other bits. Positions finer than the tolerance are left out: they would judge bits that a kernel need not have at
/// all. Empty if some region has no plain layout.
std::vector<Level> levels_of(CastSession& session) {
  calibrate(session);
  find_layouts(session);
  std::map<std::pair<Region, bool>, std::size_t> chosen;
  std::vector<std::size_t> eligible;
  for (const std::size_t stretch : session.inexact()) {
    const Stretch& in = session.cast[stretch];
    if (in.whole_gaps() == 0 && in.dropped != in.significant) continue;
    eligible.push_back(stretch);
    std::size_t& kept = chosen.try_emplace({in.region, in.negative}, stretch).first->second;
    if (std::pair(-in.dropped, std::abs(in.exponent)) <
        std::pair(-session.cast[kept].dropped, std::abs(session.cast[kept].exponent)))
      kept = stretch;
  }

  std::vector<Level> levels;
  const auto add_levels = [&](std::size_t stretch) {
    const auto& layout = session.layouts[stretch];
    if (!layout || !layout->is_plain()) return false;
    std::set<std::uint64_t> indices;
    for (int depth = 1; depth <= 40 && session.reference.tolerance.exceeded_by(fixed_share(1, depth)); ++depth) {
      for (const double v : {std::ldexp(1, -depth), 1 - std::ldexp(1, -depth)})
        indices.insert(input_near(session.cast[stretch], v));
    }
    std::vector<Probe> probes;
    probes.reserve(indices.size());
    for (const std::uint64_t index : indices) probes.push_back(session.cast.probe(stretch, index));
    const std::vector<Count> counts = count_by_layout(session, probes, *layout);
    if (!std::ranges::all_of(counts, &Count::regular)) return false;
    for (std::size_t i = 0; i < probes.size(); ++i)
      levels.push_back({probes[i], layout, static_cast<Wide>(counts[i].up) >> (fixed_bits - layout->bits())});
    return true;
  };
  if (!std::ranges::all_of(chosen | std::views::values, add_levels)) return {};
  for (const std::size_t stretch : eligible) {
    if (std::ranges::find(levels, session.layouts[stretch], &Level::layout) == levels.end()) add_levels(stretch);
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

/// Replaces `strongest` with any stronger dependence between two slots. Returns whether they have one at all.
bool compare_slots(const std::vector<std::vector<Level>>& slots, int first, int second,
                   std::optional<Pairing>& strongest) {
  bool is_dependent = false;
  for (const Level& one : slots[first]) {
    for (const Level& other : slots[second]) {
      if ((one.deciding & other.deciding) == 0) continue;
      const Fixed both = share_in_both(one.cubes, other.cubes);
      const int bits = one.layout->bits() + other.layout->bits();
      if (bits <= fixed_bits && both == fixed_share(one.ups * other.ups, bits)) continue;
      const Pairing pair{
          {first, second}, {&one, &other}, to_rational(both), to_rational(one.up()) * to_rational(other.up())};
      if (pair.both == pair.independent) continue;
      is_dependent = true;
      if (!strongest || pair.strength() > strongest->strength()) strongest = pair;
    }
  }
  return is_dependent;
}

/// Among the first few pairs of slots that have any: one witness fails the check, and rationals are slow.
std::optional<Pairing> strongest_dependence(const std::vector<std::vector<Level>>& slots) {
  std::optional<Pairing> strongest;
  int wanted = 6;
  for (int first = 0; first < std::ssize(slots); ++first) {
    for (int second = first + 1; second < std::ssize(slots) && wanted > 0; ++second)
      wanted -= compare_slots(slots, first, second, strongest) ? 1 : 0;
  }
  return strongest;
}

Finding dependence_finding(const CastSession& session, const Pairing& pair) {
  const auto& [one, other] = pair.levels;
  return {
      .cause = Cause("shared-bits"),
      .message = fmt::format("slots {} and {} take some of the same bits of the word", pair.slots[0], pair.slots[1]),
      .witness = witness_of(session, one->probe),
      .expected = fmt::format("{} in slot {} and {} in slot {} should both go up with probability {}",
                              name_input(session, one->probe), pair.slots[0], name_input(session, other->probe),
                              pair.slots[1], share_text(pair.independent)),
      .observed = "they do with probability " + share_text(pair.both),
      .fix = "give each slot bits of its own, from a wider word if need be",
      .accept = "--shared-bits"};
}

/// An input for each slot, and the table of two slots' outcomes over some groups with drawn words.
struct SlotTrial {
  std::vector<Probe> inputs;
  std::array<std::size_t, 2> slots{0, 1};
  stats::PairCounts counts{};
};

/// The outcomes of some groups with drawn words, each with the same inputs.
class Groups {
 public:
  Groups(CastSession& session, const std::vector<Probe>& inputs, std::size_t groups)
      : groups_(groups), ups_(inputs.size(), std::vector<std::uint64_t>((groups + 63) / 64)) {
    const std::size_t lanes = inputs.size();
    std::vector<Code> x;
    for (std::size_t first = 0, size = 0; first < groups; first += size) {
      size = std::min(groups - first, Prober::call_length / lanes);
      x.resize(size * lanes);
      for (std::size_t i = 0; i < x.size(); i += lanes) std::ranges::transform(inputs, &x[i], &Probe::x);
      const std::vector<Code> y = session.evaluate(x);
      for (std::size_t group = first, i = 0; i < y.size(); ++group) {
        for (std::size_t slot = 0; slot < lanes; ++slot, ++i)
          ups_[slot][group / 64] |= static_cast<std::uint64_t>(y[i] == inputs[slot].up) << group % 64;
      }
    }
  }

  /// A table has its own margins, so slots that differ in bias are not dependent.
  stats::PairCounts table(std::array<std::size_t, 2> slots) const {
    stats::PairCounts counts{groups_};
    const std::vector<std::uint64_t>& one = ups_[slots[0]];
    const std::vector<std::uint64_t>& other = ups_[slots[1]];
    for (std::size_t i = 0; i < one.size(); ++i) {
      counts.first += std::popcount(one[i]);
      counts.second += std::popcount(other[i]);
      counts.both += std::popcount(one[i] & other[i]);
    }
    return counts;
  }

 private:
  std::size_t groups_;
  /// For each slot, a bit for each group.
  std::vector<std::vector<std::uint64_t>> ups_;
};

/// Any two slots differ in a bit of their numbers, so these splits give `one` to each of them and `other` to the other.
std::vector<Probe> split_between(const Probe& one, const Probe& other, std::size_t lanes, std::size_t split) {
  std::vector inputs(lanes, other);
  for (std::size_t slot = 0; slot < lanes; ++slot) {
    if ((slot >> split / 2 & 1) == split % 2) inputs[slot] = one;
  }
  return inputs;
}

/// Equal and unequal positions in the home stretch with many groups each, and every other stretch with a few.
std::vector<SlotTrial> suspects_among_groups(CastSession& session, std::size_t lanes) {
  std::vector<SlotTrial> suspects;
  const auto search = [&](const std::vector<Probe>& inputs, std::size_t groups) {
    const Groups drawn(session, inputs, groups);
    SlotTrial best{inputs};
    double most = suspicious_score;
    for (std::size_t first = 0; first < lanes; ++first) {
      for (std::size_t second = first + 1; second < lanes; ++second) {
        const stats::PairCounts counts = drawn.table({first, second});
        if (const double score = stats::surprise(counts); score > most)
          most = score, best.slots = {first, second}, best.counts = counts;
      }
    }
    if (most > suspicious_score) suspects.push_back(std::move(best));
  };
  const auto at = [&](std::size_t stretch, double v) { return session.near(stretch, v); };
  std::vector<Probe> ladder{at(*session.home, 0.5)};
  for (const int depth : {2, 3, 4, 5, 7, 9, 12}) {
    for (const double v : {std::ldexp(1, -depth), 1 - std::ldexp(1, -depth)}) ladder.push_back(at(*session.home, v));
  }
  constexpr std::size_t mixtures = 16;
  constexpr std::size_t coarse = 5;
  const auto splits = 2 * static_cast<std::size_t>(std::countr_zero(lanes));
  const std::size_t trials = ladder.size() * (splits + 1) + mixtures;
  const std::size_t groups = std::clamp<std::uint64_t>(session.remaining() / (3 * trials * lanes), 256, 1 << 18);
  for (const Probe& probe : ladder) {
    search(std::vector(lanes, probe), groups);
    // The low bits of one slot's draw may be the high bits of another's.
    for (std::size_t split = 0; split < splits; ++split)
      search(split_between(probe, ladder.front(), lanes, split), groups);
  }
  // Two bits in common show only beside an outcome that fixes all 16 of a draw. It is rare, so it gets more groups.
  const std::size_t many = std::min<std::uint64_t>(session.remaining() / (3 * splits * lanes), 1 << 22);
  for (std::size_t split = 0; split < splits && many >= 1 << 20; ++split)
    search(split_between(at(*session.home, 0x1p-16), at(*session.home, 0.25), lanes, split), many);
  for (std::size_t trial = 0; trial < mixtures; ++trial) {
    std::vector<Probe> inputs(lanes);
    std::ranges::generate(inputs, [&] { return ladder[session.random.below(coarse)]; });
    search(inputs, groups);
  }
  const std::vector<std::size_t> stretches = session.inexact();
  const std::size_t few =
      std::clamp<std::uint64_t>(session.remaining() / (3 * (stretches.size() + 1) * lanes), 64, 4096);
  for (const std::size_t stretch : stretches) search(std::vector(lanes, session.near(stretch, middle_position)), few);
  std::ranges::stable_sort(suspects, std::greater(),
                           [](const SlotTrial& trial) { return stats::surprise(trial.counts); });
  return suspects;
}

/// Groups do not depend on each other once `batch` has passed, so only the slots of one are compared.
std::optional<Finding> test_drawn_groups(CastSession& session, int lanes) {
  const std::vector<SlotTrial> suspects = suspects_among_groups(session, lanes);
  for (SlotTrial trial : suspects | std::views::take(3)) {
    const std::size_t groups = std::min<std::uint64_t>(
        std::max<std::uint64_t>(confirming_length(trial.counts.pairs, stats::surprise(trial.counts)),
                                trial.counts.pairs),
        session.remaining() / 8 / lanes + 1024);
    const auto log_p = [&] {
      trial.counts = Groups(session, trial.inputs, groups).table(trial.slots);
      return stats::log_p_dependent(trial.counts);
    };
    if (!is_confirmed(session, log_p)) continue;
    const auto [first, second] = trial.slots;
    return Finding{.cause = Cause("shared-bits"),
                   .message = fmt::format("slots {} and {} do not get independent draws from the word", first, second),
                   .expected = fmt::format("{} in slot {} and {} in slot {} should go up independently",
                                           name_input(session, trial.inputs[first]), first,
                                           name_input(session, trial.inputs[second]), second),
                   .observed = describe_table(trial.counts),
                   .fix = "give each slot bits of its own, from a wider word if need be",
                   .accept = "--shared-bits"};
  }
  return std::nullopt;
}

/// The levels of the first slots: all of them, unless the budget is better spent on draws.
std::vector<std::vector<Level>> search_slots(Kernel& kernel, Workspace& workspace, const Options& options) {
  const int lanes = kernel.signature().shape.lanes;
  Options own = options;
  std::vector<std::vector<Level>> slots;
  for (int slot = 0; slot < lanes; ++slot) {
    const auto view = slot_of(kernel, lanes, slot, options.contract.reserved_bits);
    own.contract = in_slot(options.contract, slot);
    CastSession session(*view, workspace, own, {});
    try {
      slots.push_back(levels_of(session));
    } catch (const OutOfBudget&) {
      break;
    }
    // A search that finds no layout is costly, and draws must then judge.
    if (std::ranges::any_of(slots, &std::vector<Level>::empty) && session.evaluations() > session.budget / 8) break;
  }
  return slots;
}

/// Fills in the status of `lanes`. The session has the kernel with drawn words.
void compare(CastSession& session, const std::vector<std::vector<Level>>& slots, int lanes) {
  const bool is_counted = std::ssize(slots) == lanes && std::ranges::none_of(slots, &std::vector<Level>::empty);
  calibrate(session);
  Status& status = session.card[CheckId::lanes];
  const auto pair = strongest_dependence(slots);
  if (pair) {
    status.findings.push_back(dependence_finding(session, *pair));
  } else {
    // Counts rest on the layouts, so where the budget allows draws have the last say.
    const bool draws = session.home && (!is_counted || session.remaining() >= 1 << 20);
    if (auto finding = draws ? test_drawn_groups(session, lanes) : std::nullopt)
      status.findings.push_back(std::move(*finding));
    if (is_counted && !status.failed()) status.summary = "no two slots share a bit that counts";
  }
  if (session.home) status.covered = is_counted || pair ? Evidence::probed : Evidence::sampled;
}

}  // namespace

Fixed both_up(const Layout& one, Wide one_ups, const Layout& other, Wide other_ups) {
  return share_in_both(cubes_of(one, one_ups), cubes_of(other, other_ups));
}

Part judge_shared_bits(Kernel& kernel, Workspace& workspace, const Options& options) {
  const Contract& contract = options.contract;
  const int lanes = kernel.signature().shape.lanes;
  const std::vector<std::vector<Level>> slots = search_slots(kernel, workspace, options);

  // The view with drawn words counts every element, where the audit counts a group as one evaluation.
  const std::uint64_t budget = options.budget.value_or(default_budget(options.effort, kernel));
  const std::uint64_t searched = workspace.evaluations();
  Options own = options;
  own.budget = searched + std::min(budget - std::min(searched, budget), standard_budget << 16) * lanes;
  own.contract.layout.clear();
  own.contract.top_gap = TopGap::reported;
  const auto drawn = with_drawn_words(kernel, contract.reserved_bits);
  CastSession session(*drawn, workspace, own, {});
  try {
    compare(session, slots, lanes);
  } catch (const OutOfBudget&) {
    session.card.stopped = "the budget ran out before its probes had run: raise --budget";
  }

  Status& status = session.card[CheckId::lanes];
  Part part{.result = {.evaluations = searched + (session.evaluations() - searched) / lanes},
            .budget = budget,
            .alpha_spent = session.card.alarms.spent()};
  if (contract.shares_bits && status.failed()) {
    const Finding& finding = status.findings.front();
    part.result.facts.push_back(
        {"sharing", fmt::format("{}: {}, and {}", finding.message, finding.expected, finding.observed)});
    status = {.covered = status.covered, .summary = "slots share bits, as declared"};
  }
  part.result.checks.push_back(conclude(session, session.card, CheckId::lanes, status));
  return part;
}

}  // namespace sraudit
