#include <sraudit/properties/sampling/survey_plan.hpp>

#include <cmath>
#include <sraudit/properties/cases/landmarks.hpp>

namespace sraudit {
namespace {

constexpr std::uint64_t draws(int log2) { return std::uint64_t{1} << log2; }

class SurveyPlanner {
 public:
  SurveyPlanner(CastSession& session, std::span<const std::size_t> stretches)
      : session_(session), cast_(session.cast), stretches_(stretches.begin(), stretches.end()) {
    // Far below the smallest value every probability is within any tolerance of zero, and `wide` looks after that.
    for (const std::size_t stretch : stretches_) {
      if (cast_[stretch].inexact() && cast_[stretch].dropped - cast_[stretch].significant < 18)
        rounding_.push_back(stretch);
    }
  }

  std::vector<Cell> wide() {
    std::vector<Cell> cells;
    std::vector<Probe> probes = session_.landmarks_in_every_gap(session_.scaled(draws(16)), session_.random);
    std::erase_if(probes, [&](const Probe& probe) { return !std::ranges::binary_search(stretches_, probe.stretch); });
    const std::uint64_t each =
        std::clamp<std::uint64_t>(session_.scaled(draws(22)) / std::max<std::size_t>(probes.size(), 1), 24, draws(22));
    cells.reserve(probes.size());
    for (const Probe& probe : probes) cells.push_back(Cell::of(session_, probe, each));

    // A representable input may move for one draw in 2^16 or fewer, and so may a special one.
    std::vector<Probe> fixed;
    for (const std::size_t stretch : stretches_) {
      const Stretch& in = cast_[stretch];
      for (const std::uint64_t index : exact_inputs(in, 8, session_.random))
        fixed.push_back(cast_.probe(stretch, index));
      if (in.region == Region::zero || in.region == Region::infinite || in.region == Region::nan ||
          in.region == Region::just_past) {
        for (const std::uint64_t index : {std::uint64_t{0}, in.size - 1})
          cells.push_back(Cell::of(session_, cast_.probe(stretch, index), session_.scaled(draws(17))));
      }
    }
    for (const Probe& probe : fixed)
      cells.push_back(Cell::of(session_, probe, session_.scaled(draws(22)) / fixed.size() + 1));
    return cells;
  }

  std::vector<Cell> each() {
    std::vector<Cell> cells;
    const std::uint64_t share = session_.scaled(3 * draws(20)) / std::max<std::size_t>(rounding_.size(), 1) + 16;
    for (const std::size_t stretch : rounding_) {
      const Stretch& in = cast_[stretch];
      std::set<std::uint64_t> indices;
      for (const double v : {0.27, 0.73}) indices.insert(input_near(in, v, any_gap(in)));
      for (const std::uint64_t index : indices) cells.push_back(Cell::of(session_, cast_.probe(stretch, index), share));
      if (in.whole_gaps() > 0) cells.push_back(gap_cell(session_, stretch, in.whole_gaps() - 1, share));

      // As near to each end as lets one draw in `share` go the rare way.
      const double edge = 1 / static_cast<double>(share) + to_double(session_.reference.tolerance.slack());
      for (const double v : {edge, 1 - edge})
        add_rare(cells, cast_.probe(stretch, input_near(in, v, any_gap(in))), 1, 4 * share);
    }
    return cells;
  }

  std::vector<Cell> ladder() {
    std::vector<Cell> cells;
    for (const std::size_t stretch : leading_stretches()) {
      const Stretch& in = cast_[stretch];
      std::set<std::uint64_t> positions;
      for (int depth = 2; in.whole_gaps() > 0 && depth <= std::min(in.dropped, 18); ++depth) {
        const std::uint64_t step = std::uint64_t{1} << (in.dropped - depth);
        for (const std::uint64_t near : {step, std::max<std::uint64_t>(step - 1, 1)})
          positions.insert({near, (step << depth) - near});
      }
      for (const std::uint64_t position : positions)
        add_rare(cells, cast_.probe(stretch, position), 2, session_.scaled(draws(19)));
    }
    // Enough to see a dead zone that only some of the draws have.
    for (Cell& cell : cells) cell.wanted = std::max(cell.wanted, session_.scaled(draws(14)));
    for (const std::size_t stretch : rounding_) {
      if (cast_[stretch].floor == 0)
        add_rare(cells, cast_.probe(stretch, cast_[stretch].size - 1), 2, session_.scaled(draws(19)));
    }
    return cells;
  }

  std::vector<Cell> deep() {
    std::vector<Cell> cells;
    for (const Region region : rounded_regions) {
      std::vector<std::size_t> own;
      std::ranges::copy_if(rounding_, std::back_inserter(own),
                           [&](std::size_t stretch) { return cast_[stretch].region == region; });
      if (own.empty()) continue;
      const bool main = cells.empty();
      const int places = main ? 11 : 5;
      for (int place = 0; place < places; ++place) {
        const double v = (place + 0.5) / places;
        // The binades take turns, and so do the signs. Next to zero only a few reach the position.
        std::size_t stretch = own[session_.random.below(own.size())];
        const auto fitness = [&](std::size_t other) {
          const double distance = std::abs(position_of(cast_[other], input_near(cast_[other], v)) - v);
          return std::pair(std::max(distance, 1.0 / 16), cast_[other].negative == (cells.size() % 2 == 0));
        };
        for (const std::size_t other : own) stretch = fitness(other) < fitness(stretch) ? other : stretch;
        const Probe probe = cast_.probe(stretch, input_near(cast_[stretch], v, any_gap(cast_[stretch])));
        cells.push_back(Cell::of(session_, probe, session_.scaled(draws(main ? 21 : 18), 1024)));
      }
    }
    return cells;
  }

  std::vector<Cell> calls() const {
    if (!session_.home || cast_[*session_.home].whole_gaps() == 0 ||
        !std::ranges::binary_search(stretches_, *session_.home))
      return {};
    std::vector<Cell> cells(session_.scaled(128, 8), gap_cell(session_, *session_.home, 0, Prober::call_length));
    return cells;
  }

 private:
  std::uint64_t any_gap(const Stretch& in) {
    return session_.random.below(std::max<std::uint64_t>(in.whole_gaps(), 1));
  }

  /// Adds a cell with enough draws that a right kernel goes the rare way `events` times, if `most` allow that.
  void add_rare(std::vector<Cell>& cells, const Probe& probe, double events, std::uint64_t most) const {
    Cell cell = Cell::of(session_, probe, 0);
    // Where the reference never goes the rare way, draw as often as ideal SR would need to.
    const double v = to_double(to_fixed(probe.at));
    const double rare = cell.allowed.high == 0 || cell.allowed.low >= 1 - 0x1p-52
                            ? std::min(v, 1 - v)
                            : std::min(cell.allowed.low, 1 - cell.allowed.high);
    if (rare * static_cast<double>(most) < events) return;
    cell.wanted = std::max<std::uint64_t>(static_cast<std::uint64_t>(events / rare) + 1, 64);
    cells.push_back(cell);
  }

  /// For each region and sign, the stretch that drops the most bits.
  std::vector<std::size_t> leading_stretches() const {
    std::map<std::pair<Region, bool>, std::size_t> leaders;
    for (const std::size_t stretch : rounding_) {
      const auto [entry, added] = leaders.try_emplace({cast_[stretch].region, cast_[stretch].negative}, stretch);
      if (cast_[stretch].dropped > cast_[entry->second].dropped || stretch == session_.home) entry->second = stretch;
    }
    std::vector<std::size_t> found;
    found.reserve(leaders.size());
    for (const auto& [key, stretch] : leaders) found.push_back(stretch);
    return found;
  }

  CastSession& session_;
  const Cast& cast_;
  std::vector<std::size_t> stretches_;
  std::vector<std::size_t> rounding_;
};

}  // namespace

Cell gap_cell(const CastCases& cases, std::size_t stretch, std::uint64_t gap, std::uint64_t wanted) {
  const Stretch& in = cases.cast[stretch];
  const Fixed mean = mean_position(in.dropped) + cases.reference.mean_bias(in.negative, in.dropped);
  return {cases.probe(stretch, (gap << in.dropped) + 1), true, cases.reference.mean_tolerance.around(mean), wanted};
}

SurveyPlan plan_survey(CastSession& session, std::span<const std::size_t> stretches) {
  SurveyPlanner planner(session, stretches);
  return {planner.wide(), planner.each(), planner.ladder(), planner.deep(), planner.calls()};
}

std::pair<Cell, double> most_telling(const CastSession& session, const Behaviour& behaviour,
                                     const Tolerance& tolerance) {
  constexpr double many = 0x1p50;
  std::pair<Cell, double> best{{}, 0};
  for (const auto stretch : {session.home, session.cast[*session.home].mirror}) {
    if (!stretch) continue;
    const Stretch& in = session.cast[*stretch];
    for (const std::uint64_t low : telling_inputs(in)) {
      for (const std::uint64_t index : {low, low ^ low_mask(in.dropped)}) {
        if (index >= in.size || in.position(index).remainder == 0) continue;
        const Probe probe = session.cast.probe(*stretch, index);
        const stats::Interval allowed = tolerance.around(session.reference.probability(in.negative, probe.at));
        const auto ups = static_cast<std::uint64_t>(to_double(behaviour.probability(in, index)) * many);
        const double rate = rate_of({.allowed = allowed, .draws = static_cast<std::uint64_t>(many), .ups = ups});
        if (rate > best.second) best = {{probe, false, allowed}, rate};
      }
    }
  }
  return best;
}

}  // namespace sraudit
