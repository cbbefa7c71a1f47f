#include <sraudit/properties/dependence/offsets.hpp>

#include <fmt/format.h>
#include <sraudit/properties/calls/batch.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <utility>

namespace sraudit {
namespace {

constexpr std::size_t short_length = 4096;
/// 2^48 draws take a GPU minutes, so a stream need not be longer.
constexpr int most_offset_bits = 48;

std::vector<Code> results_at(Prober& prober, std::span<const Code> x, std::uint64_t seed, std::uint64_t offset) {
  Call call = prober.runner.prepare(x.size());
  prober.cases.load(call, x);
  call.seed = seed;
  call.offset = offset;
  prober.run(call);
  std::vector<Code> y(x.size());
  call.y().read(y);
  return y;
}

Witness witness_at(const Prober& prober, const Probe& probe, const Source& source, std::uint64_t offset) {
  Witness witness = witness_of(prober.cases, probe, source);
  witness.offset = fmt::format("{:#x}", offset);
  return witness;
}

std::optional<Finding> test_split(Prober& prober, const Probe& middle, std::uint64_t offset, std::size_t cut,
                                  std::size_t length = short_length) {
  // Representable inputs are mixed in, for which a kernel may take no draw.
  const Probe exact = prober.cases.probe(middle.stretch, 0);
  const auto probe_at = [&](std::size_t i) -> const Probe& { return i % 7 == 0 ? exact : middle; };
  std::vector<Code> x(length);
  for (std::size_t i = 0; i < length; ++i) x[i] = probe_at(i).x;

  const std::uint64_t seed = prober.fresh_seed();
  const std::vector<Code> whole = results_at(prober, x, seed, offset);
  if (whole != results_at(prober, x, seed, offset)) return std::nullopt;
  std::vector<Code> parts = results_at(prober, std::span(x).first(cut), seed, offset);
  std::ranges::copy(results_at(prober, std::span(x).subspan(cut), seed, offset + cut), std::back_inserter(parts));
  for (std::size_t i = 0; i < length; ++i) {
    if (are_alike(prober.cases, probe_at(i), whole[i], parts[i])) continue;
    return Finding{
        .cause = Cause("depends-on-length"),
        .message = "splitting a call changes its results",
        .witness = witness_at(prober, probe_at(i), {0, seed, i, length}, offset),
        .expected = fmt::format(
            "a call of {} elements at the offset {} should give what calls of {} and {} give at the offsets {} and {}",
            length, offset, cut, length - cut, offset, offset + cut),
        .observed = fmt::format("with the seed {:#x}, element {} is {} in the one and {} in the two", seed, i,
                                name_result(prober.cases, whole[i]), name_result(prober.cases, parts[i])),
        .fix = "take the draw of element i from the seed and offset + i alone, in 64 bits"};
  }
  return std::nullopt;
}

std::optional<Finding> test_splits(Prober& prober, const Probe& middle) {
  // The later ones cross the places where a narrow integer or a float runs out.
  for (const int bit : {0, 10, 16, 24, 31, 32, 40}) {
    for (const std::size_t cut : {2048, 64, 4, 1, 1003, 4095}) {
      const std::uint64_t offset = bit == 0 ? 0 : (std::uint64_t{1} << bit) - (cut % 64 == 0 ? 1024 : 1001);
      if (auto finding = test_split(prober, middle, offset, cut)) return finding;
    }
  }
  // An index within the call may run out too.
  const std::size_t longest = std::min<std::uint64_t>(Workspace::longest_call, Runner::padded(prober.budget / 128));
  return longest > short_length ? test_split(prober, middle, 0, longest / 128 * 64, longest) : std::nullopt;
}

/// How a call at a distant offset may replay the draws of one at the offset 0.
struct Aliasing {
  /// A counter whose high bits are folded into its low ones moves the draws by a word, or a block of the generator.
  std::ptrdiff_t shift = 0;
  /// The high bits are folded into the seed, so the call at the offset 0 has the next one.
  bool next_seed = false;
};

/// The results at the offset 0, and at a distance behind a fresh seed.
std::array<std::vector<Code>, 2> draw_apart(Prober& prober, const Probe& probe, std::uint64_t distance,
                                            bool next_seed) {
  const std::vector<Code> x(short_length, probe.x);
  // An even seed's next one is also that with its low bit flipped.
  const std::uint64_t seed = prober.fresh_seed() & ~std::uint64_t{next_seed ? 1U : 0U};
  return {results_at(prober, x, seed + (next_seed ? 1 : 0), 0), results_at(prober, x, seed, distance)};
}

stats::PairCounts compare(const std::array<std::vector<Code>, 2>& calls, Code up, std::ptrdiff_t shift) {
  const auto one = std::span(calls[0]).subspan(std::max<std::ptrdiff_t>(shift, 0));
  const auto other = std::span(calls[1]).subspan(std::max<std::ptrdiff_t>(-shift, 0));
  stats::PairCounts counts{};
  for (std::size_t i = 0; i < std::min(one.size(), other.size()); ++i) counts.add(one[i] == up, other[i] == up);
  return counts;
}

/// The table of which call an outcome came from against whether it went up.
stats::PairCounts by_call(const stats::PairCounts& counts) {
  return stats::two_samples(counts.first, counts.pairs, counts.second, counts.pairs);
}

std::string sharing_message(int bit, const Aliasing& aliasing) {
  const std::string shifted =
      aliasing.shift == 0 ? "" : fmt::format(", shifted by {} element(s)", std::abs(aliasing.shift));
  return aliasing.next_seed
             ? fmt::format("the seed s at the offset 2^{} shares draws with the seed s + 1 at the offset 0{}", bit,
                           shifted)
             : fmt::format("offsets 2^{} apart share draws{}", bit, shifted);
}

std::optional<Finding> test_distance(Prober& prober, const Probe& middle, int bit, bool next_seed) {
  const std::uint64_t distance = std::uint64_t{1} << bit;
  const auto calls = draw_apart(prober, middle, distance, next_seed);
  const auto score = [&](std::ptrdiff_t shift) { return stats::surprise(compare(calls, middle.up, shift)); };
  const std::ptrdiff_t best = std::ranges::max({0, 1, -1, 2, -2, 4, -4, 8, -8, 16, -16}, {}, score);
  const bool repeats = score(best) > suspicious_score;
  const Aliasing aliasing{repeats ? best : 0, next_seed};
  stats::PairCounts seen = compare(calls, middle.up, aliasing.shift);
  if (!repeats && (next_seed || stats::surprise(by_call(seen)) <= suspicious_score)) return std::nullopt;
  const auto log_p = [&] {
    seen = compare(draw_apart(prober, middle, distance, next_seed), middle.up, aliasing.shift);
    return stats::log_p_dependent(repeats ? seen : by_call(seen));
  };
  if (!is_confirmed(prober, log_p)) return std::nullopt;
  return Finding{.cause = repeats ? Cause("seeds-share-draws") : Cause("unfair-position"),
                 .message = repeats ? sharing_message(bit, aliasing)
                                    : fmt::format("draws are unfair from the offset 2^{} on", bit),
                 .witness = witness_at(prober, middle, {0, 0, 0, short_length}, distance),
                 .expected = fmt::format("{} should get fresh draws at the offset {}", name_input(prober.cases, middle),
                                         count_text(distance)),
                 .observed = repeats ? "there and at the offset 0, " + describe_table(seen)
                                     : fmt::format("{} of {} go up there, and {} at the offset 0", seen.second,
                                                   seen.pairs, seen.first),
                 .fix = "keep all 64 bits of the offset in the generator's counter"};
}

std::optional<Finding> test_distances(Prober& prober, const Probe& middle) {
  for (const bool next_seed : {false, true}) {
    // Seeds that share draws already would only show that again.
    if (next_seed && prober.card[CheckId::streams].failed()) break;
    for (int bit = 12; bit < most_offset_bits; ++bit) {
      if (auto finding = test_distance(prober, middle, bit, next_seed)) return finding;
    }
  }
  return std::nullopt;
}

}  // namespace

void test_offsets(Prober& prober) {
  if (!prober.signature.randomness.has_offset || !prober.cases.home) return;
  const Probe middle = prober.cases.near(*prober.cases.home, middle_position);
  Status& batch = prober.card[CheckId::batch];
  Status& streams = prober.card[CheckId::streams];
  // Neither has its verdict until these have run.
  const auto covered =
      std::pair(std::exchange(batch.covered, std::nullopt), std::exchange(streams.covered, std::nullopt));
  if (auto finding = batch.failed() ? std::nullopt : test_splits(prober, middle))
    batch.findings.push_back(std::move(*finding));
  if (auto finding = prober.independence.lanes ? test_distances(prober, middle) : std::nullopt) {
    finding->witness->seed.reset();
    streams.findings.push_back(std::move(*finding));
  }
  std::tie(batch.covered, streams.covered) = covered;
}

}  // namespace sraudit
