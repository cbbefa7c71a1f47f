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

/// Throws ScaleMoved unless the first `size` elements of a call have one scale.
void require_one_scale(const Bench& bench, const Call& done, std::size_t size) {
  const std::size_t blocks = size / bench.calls.block;
  if (simd::run_length(done.results[1], blocks) != blocks) throw ScaleMoved{};
}

/// How a call wrote the input's result that is farther from zero.
Code upper_result(const Bench& bench, const Call& done, std::size_t size, Code x) {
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
      require_one_scale(*bench_, done, blocks * size);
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

  /// The length of the calls of `draw_ends`.
  std::size_t short_length() const { return std::max(3 * bench_->calls.block, bench_->calls.scheme.granule()); }

  /// The first block of a short call and then its last, call after call. The tensor's largest input lies between.
  std::vector<Outcomes> draw_ends(std::size_t calls) const {
    const std::size_t size = bench_->calls.block;
    const std::size_t length = short_length();
    const Code anchor = bench_->pin->setting.anchor;
    std::vector<Outcomes> rows(2 * size, Outcomes(calls));
    for (std::size_t made = 0; made < calls; ++made) {
      const Call call = bench_->calls.prepare(length, {});
      repeat_block(call.x(), trial().x, length / size);
      if (anchor != 0) simd::fill(call.x().from(static_cast<std::ptrdiff_t>(size)), size, anchor);
      const Call done = bench_->calls.draw(bench_->session, call);
      if (bench_->calls.scale_codes(done, 0) != bench_->calls.scale_codes(done, length / size - 1)) throw ScaleMoved{};
      const Code up = upper_result(*bench_, done, length, x_);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        if (done.y().get(row < size ? row : length - 2 * size + row) == up) rows[row].set(made);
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
Suspect suspect_of(const BlockMatrix& matrix, double priority, std::size_t position, Table table, const Name& name) {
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
  return {2 * row.size(), row.size(), row.ups() + usual.ups(), row.ups()};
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
void search_ends(const Bench& bench, const BlockMatrix& matrix, std::vector<Suspect>& suspects) {
  const std::size_t size = bench.calls.block;
  const std::size_t calls = std::clamp<std::size_t>(bench.session.scaled(1 << 20) / matrix.short_length(), 128, 512);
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
                           count_text(counts.first), index(usual), count_text(counts.second - counts.both)));
           finding.witness->index = index(row);
           finding.witness->length = matrix.short_length();
           return finding;
         }});
  }
}

void search_fairness(const BlockMatrix& matrix, const std::vector<Outcomes>& rows, std::vector<Suspect>& suspects) {
  const auto [least, most, fair] = extremes(rows, matrix.positions());
  const std::size_t usual = fair;
  for (const std::size_t position : {least, most}) {
    const auto table = [=](const std::vector<Outcomes>& fresh) { return compare_rows(fresh[position], fresh[usual]); };
    const double score = stats::surprise(table(rows));
    if (score < suspicious_score) continue;
    // Shared draws make totals vary too, so this is tried after the others.
    suspects.push_back(
        suspect_of(matrix, -1 / score, position, table, [=](const auto&, const stats::PairCounts& counts) {
          return std::pair(fmt::format("position {} of a block is {}", position,
                                       counts.both % counts.first == 0 ? "stuck" : "not fair"),
                           fmt::format("it went up in {} of {} blocks, and position {} in {}", count_text(counts.both),
                                       count_text(counts.first), usual, count_text(counts.second - counts.both)));
        }));
  }
}

/// Which elements went up in each output, in the order of x. The pin is on the diagonal, so that it is in every row
/// and every column.
std::array<Outcomes, 2> draw_outputs(const Bench& bench, std::size_t tiles, std::optional<std::uint64_t> seed) {
  const Calls& calls = bench.calls;
  const Code x = middling_input(bench);
  std::vector<Code> tile(calls.block * (calls.scheme.second == Second::columns ? calls.block : 4), x);
  for (std::size_t row = 0; row < tile.size() / calls.block; ++row) tile[row * calls.block + row] = bench.pin->x;
  const std::size_t size = tiles * tile.size();
  Call call = calls.prepare(size, bench.pin->setting);
  repeat_block(call.x(), tile, tiles);
  call.seed = seed.value_or(0);
  if (seed) Calls::pay(bench.session, call);
  Call done = seed ? calls.run(call) : calls.draw(bench.session, call);
  const std::size_t payload = size - size / calls.block;
  std::array outputs{Outcomes(payload), Outcomes(payload)};
  for (Outcomes& outcomes : outputs) {
    require_one_scale(bench, done, size);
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

/// The two outputs of one call, or with a `step` the second output of a seed and the first of the seed that much later.
std::array<Outcomes, 2> draw_pair(const Bench& bench, std::size_t tiles, int step) {
  if (step == 0) return draw_outputs(bench, tiles, {});
  const std::uint64_t seed = bench.session.fresh_seed();
  const std::uint64_t other = (seed + step) & low_mask(bench.calls.signature.randomness.bits);
  return {draw_outputs(bench, tiles, other)[0], draw_outputs(bench, tiles, seed)[1]};
}

/// Whether each output's total is above its mean, call after call. Draws that are shared in any order show in this.
stats::PairCounts compare_totals(const Bench& bench, std::size_t tiles, std::size_t calls, int step) {
  std::array<std::uint64_t, 2> sums{};
  constexpr std::uint64_t pilots = 32;
  stats::PairCounts counts{calls};
  for (std::size_t call = 0; call < pilots + calls; ++call) {
    const auto [first, second] = draw_pair(bench, tiles, step);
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

std::vector<Suspect> search_outputs(const Bench& bench, int step) {
  const auto finding = [&bench, step](const char* how, const std::string& observed) {
    Finding made = BlockMatrix(bench, 0).finding(
        1,
        fmt::format("{} share randomness{}",
                    step == 0
                        ? "the two outputs of a call"
                        : fmt::format("the second output of the seed s and the first of s {} 1", step > 0 ? '+' : '-'),
                    how),
        "");
    made.expected = "each output has draws of its own";
    made.observed = fmt::format("on x = {}, {}", input_text(bench.from(), middling_input(bench)), observed);
    made.fix = "give the second output a stream of its own, or go on from where the first one's draws end";
    return made;
  };
  const std::size_t tile = bench.calls.block * (bench.calls.scheme.second == Second::columns ? bench.calls.block : 4);
  const auto same_element = [&bench, tile, step] {
    const auto [first, second] =
        draw_pair(bench, (std::size_t{1} << (step == 0 ? 18 : 14)) / tile + (step == 0 ? 0 : 1), step);
    return pair_up(first, second, 0);
  };
  std::vector<Suspect> suspects;
  if (stats::surprise(same_element()) >= suspicious_score) {
    suspects.push_back(
        {exact_copy, [=](bool) { return stats::log_p_dependent(same_element()); },
         [=] { return finding("", "for the two copies of an element " + describe_table(same_element())); }});
  }
  // How threads share out the elements may depend on the length.
  for (const std::size_t tiles :
       {std::size_t{1}, std::max<std::size_t>(bench.session.scaled(1 << 14, 1 << 12) / tile, 2)}) {
    const std::size_t calls =
        std::clamp<std::size_t>(bench.session.scaled(step == 0 ? 1 << 21 : 1 << 17) / (tiles * tile), 128, 1024);
    const double score = stats::surprise(compare_totals(bench, tiles, calls, step));
    if (score < 8) continue;
    const auto fresh = [=, &bench] { return compare_totals(bench, tiles, score > 64 ? calls : 4 * calls, step); };
    suspects.push_back(
        {score, [=](bool) { return stats::log_p_dependent(fresh()); },
         [=] {
           return finding(
               ", at different elements",
               fmt::format("over calls of {} elements, their counts of results that go up are correlated by {:.2f}",
                           tiles * tile, correlation(fresh())));
         }});
  }
  return suspects;
}

void settle(const Bench& bench, Dossier& dossier, CheckId id, const std::function<std::vector<Suspect>()>& search) {
  try {
    if (!bench.pin) throw ScaleMoved{};
    std::vector<Suspect> suspects = search();
    if (const Suspect* confirmed = first_confirmed(bench.session, suspects, false))
      dossier.statuses[id].findings.push_back(confirmed->finding());
  } catch (const ScaleMoved&) {
    dossier.statuses[id].unresolved = "draws cannot be compared, because no largest input holds the scale fixed";
  }
}

}  // namespace

void test_block_draws(const Bench& bench, Dossier& dossier) {
  settle(bench, dossier, CheckId::lanes, [&] {
    std::vector<Suspect> suspects;
    // With the pin in three places, every pair of positions is free in one of them.
    for (const std::size_t top : {bench.calls.block - 1, bench.calls.block / 2, std::size_t{0}}) {
      const BlockMatrix matrix(bench, top);
      const std::vector<Outcomes> rows = matrix.draw();
      for (const auto search : {search_pairs, search_lags, search_fairness}) search(matrix, rows, suspects);
      if (top != bench.calls.block / 2) search_ends(bench, matrix, suspects);
      if (std::ranges::any_of(suspects, [](const Suspect& suspect) { return suspect.priority > 100; })) break;
    }
    return suspects;
  });
  if (dossier.failed(CheckId::lanes)) dossier.preferred.insert(CheckId::lanes);
}

void test_outputs(const Bench& bench, Dossier& dossier) {
  settle(bench, dossier, CheckId::lanes, [&] { return search_outputs(bench, 0); });
  for (const int step : {1, -1}) {
    if (bench.calls.signature.randomness.has_seed() && !dossier.failed(CheckId::lanes) &&
        !dossier.failed(CheckId::streams))
      settle(bench, dossier, CheckId::streams, [&] { return search_outputs(bench, step); });
  }
}

}  // namespace sraudit::quantiser
