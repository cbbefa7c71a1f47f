// Dependence between the positions of a block and between blocks, and positions that are not fair.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/blocks/matrix.hpp>
#include <sraudit/properties/quantiser/blocks/plan.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

bool is_copy(const stats::PairCounts& counts) { return correlation(counts) > 0.99; }

/// A table of fresh draws, with what it would mean.
template <class Table, class Name>
Suspect suspect_of(const BlockMatrix& matrix, double priority, std::size_t position, Table table, const Name& name,
                   Cause cause = "shared-draws") {
  return {priority, [=](bool) { return stats::log_p_dependent(table(matrix.draw(16))); },
          [=] {
            const std::vector<Outcomes> rows = matrix.draw();
            const auto [message, observed] = name(rows, table(rows));
            return matrix.finding(position, message, observed, cause);
          }};
}

void search_pairs(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  const std::vector<std::size_t> positions = matrix.positions();
  std::tuple<double, std::size_t, std::size_t> best{0, 0, 0};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    for (std::size_t j = i + 1; j < positions.size(); j += j - i < 64 ? 1 : j - i) {
      const double score = stats::surprise(pair_up(rows[positions[i]], rows[positions[j]], 0));
      // Among copies the first pair is the plainest.
      if (score > 1.1 * std::get<0>(best)) best = {score, positions[i], positions[j]};
    }
  }
  const auto [score, one, other] = best;
  if (score < suspicious_score) return;
  const auto table = [one = one, other = other](const std::vector<Outcomes>& fresh) {
    return pair_up(fresh[one], fresh[other], 0);
  };
  suspects.push_back(
      suspect_of(matrix, score, other, table, [=, one = one, other = other](const auto& fresh, const auto& counts) {
        const auto sharing = static_cast<std::size_t>(
            std::ranges::count_if(positions, [&](std::size_t i) { return is_copy(pair_up(fresh[one], fresh[i], 0)); }));
        const std::string pair = fmt::format("positions {} and {} of a block", one, other);
        return std::pair(sharing == positions.size() ? "one draw serves every element of a block"
                         : sharing > 2
                             ? fmt::format("{} elements of a block share one draw, among them {}", sharing, pair)
                         : is_copy(counts) ? pair + " share a draw"
                                           : fmt::format("the draws of {} depend on each other", pair),
                         fmt::format("at positions {} and {} {}", one, other, describe_table(counts)));
      }));
}

/// A draw that is taken at another index can be that of another position in the next block.
void search_next_block(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  const std::vector<std::size_t> positions = matrix.positions();
  std::tuple<double, std::size_t, std::size_t> best{0, 0, 0};
  for (const std::size_t one : positions) {
    for (const std::size_t other : positions) {
      const std::size_t distance = rows.size() + other - one;
      if (other == one || (distance > 64 && !std::has_single_bit(distance))) continue;
      const double score = stats::surprise(pair_up(rows[one], rows[other], 1));
      if (score > 1.1 * std::get<0>(best)) best = {score, one, other};
    }
  }
  const auto [score, one, other] = best;
  if (score < suspicious_score) return;
  const auto table = [one = one, other = other](const std::vector<Outcomes>& fresh) {
    return pair_up(fresh[one], fresh[other], 1);
  };
  // What is shared more widely shows here too, and has a plainer name.
  suspects.push_back(suspect_of(matrix, std::min(score / 2, suspicious_score), one, table,
                                [one = one, other = other](const auto&, const auto& counts) {
                                  return std::pair(
                                      fmt::format("position {} of a block and position {} of the next {}", one, other,
                                                  is_copy(counts) ? "share a draw" : "share randomness"),
                                      "at those positions " + describe_table(counts));
                                }));
}

void search_lags(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  std::tuple<double, std::size_t, std::size_t, int> best{0, 0, 0, 0};
  for (std::size_t lag = 1; lag < matrix.blocks_in_call(); lag += lag < 4 ? 1 : lag) {
    for (const std::size_t position : matrix.positions()) {
      for (const int phase : {0, 1}) {
        const double score = stats::surprise(pair_up_within(rows[position], lag, phase));
        if (score > 1.1 * std::get<0>(best)) best = {score, position, lag, phase};
      }
    }
  }
  const auto [score, position, lag, phase] = best;
  if (score < suspicious_score) return;
  const auto table = [position = position, lag = lag, phase = phase](const std::vector<Outcomes>& fresh) {
    return pair_up_within(fresh[position], lag, phase);
  };
  // Blocks that copy each other make their positions look dependent too, so they are tried first.
  suspects.push_back(suspect_of(
      matrix, is_copy(table(rows)) ? exact_copy : score, position, table,
      [positions = matrix.positions(), position = position, lag = lag](const auto& fresh, const auto& counts) {
        const auto is_alike = [&](std::size_t i) { return is_copy(pair_up(fresh[position], fresh[i], 0)); };
        return std::pair(std::ranges::all_of(positions, is_alike) && is_copy(counts)
                             ? "one draw serves all the elements of several blocks"
                             : fmt::format("blocks b and b + {} of a call {}", lag,
                                           is_copy(counts) ? "use the same draws" : "share randomness"),
                         fmt::format("at position {} of each {}", position, describe_table(counts)));
      }));
}

/// How often one row went up against how often another did.
stats::PairCounts compare_rows(const Outcomes& row, const Outcomes& usual) {
  return stats::two_samples(row.ups(), row.size(), usual.ups(), usual.size());
}

/// The rows that went up least and most often, and the one that is nearest to fair among those in the middle.
std::array<std::size_t, 3> extremes(const std::vector<Outcomes>& rows, std::vector<std::size_t> order) {
  std::ranges::stable_sort(order, {}, [&](std::size_t position) { return rows[position].ups(); });
  const auto unfairness = [&](std::size_t position) {
    return std::abs(static_cast<Real>(rows[position].ups()) / static_cast<Real>(rows[position].size()) -
                    middle_position);
  };
  return {order.front(), order.back(),
          std::ranges::min({order[order.size() / 3], order[2 * order.size() / 3]}, {}, unfairness)};
}

/// A kernel may have other code for the first or the last elements of a call, where the cast has the pin.
void search_ends(const BlockProber& prober, const BlockMatrix& matrix, std::vector<Suspect>& suspects) {
  const std::size_t size = prober.calls.block;
  const std::size_t calls = std::clamp<std::size_t>(prober.session.scaled(1 << 20) / matrix.short_length(), 128, 512);
  const std::vector<Outcomes> rows = matrix.draw_ends(calls);
  std::vector<std::size_t> order;
  for (const std::size_t position : matrix.positions()) order.insert(order.end(), {position, size + position});
  const auto [least, most, usual] = extremes(rows, order);
  const auto index = [=](std::size_t row) { return row < size ? row : matrix.short_length() - 2 * size + row; };
  for (const std::size_t row : {least, most}) {
    const double score = stats::surprise(compare_rows(rows[row], rows[usual]));
    if (score < suspicious_score) continue;
    const auto table = [=, usual = usual] {
      const std::vector<Outcomes> fresh = matrix.draw_ends(4 * calls);
      return compare_rows(fresh[row], fresh[usual]);
    };
    suspects.push_back(
        {-1 - 1 / score, [=](bool) { return stats::log_p_dependent(table()); },
         [=, usual = usual] {
           const stats::PairCounts counts = table();
           Finding finding = matrix.finding(
               row % size, fmt::format("element {} of a call of {} is not fair", index(row), matrix.short_length()),
               fmt::format("it went up in {} of {} calls, and element {} in {}", count_text(counts.both),
                           count_text(counts.first), index(usual), count_text(counts.second - counts.both)),
               "unfair-position");
           finding.witness->index = index(row);
           finding.witness->length = matrix.short_length();
           return finding;
         }});
  }
}

void search_fairness(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  const auto [least, most, usual] = extremes(rows, matrix.positions());
  for (const std::size_t position : {least, most}) {
    const auto table = [=, usual = usual](const std::vector<Outcomes>& fresh) {
      return compare_rows(fresh[position], fresh[usual]);
    };
    const double score = stats::surprise(table(rows));
    if (score < suspicious_score) continue;
    // Shared draws make totals vary too, so this is tried after the others.
    suspects.push_back(suspect_of(
        matrix, -1 / score, position, table,
        [=, usual = usual](const auto&, const stats::PairCounts& counts) {
          return std::pair(fmt::format("position {} of a block is {}", position,
                                       counts.both % counts.first == 0 ? "stuck" : "not fair"),
                           fmt::format("it went up in {} of {} blocks, and position {} in {}", count_text(counts.both),
                                       count_text(counts.first), usual, count_text(counts.second - counts.both)));
        },
        "unfair-position"));
  }
}

std::vector<Suspect> search_within(const BlockMatrix& matrix, const std::vector<Outcomes>& rows) {
  std::vector<Suspect> suspects;
  for (const auto search : {search_pairs, search_lags, search_next_block, search_fairness})
    search(matrix, rows, suspects);
  return suspects;
}

/// The rows hold call after call, so one call's length is the lag to the next.
std::vector<Suspect> search_calls(const BlockMatrix& matrix, const std::vector<Outcomes>& rows) {
  const std::size_t lag = matrix.blocks_in_call();
  std::pair<double, std::size_t> best{0, 0};
  for (const std::size_t position : matrix.positions()) {
    const stats::PairCounts counts = pair_up_within(rows[position], lag, 0);
    const double score = stats::surprise(counts);
    // Blocks that copy each other make the few calls agree or differ throughout, and are a matter for `lanes`.
    if (score > 1.1 * best.first && !is_copy(pair_up_within(rows[position], 1, 0))) best = {score, position};
  }
  const auto [score, position] = best;
  if (score < suspicious_score) return {};
  const auto table = [lag, position = position](const std::vector<Outcomes>& fresh) {
    return pair_up_within(fresh[position], lag, 0);
  };
  return {suspect_of(
      matrix, score, position, table,
      [position = position](const auto&, const stats::PairCounts& counts) {
        return std::pair(is_copy(counts) ? "calls use the same draws" : "calls share randomness",
                         fmt::format("at position {} in two calls {}", position, describe_table(counts)));
      },
      "calls-share-draws")};
}

/// With the pin in these three places, every pair of positions is free in one of them.
std::array<std::size_t, 3> places_of_pin(const BlockProber& prober) {
  return {prober.calls.block - 1, prober.calls.block / 2, 0};
}

/// Returns whether the draws are independent, or cannot be compared, with the pin at the position `top`.
bool test_draws_under_pin(const BlockProber& prober, std::size_t top, BlockVerdicts& verdicts) {
  const BlockMatrix matrix(prober, top);
  BlockVerdicts found;
  std::vector<Outcomes> rows;
  try {
    rows = matrix.draw();
  } catch (const ScaleMoved&) {
    return true;
  }
  // Calls that repeat make their elements look dependent too.
  if (!prober.calls.signature.randomness.has_words())
    settle(prober, found, CheckId::streams, [&] { return search_calls(matrix, rows); });
  const bool calls_repeat = found.failed(CheckId::streams);
  if (!calls_repeat) settle(prober, found, CheckId::lanes, [&] { return search_within(matrix, rows); });
  if (!calls_repeat && !found.failed(CheckId::lanes) && !prober.calls.scheme.is_given() &&
      top != prober.calls.block / 2) {
    settle(prober, found, CheckId::lanes, [&] {
      std::vector<Suspect> suspects;
      search_ends(prober, matrix, suspects);
      return suspects;
    });
  }
  const CheckId id = calls_repeat ? CheckId::streams : CheckId::lanes;
  if (!found.failed(id)) return true;

  Finding& finding = found.statuses[id].findings.front();
  finding.message = fmt::format("under {}, {}", name_scaling(prober, prober.pin->scaling), finding.message);
  if (calls_repeat) {
    prober.session.independence.calls = false;
    finding.fix = "use the seed, or advance the generator, under every scaling";
  } else if (prober.calls.scheme.is_given()) {
    finding.message += fmt::format(", taking each {} elements as a block", prober.calls.block);
  }
  verdicts.add(id, std::move(finding));
  verdicts.statuses[id].covered = Evidence::sampled;
  return false;
}

}  // namespace

void test_draws_elsewhere(const BlockProber& prober, BlockVerdicts& verdicts) {
  for (const std::optional<Pin> pin : plan_pins(prober)) {
    for (const std::size_t top : places_of_pin(prober)) {
      if (!test_draws_under_pin({prober.session, prober.calls, prober.targets, pin}, top, verdicts)) return;
    }
  }
}

void test_block_draws(const BlockProber& prober, BlockVerdicts& verdicts) {
  settle(prober, verdicts, CheckId::lanes, [&] {
    std::vector<Suspect> suspects;
    for (const std::size_t top : places_of_pin(prober)) {
      const BlockMatrix matrix(prober, top);
      std::ranges::move(search_within(matrix, matrix.draw()), std::back_inserter(suspects));
      if (top != prober.calls.block / 2) search_ends(prober, matrix, suspects);
      if (std::ranges::any_of(suspects, [](const Suspect& suspect) { return suspect.priority > 100; })) break;
    }
    return suspects;
  });
  if (verdicts.failed(CheckId::lanes)) verdicts.preferred.insert(CheckId::lanes);
}

}  // namespace sraudit::quantiser
