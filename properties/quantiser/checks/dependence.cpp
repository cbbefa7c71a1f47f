// Dependence between the positions of a block and between blocks, and positions that are not fair.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/quantiser/blocks/matrix.hpp>
#include <sraudit/properties/quantiser/blocks/plan.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

bool is_copy(const stats::PairCounts& counts) { return correlation(counts) > 0.99; }

std::size_t count_copies(const std::vector<Outcomes>& rows, std::size_t one, std::span<const std::size_t> positions) {
  return std::ranges::count_if(positions, [&](std::size_t i) { return is_copy(pair_up(rows[one], rows[i], 0)); });
}

/// A table of fresh draws, with what it would mean.
template <class Table, class Name>
Suspect suspect_of(const BlockMatrix& matrix, double priority, std::size_t position, Table table, const Name& name,
                   Cause cause = "shared-draws") {
  return {priority, [=](bool) { return stats::log_p_dependent(table(matrix.draw(16))); },
          [=] {
            const std::vector<Outcomes> rows = matrix.draw();
            const auto [message, observed] = name(rows, table(rows));
            Finding finding = matrix.finding(position, message, observed, cause);
            if (cause != Cause("unfair-position")) weigh_pair(finding, correlation(table(rows)), {});
            return finding;
          }};
}

/// The position `one` of a block, and the position `other` of the block `lag` later.
struct Pairing {
  std::size_t one = 0;
  std::size_t other = 0;
  std::size_t lag = 0;
  int phase = 0;
  double score = 0;

  stats::PairCounts operator()(const std::vector<Outcomes>& rows) const {
    return one == other ? pair_up_within(rows[one], lag, phase)
                        : pair_up(rows[one], rows[other], static_cast<std::ptrdiff_t>(lag));
  }

  /// Becomes the rival if that is clearly more dependent. Among copies the first is the plainest.
  void compare(Pairing rival, const std::vector<Outcomes>& rows, const Independence& known) {
    if (!is_open(known, rival.lag * rows.size() + rival.other - rival.one)) return;
    rival.score = stats::surprise(rival(rows)) / known.sharers(rows.size() * rows.front().size());
    if (rival.score > 1.1 * score) *this = rival;
  }
};

void search_pairs(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  const std::vector<std::size_t> positions = matrix.paired_positions();
  Pairing best;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    for (std::size_t j = i + 1; j < positions.size(); j += j - i < 64 ? 1 : j - i)
      best.compare({positions[i], positions[j]}, rows, matrix.independence());
  }
  if (best.score < suspicious_score) return;
  suspects.push_back(suspect_of(matrix, best.score, best.other, best, [=](const auto& fresh, const auto& counts) {
    const std::size_t sharing = count_copies(fresh, best.one, matrix.positions());
    const std::string pair = fmt::format("positions {} and {}", best.one, best.other);
    return std::pair(sharing == matrix.positions().size() ? "one draw serves every element of a block"
                     : sharing > 2
                         ? fmt::format("{} elements of a block share one draw, among them {} of a block", sharing, pair)
                     : is_copy(counts) ? pair + " of a block share a draw"
                                       : fmt::format("the draws of {} of a block depend on each other", pair),
                     fmt::format("at {} {}", pair, describe_table(counts)));
  }));
}

/// A draw that is taken at another index can be that of another position in the next block.
void search_next_block(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  const std::vector<std::size_t> positions = matrix.paired_positions();
  Pairing best;
  for (const std::size_t one : positions) {
    for (const std::size_t other : positions) {
      const std::size_t distance = rows.size() + other - one;
      if (other != one && (distance <= 64 || std::has_single_bit(distance)))
        best.compare({one, other, 1}, rows, matrix.independence());
    }
  }
  if (best.score < suspicious_score) return;
  const auto name = [=](const auto&, const auto& counts) {
    return std::pair(fmt::format("position {} of a block and position {} of the next {}", best.one, best.other,
                                 is_copy(counts) ? "share a draw" : "share randomness"),
                     "at those positions " + describe_table(counts));
  };
  // What is shared more widely shows here too, and has a plainer name.
  suspects.push_back(suspect_of(matrix, std::min(best.score / 2, suspicious_score), best.one, best, name));
}

void search_lags(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  const std::vector<std::size_t> positions = matrix.paired_positions();
  Pairing best;
  for (std::size_t lag = 1; lag < matrix.blocks_in_call(); lag += lag < 4 ? 1 : lag) {
    for (const std::size_t position : positions) {
      for (const int phase : {0, 1}) best.compare({position, position, lag, phase}, rows, matrix.independence());
    }
  }
  if (best.score < suspicious_score) return;
  const auto name = [=](const auto& fresh, const auto& counts) {
    return std::pair(count_copies(fresh, best.one, positions) == positions.size() && is_copy(counts)
                         ? "one draw serves all the elements of several blocks"
                         : fmt::format("blocks b and b + {} of a call {}", best.lag,
                                       is_copy(counts) ? "use the same draws" : "share randomness"),
                     fmt::format("at position {} of each {}", best.one, describe_table(counts)));
  };
  // Blocks that copy each other make their positions look dependent too, so they are tried first.
  suspects.push_back(suspect_of(matrix, is_copy(best(rows)) ? exact_copy : best.score, best.one, best, name));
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
    const double score =
        stats::surprise(table(rows)) / matrix.independence().repeats(rows.size() * rows.front().size());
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
  Pairing best;
  for (const std::size_t position : matrix.paired_positions()) {
    // Blocks that copy each other make the few calls agree or differ throughout, and are a matter for `lanes`.
    if (!is_copy(pair_up_within(rows[position], 1, 0)))
      best.compare({position, position, matrix.blocks_in_call()}, rows, matrix.independence());
  }
  if (best.score < suspicious_score) return {};
  const auto name = [=](const auto&, const stats::PairCounts& counts) {
    return std::pair(is_copy(counts) ? "calls use the same draws" : "calls share randomness",
                     fmt::format("at position {} in two calls {}", best.one, describe_table(counts)));
  };
  return {suspect_of(matrix, best.score, best.one, best, name, "calls-share-draws")};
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
  if (!prober.calls.signature.randomness.has_words() && !prober.session.population())
    settle(prober, found, CheckId::streams, [&] { return search_calls(matrix, rows); });
  const bool calls_repeat = found.failed(CheckId::streams);
  if (!calls_repeat) settle(prober, found, CheckId::lanes, [&] { return search_within(matrix, rows); });
  if (!calls_repeat && !found.failed(CheckId::lanes) && !prober.calls.scheme.is_given() &&
      top != prober.calls.block / 2 && !prober.calls.is_large()) {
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
    prober.session.rely_on({.is_one_in_call = true, .calls = Independence::Calls::sharing});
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
      if (prober.calls.is_large()) break;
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
