// Dependence in the geometry of blocks, with every element at its true position. It compares outcomes with each other
// and never with the reference. A kernel that takes its bits is given independent words.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/block_checks.hpp>
#include <sraudit/properties/dependence.hpp>
#include <sraudit/properties/simd.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit::quantiser {
namespace {

/// Not one half, at which many faults look fair.
constexpr Real middle_position = 0.4375L;

/// An input that is left to chance under the pin.
Code middling_input(const Bench& bench) {
  const Scaling& scaling = bench.pin->scaling;
  const Real top = std::abs(place_of(bench.to(), real_of(bench.from(), bench.pin->x) * scaling.tensor / scaling.scale));
  const Real place = std::min(std::floor(top / 2), Real{2}) + middle_position;
  return bench.targets.input_at(scaling.scale < 0 ? -place : place, scaling);
}

/// The larger of the results that the input gives in a call. Throws ScaleMoved unless the pin held.
Code upper_result(const Bench& bench, const Call& done, std::size_t size, Code x) {
  const std::size_t blocks = size / bench.calls.block;
  if (simd::run_length(done.results[1], blocks) != blocks) throw ScaleMoved{};
  // The magnitude of the target decides, and not what this call happened to give, which may be all of one kind.
  const Scaling scaling = bench.calls.scaling(done, 0, bench.pin->setting);
  const Target target = bench.targets.of(real_of(bench.from(), x), scaling);
  const Real away = target.value < 0 ? target.first : target.last;
  std::optional<Code> other;
  for (std::size_t i = 0; i < size; ++i) {
    if (done.x().get(i) != x || done.y().get(i) == other) continue;
    other = done.y().get(i);
    if (bench.targets.read(*other, scaling) == away) return *other;
  }
  return Session::poison;
}

/// Blocks of one input beside the pin. Row i has the outcomes of position i, block after block.
class BlockMatrix {
 public:
  BlockMatrix(const Bench& bench, std::size_t top) : bench_(&bench), top_(top), x_(middling_input(bench)) {}

  std::size_t blocks_in_call() const {
    return std::bit_floor(std::max<std::size_t>(bench_->session.scaled(1 << 17, 1 << 14) / bench_->calls.block, 64));
  }

  std::vector<Outcomes> draw(std::size_t calls = 8) const {
    const std::size_t size = bench_->calls.block;
    const std::size_t blocks = blocks_in_call();
    std::vector<Outcomes> rows(size, Outcomes(calls * blocks));
    for (std::size_t made = 0; made < calls; ++made) {
      const Call call = bench_->calls.prepare(blocks * size, bench_->pin->setting);
      repeat_block(call.x(), trial().x, blocks);
      const Call done = bench_->calls.draw(bench_->session, call);
      std::vector<std::uint64_t> ups(blocks * size / 64 + 1);
      simd::mark(done.y(), blocks * size, upper_result(*bench_, done, blocks * size, x_), ups.data());
      for (std::size_t word = 0; word < ups.size(); ++word) {
        for (std::uint64_t bits = ups[word]; bits != 0; bits &= bits - 1) {
          const auto index = static_cast<std::uint32_t>(64 * word + std::countr_zero(bits));
          rows[index % static_cast<std::uint32_t>(size)].set(made * blocks + index / static_cast<std::uint32_t>(size));
        }
      }
    }
    return rows;
  }

  Finding finding(std::size_t position, std::string message, const std::string& observed) const {
    const Source source{.lane = position, .length = blocks_in_call() * bench_->calls.block};
    Finding made = finding_at(*bench_, trial(), position, source, std::move(message));
    made.witness->word.reset(), made.witness->seed.reset();
    made.expected = "each element has a draw of its own";
    made.observed = fmt::format("in blocks of x = {}, with {} at position {}, {}", input_text(bench_->from(), x_),
                                input_text(bench_->from(), bench_->pin->x), top_, observed);
    made.fix = bench_->calls.signature.randomness.has_words()
                   ? "round element i with word i"
                   : "take fresh random bits for every element, keyed by its index in the whole call";
    return made;
  }

  std::vector<std::size_t> positions() const {
    std::vector<std::size_t> all;
    for (std::size_t i = 0; i < bench_->calls.block; ++i) {
      if (i != top_) all.push_back(i);
    }
    return all;
  }

 private:
  Trial trial() const {
    Trial made{std::vector<Code>(bench_->calls.block, x_), top_, bench_->pin->setting};
    made.x[top_] = bench_->pin->x;
    return made;
  }

  const Bench* bench_;
  std::size_t top_;
  Code x_;
};

bool is_copy(const stats::PairCounts& counts) { return correlation(counts) > 0.99; }

/// A table of fresh draws, with what it would mean.
template <class Table, class Name>
Suspect suspect_of(const BlockMatrix& matrix, double priority, std::size_t position, Table table, Name name) {
  return {priority, [=](bool) { return stats::log_p_dependent(table(matrix.draw(16))); },
          [=] {
            const std::vector<Outcomes> rows = matrix.draw();
            const auto [message, observed] = name(rows, table(rows));
            return matrix.finding(position, message, observed);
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
  const auto table = [one = one, other = other](const std::vector<Outcomes>& fresh) { return pair_up(fresh[one], fresh[other], 0); };
  suspects.push_back(suspect_of(matrix, score, other, table, [=, one = one, other = other](const auto& fresh, const auto& counts) {
    const auto sharing = static_cast<std::size_t>(
        std::ranges::count_if(positions, [&](std::size_t i) { return is_copy(pair_up(fresh[one], fresh[i], 0)); }));
    const bool across_blocks = is_copy(pair_up_within(fresh[one], 1, 0));
    const std::string pair = fmt::format("positions {} and {} of a block", one, other);
    return std::pair(sharing == positions.size()
                         ? (across_blocks ? "one draw serves all the elements of several blocks" : "one draw serves every element of a block")
                     : sharing > 2     ? fmt::format("{} elements of a block share one draw, among them {}", sharing, pair)
                     : is_copy(counts) ? pair + " share a draw"
                                       : fmt::format("the draws of {} depend on each other", pair),
                     fmt::format("at positions {} and {} {}", one, other, describe_table(counts)));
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
  suspects.push_back(suspect_of(matrix, score, position, table, [position = position, lag = lag](const auto&, const auto& counts) {
    return std::pair(fmt::format("blocks b and b + {} of a call {}", lag, is_copy(counts) ? "use the same draws" : "share randomness"),
                     fmt::format("at position {} of each {}", position, describe_table(counts)));
  }));
}

void search_fairness(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  std::vector<std::size_t> order = matrix.positions();
  std::ranges::stable_sort(order, {}, [&](std::size_t position) { return rows[position].ups(); });
  const std::size_t usual = order[order.size() / 2];
  for (const std::size_t position : {order.front(), order.back()}) {
    const auto table = [=](const std::vector<Outcomes>& fresh) {
      const std::uint64_t ups = fresh[position].ups();
      return stats::PairCounts{2 * fresh[position].size(), fresh[position].size(), ups + fresh[usual].ups(), ups};
    };
    const double score = stats::surprise(table(rows));
    if (score < suspicious_score) continue;
    // Shared draws make totals vary too, so this is tried after the others.
    suspects.push_back(suspect_of(matrix, -1 / score, position, table, [=](const auto&, const stats::PairCounts& counts) {
      return std::pair(fmt::format("position {} of a block is {}", position, counts.both % counts.first == 0 ? "stuck" : "not fair"),
                       fmt::format("it went up in {} of {} blocks, and position {} in {}", count_text(counts.both),
                                   count_text(counts.first), usual, count_text(counts.second - counts.both)));
    }));
  }
}

/// Which elements went up in each output, in the order of x. The pin is on the diagonal, so that it is in every row
/// and every column.
std::array<Outcomes, 2> draw_outputs(const Bench& bench, std::size_t tiles) {
  const Calls& calls = bench.calls;
  const Code x = middling_input(bench);
  std::vector<Code> tile(calls.block * (calls.scheme.second == Second::columns ? calls.block : 4), x);
  for (std::size_t row = 0; row < tile.size() / calls.block; ++row) tile[row * calls.block + row] = bench.pin->x;
  const std::size_t size = tiles * tile.size();
  const Call call = calls.prepare(size, bench.pin->setting);
  repeat_block(call.x(), tile, tiles);
  Call done = calls.draw(bench.session, call);
  const std::size_t payload = size - size / calls.block;
  std::array outputs{Outcomes(payload), Outcomes(payload)};
  for (Outcomes& outcomes : outputs) {
    const Code up = upper_result(bench, done, size, x);
    for (std::size_t i = 0, next = 0; i < size; ++i) {
      if (tile[i % tile.size()] != x) continue;
      if (done.y().get(i) == up) outcomes.set(next);
      ++next;
    }
    const std::size_t place = calls.scheme.place_of_output(1);
    done.results[0] = done.results.at(place), done.results[1] = done.results.at(place + 1);
  }
  return outputs;
}

/// Whether each output's total is above its mean, call after call. Draws that are shared in any order show in this.
stats::PairCounts compare_totals(const Bench& bench, std::size_t tiles, std::size_t calls) {
  std::array<std::uint64_t, 2> sums{};
  constexpr std::uint64_t pilots = 32;
  stats::PairCounts counts{calls};
  for (std::size_t call = 0; call < pilots + calls; ++call) {
    const auto [first, second] = draw_outputs(bench, tiles);
    if (call < pilots) {
      sums[0] += first.ups(), sums[1] += second.ups();
      continue;
    }
    const bool one = pilots * first.ups() > sums[0];
    const bool other = pilots * second.ups() > sums[1];
    counts.first += one ? 1 : 0, counts.second += other ? 1 : 0, counts.both += one && other ? 1 : 0;
  }
  return counts;
}

void settle(const Bench& bench, Dossier& dossier, const std::function<std::vector<Suspect>()>& search) {
  Status& status = dossier.statuses[CheckId::lanes];
  try {
    if (!bench.pin) throw ScaleMoved{};
    std::vector<Suspect> suspects = search();
    if (const Suspect* confirmed = first_confirmed(bench.session, suspects, false)) status.findings.push_back(confirmed->finding());
  } catch (const ScaleMoved&) {
    status.unresolved = "draws cannot be compared, because no largest input holds the scale fixed";
  }
}

}  // namespace

void test_block_draws(const Bench& bench, Dossier& dossier) {
  settle(bench, dossier, [&] {
    std::vector<Suspect> suspects;
    // With the pin in three places, every pair of positions is free in one of them.
    for (const std::size_t top : {bench.calls.block - 1, bench.calls.block / 2, std::size_t{0}}) {
      const BlockMatrix matrix(bench, top);
      const std::vector<Outcomes> rows = matrix.draw();
      for (const auto search : {search_pairs, search_lags, search_fairness}) search(matrix, rows, suspects);
      if (std::ranges::any_of(suspects, [](const Suspect& suspect) { return suspect.priority > 100; })) break;
    }
    return suspects;
  });
  if (dossier.failed(CheckId::lanes)) dossier.preferred.insert(CheckId::lanes);
}

void test_outputs(const Bench& bench, Dossier& dossier) {
  settle(bench, dossier, [&] {
    const auto finding = [&](const char* how, const std::string& observed) {
      Finding made = BlockMatrix(bench, 0).finding(1, fmt::format("the two outputs of a call share randomness{}", how), "");
      made.expected = "each output has draws of its own";
      made.observed = fmt::format("on x = {}, {}", input_text(bench.from(), middling_input(bench)), observed);
      made.fix = "give the second output a stream of its own, or go on from where the first one's draws end";
      return made;
    };
    const std::size_t tile = bench.calls.block * (bench.calls.scheme.second == Second::columns ? bench.calls.block : 4);
    const auto same_element = [&bench, tile] {
      const auto [first, second] = draw_outputs(bench, (std::size_t{1} << 18) / tile);
      return pair_up(first, second, 0);
    };
    std::vector<Suspect> suspects;
    if (stats::surprise(same_element()) >= suspicious_score) {
      suspects.push_back({exact_copy, [=](bool) { return stats::log_p_dependent(same_element()); },
                          [=] { return finding("", "for the two copies of an element " + describe_table(same_element())); }});
    }
    // How threads share out the elements may depend on the length.
    for (const std::size_t tiles : {std::size_t{1}, std::max<std::size_t>(bench.session.scaled(1 << 14, 1 << 12) / tile, 2)}) {
      const std::size_t calls = std::clamp<std::size_t>(bench.session.scaled(1 << 21) / (tiles * tile), 128, 1024);
      const double score = stats::surprise(compare_totals(bench, tiles, calls));
      if (score < 8) continue;
      const auto fresh = [=, &bench] { return compare_totals(bench, tiles, score > 64 ? calls : 4 * calls); };
      suspects.push_back({score, [=](bool) { return stats::log_p_dependent(fresh()); },
                          [=] {
                            return finding(", at different elements",
                                           fmt::format("over calls of {} elements, their counts of results that go up are correlated by {:.2f}",
                                                       tiles * tile, correlation(fresh())));
                          }});
    }
    return suspects;
  });
}

}  // namespace sraudit::quantiser
