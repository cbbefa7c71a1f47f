#include <sraudit/properties/sampling/search.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/budgets.hpp>

namespace sraudit {

void Search::race(std::vector<Cell>& cells, std::uint64_t thrift) {
  // Where the verdict is plain already, the race only finds how far the fault reaches.
  const bool plain = std::ranges::any_of(
      cells, [](const Cell& cell) { return cell.score() > 4 * evident_cell && rate_of(cell) > 0x1p-16; });
  std::uint64_t left = std::min(prober_.scaled(std::uint64_t{1} << (plain ? 23 : 26)), prober_.remaining() / 3) /
                       thrift / cost_of_draw(prober_);
  // A dead zone shows in a few doublings of a small cell, which the large ones must not crowd out.
  std::uint64_t left_for_small = left / 4;
  std::vector<std::pair<double, std::size_t>> running;
  running.reserve(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) running.emplace_back(0, i);
  for (int round = 0; !running.empty(); ++round) {
    const double bar = 0.75 * std::pow(1.55, round);
    for (auto& [score, i] : running) score = cells[i].score();
    std::erase_if(running, [&](const auto& one) { return one.first < bar || one.first >= promoted_cell; });
    std::ranges::stable_sort(running, std::greater(), [](const auto& one) { return one.first; });
    const std::uint64_t kept = left_for_small / 2;
    for (const auto& [score, i] : running) {
      std::uint64_t& purse = 8 * cells[i].draws <= left_for_small - kept ? left_for_small : left;
      cells[i].wanted = cells[i].draws <= purse ? cells[i].draws : 0;
      purse -= cells[i].wanted;
    }
    std::erase_if(running, [&](const auto& one) { return cells[one.second].wanted == 0; });
    draw_more(cells);
  }
}

std::optional<Search::Refutation> Search::confirm(CheckId id, const Cell& suspect, double rate, std::uint64_t most,
                                                  bool urgent) {
  // The sample sizes are fixed before the first draw, and each look gets an equal share of the level.
  constexpr int looks = 6;
  const double level = prober_.card.alarms.spend() - std::log(looks);
  // A gross error shows in a few draws, but it takes more to say how large it is.
  const std::uint64_t cost = prober_.can_bound() ? cost_of_draw(prober_) : 1;
  const bool is_cheap = prober_.can_bound() && cost <= 32;
  const auto least = static_cast<double>(is_cheap ? prober_.scaled(std::uint64_t{1} << 17, 256) : 256);
  const double first = std::clamp(-1.5 * level / rate, least, 0x1p62);
  Cell cell = suspect.fresh();
  most = std::min(most, prober_.remaining()) / cost;
  for (int look = 0; look < looks; ++look) {
    const double size = std::min(std::ldexp(first, look), static_cast<double>(most - most % Runner::vector_length));
    const std::uint64_t due = Runner::padded(static_cast<std::uint64_t>(size));
    if (due <= cell.draws || size * rate < -level / 4 || !draw_afresh(cell, due - cell.draws)) break;
    if (stats::log_p_outside(cell.ups, cell.draws, cell.allowed) <= level) return Refutation{cell, cell.sample(level)};
    if (cell.score() < 3 + 2 * look) return std::nullopt;
  }
  if (urgent) leave_open(id, suspect);
  return std::nullopt;
}

Measurement Search::measurement(const Refutation& refuted) const {
  const Cell& cell = refuted.fresh;
  return prober_.cases.measure(cell.probe, cell.whole_gap, to_fixed(cell.frequency()), refuted.sample);
}

void Search::leave_open(CheckId id, const Cell& cell) {
  std::string& why = prober_.card[id].unresolved;
  if (why.empty()) why = unsettled_text(name_input(prober_.cases, cell.probe));
}

bool Search::settle(std::vector<const Cell*> suspects) {
  std::ranges::stable_sort(suspects, std::greater(), [&](const Cell* cell) {
    // Of those that are quick to confirm, the largest error is taken. Sizes within a factor of two count as equal, so
    // that the simpler input is.
    const double error = excess_of(*cell) * (1 - std::sqrt(suspicious_cell / cell->score()));
    return std::tuple(cell->score() >= promoted_cell, std::min(std::ilogb(rate_of(*cell)), -12), std::ilogb(error),
                      -intricacy(*cell), rate_of(*cell));
  });
  suspects.resize(std::min<std::size_t>(suspects.size(), 3));
  for (const Cell* cell : suspects) {
    if (const auto is_wrong = count(*cell)) {
      if (!*is_wrong) continue;
      refuted_.push_back(cell->fresh());
      return true;
    }
    // Once the verdict is settled, more findings are worth only a few draws.
    const std::uint64_t most = refuted_.empty()
                                   ? prober_.remaining() / 4 * 3
                                   : std::min(prober_.scaled(std::uint64_t{1} << 22), prober_.remaining() / 4);
    const auto refuted = confirm(CheckId::probability, *cell, rate_of(*cell), most, cell->score() >= promoted_cell);
    if (!refuted) continue;
    if (!keep(*refuted)) return false;
    refuted_.push_back(refuted->fresh);
    return true;
  }
  return false;
}

void Search::settle_means(std::vector<Cell> gaps) {
  std::erase_if(gaps, [](const Cell& cell) { return cell.score() < suspicious_cell; });
  std::ranges::stable_sort(gaps, {}, [&](const Cell& cell) {
    return std::pair(prober_.cases.of(cell.probe).region, -std::ilogb(rate_of(cell)));
  });
  gaps.resize(std::min<std::size_t>(gaps.size(), 3));
  for (const Cell& gap : gaps) {
    const auto refuted =
        confirm(CheckId::mean_bias, gap, rate_of(gap), prober_.remaining() / 2, gap.score() >= promoted_cell);
    if (refuted && keep(*refuted)) return;
  }
}

void Search::draw_more(std::span<Cell> cells) {
  for (Cell& cell : cells) cell.wanted *= cost_of_draw(prober_);
  draw(prober_, cells);
}

std::optional<RuledOut> Search::test_pool() {
  const CaseSet& cases = prober_.cases;
  if (!refuted_.empty() || prober_.population() || prober_.independence().is_one_in_call || cases.options.at)
    return std::nullopt;
  const Prober::Pool pool = prober_.pool.value_or(Prober::Pool{cases.near(*cases.home, pooled_position)});
  Cell cell = Cell::of(cases, pool.probe, 0);
  cell.draws = pool.draws, cell.ups = pool.ups;
  // Enough for an error of 2^-11 at the standard effort. Their number depends on no outcome, so they need no
  // confirming.
  const std::uint64_t enough = prober_.scaled(std::uint64_t{3} << 25);
  const std::uint64_t missing = enough - std::min(enough, cell.draws * cost_of_draw(prober_));
  if (!cases.options.budget) prober_.budget += missing;
  cell.wanted = std::min(missing, prober_.remaining() / 3);
  draw(prober_, {&cell, 1});
  if (cell.astray || cell.draws == 0) return std::nullopt;
  const double level = prober_.card.alarms.spend();
  if (stats::log_p_outside(cell.ups, cell.draws, cell.allowed) <= level) {
    if (keep({cell, cell.sample(level)})) refuted_.push_back(cell);
    return std::nullopt;
  }
  if (cell.score() >= suspicious_cell && settle({&cell})) return std::nullopt;
  return RuledOut{fmt::format("the input at {:.2g} of a gap", position_of(cell.probe)),
                  reach(error_bounds(cell.measurement(cases, std::log(cases.options.alpha)))), cell.draws};
}

std::vector<Asymmetry> Search::compare_signs() {
  const CaseSet& cases = prober_.cases;
  std::vector<Asymmetry> found;
  for (const Cell& failed : refuted_) {
    const auto mirror = cases.mirror(failed.probe);
    const std::uint64_t size = 8 * failed.draws;
    if (!mirror || size == 0 || size > std::min(prober_.scaled(std::uint64_t{1} << 22), prober_.remaining() / 4))
      continue;
    std::array pair{Cell::of(cases, failed.probe, 0), Cell::of(cases, *mirror, 0)};
    if (prober_.population() || !std::ranges::all_of(pair, [&](Cell& cell) { return draw_afresh(cell, size); }))
      continue;
    const double level = prober_.card.alarms.spend() - std::numbers::ln2;
    const Asymmetry seen{pair[0].measurement(cases, level), pair[1].measurement(cases, level)};
    const auto [one_low, one_high] = error_bounds(seen.one);
    const auto [other_low, other_high] = error_bounds(seen.other);
    const double apart = std::max(one_low - other_high, other_low - one_high);
    if (apart > 0 && cases.reference.tolerance.doubled().exceeded_by(to_fixed(apart))) found.push_back(seen);
  }
  return found;
}

}  // namespace sraudit
