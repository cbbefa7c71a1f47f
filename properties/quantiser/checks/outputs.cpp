// Dependence between the two outputs of a quantiser.
#include <fmt/format.h>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/blocks/matrix.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

/// The elements of a few rows, or of as many as make whole columns.
std::size_t tile_size(const Calls& calls) {
  return calls.block * (calls.scheme.second == Second::columns ? calls.block : 4);
}

/// Which elements went up in each output, in the order of x. The pin is on the diagonal, so that it is in every row
/// and every column.
std::array<Outcomes, 2> draw_outputs(const BlockProber& prober, std::size_t tiles, std::optional<std::uint64_t> seed) {
  const Calls& calls = prober.calls;
  const Code x = middling_input(prober);
  std::vector<Code> tile(tile_size(calls), x);
  for (std::size_t row = 0; row < tile.size() / calls.block; ++row) tile[row * calls.block + row] = prober.pin->x;
  const std::size_t size = tiles * tile.size();
  Call call = calls.prepare(size, prober.pin->setting);
  repeat_block(call.x(), tile, tiles);
  call.seed = seed.value_or(0);
  if (seed) Calls::pay(prober.session, call);
  Call done = seed ? calls.run(call) : calls.draw(prober.session, call);
  const std::size_t payload = size - size / calls.block;
  std::array outputs{Outcomes(payload), Outcomes(payload)};
  for (Outcomes& outcomes : outputs) {
    require_one_scale(prober, done, size);
    const Code up = upper_result(prober, done, size, x);
    for (std::size_t first = 0, next = 0; first < size; first += tile.size()) {
      for (std::size_t i = 0; i < tile.size(); ++i) {
        if (tile[i] != x) continue;
        if (done.y().get(first + i) == up) outcomes.set(next);
        ++next;
      }
    }
    const std::size_t place = calls.scheme.place_of_output(1);
    done.results[0] = done.results.at(place), done.results[1] = done.results.at(place + 1);
  }
  return outputs;
}

/// The two outputs of one call, or with a `step` the second output of a seed and the first of the seed that much later.
std::array<Outcomes, 2> draw_pair(const BlockProber& prober, std::size_t tiles, int step) {
  if (step == 0) return draw_outputs(prober, tiles, {});
  const std::uint64_t seed = prober.session.fresh_seed();
  const std::uint64_t other = (seed + step) & low_mask(prober.calls.signature.randomness.bits);
  return {draw_outputs(prober, tiles, other)[0], draw_outputs(prober, tiles, seed)[1]};
}

/// Whether each output's total is above its mean, call after call. Draws that are shared in any order show in this.
stats::PairCounts compare_totals(const BlockProber& prober, std::size_t tiles, std::size_t calls, int step) {
  std::array<std::uint64_t, 2> sums{};
  constexpr std::uint64_t pilots = 32;
  stats::PairCounts counts{};
  for (std::size_t call = 0; call < pilots + calls; ++call) {
    const auto [first, second] = draw_pair(prober, tiles, step);
    if (call < pilots) {
      sums[0] += first.ups(), sums[1] += second.ups();
      continue;
    }
    counts.add(pilots * first.ups() > sums[0], pilots * second.ups() > sums[1]);
  }
  return counts;
}

std::vector<Suspect> search_outputs(const BlockProber& prober, int step) {
  const auto finding = [&prober, step](const char* how, const std::string& observed) {
    Finding made = BlockMatrix(prober, 0).finding(
        1,
        fmt::format("{} share randomness{}",
                    step == 0
                        ? "the two outputs of a call"
                        : fmt::format("the second output of the seed s and the first of s {} 1", step > 0 ? '+' : '-'),
                    how),
        "", "outputs-share-draws");
    made.expected = "each output has draws of its own";
    made.observed = fmt::format("on x = {}, {}", input_text(prober.from(), middling_input(prober)), observed);
    made.fix = "give the second output a stream of its own, or go on from where the first one's draws end";
    return made;
  };
  const std::size_t tile = tile_size(prober.calls);
  const auto same_element = [&prober, tile, step] {
    const auto [first, second] =
        draw_pair(prober, (std::size_t{1} << (step == 0 ? 18 : 14)) / tile + (step == 0 ? 0 : 1), step);
    return pair_up(first, second, 0);
  };
  std::vector<Suspect> suspects;
  if (stats::surprise(same_element()) >= suspicious_score) {
    suspects.push_back(
        {exact_copy, [=](bool) { return stats::log_p_dependent(same_element()); },
         [=] { return finding("", "for the two copies of an element " + describe_table(same_element())); }});
  }
  // How threads share out the elements may depend on the length.
  const std::size_t longer =
      std::min<std::uint64_t>(prober.session.scaled(1 << 14, 1 << 12), Workspace::longest_call / 2);
  for (const std::size_t tiles : {std::size_t{1}, std::max<std::size_t>(longer / tile, 2)}) {
    const std::size_t calls =
        std::clamp<std::size_t>(prober.session.scaled(step == 0 ? 1 << 21 : 1 << 17) / (tiles * tile), 128, 1024);
    const double score = stats::surprise(compare_totals(prober, tiles, calls, step));
    if (score < 8) continue;
    const auto fresh = [=, &prober] { return compare_totals(prober, tiles, score > 64 ? calls : 4 * calls, step); };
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

}  // namespace

void test_outputs(const BlockProber& prober, BlockVerdicts& verdicts) {
  settle(prober, verdicts, CheckId::lanes, [&] { return search_outputs(prober, 0); });
  for (const int step : {1, -1}) {
    if (prober.calls.signature.randomness.has_seed() && !verdicts.failed(CheckId::lanes) &&
        !verdicts.failed(CheckId::streams))
      settle(prober, verdicts, CheckId::streams, [&] { return search_outputs(prober, step); });
  }
}

}  // namespace sraudit::quantiser
