#include <sraudit/properties/offsets.hpp>

#include <fmt/format.h>
#include <sraudit/properties/batch.hpp>
#include <sraudit/properties/dependence.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/probes.hpp>
#include <sraudit/properties/wording.hpp>
#include <utility>

namespace sraudit {
namespace {

constexpr std::size_t length = 4096;
/// 2^48 draws take a GPU minutes, so a stream need not be longer.
constexpr int most_offset_bits = 48;

std::vector<Code> results_at(Session& session, std::span<const Code> x, std::uint64_t seed, std::uint64_t offset) {
  Call call = session.runner.prepare(x.size());
  call.x().write(x);
  call.seed = seed;
  call.offset = offset;
  session.run(call);
  std::vector<Code> y(x.size());
  call.y().read(y);
  return y;
}

Witness witness_at(const Session& session, const Probe& probe, const Source& source, std::uint64_t offset) {
  Witness witness = witness_of(session, probe, source);
  witness.offset = fmt::format("{:#x}", offset);
  return witness;
}

std::optional<Finding> test_split(Session& session, const Probe& middle, std::uint64_t offset, std::size_t cut) {
  // Representable inputs are mixed in, for which a kernel may take no draw.
  std::vector<Probe> probes(length, middle);
  for (std::size_t i = 0; i < length; i += 7) probes[i] = session.cast.probe(middle.stretch, 0);
  std::vector<Code> x(length);
  std::ranges::transform(probes, x.begin(), &Probe::x);

  const std::uint64_t seed = session.fresh_seed();
  const std::vector<Code> whole = results_at(session, x, seed, offset);
  if (whole != results_at(session, x, seed, offset)) return std::nullopt;
  std::vector<Code> parts = results_at(session, std::span(x).first(cut), seed, offset);
  std::ranges::copy(results_at(session, std::span(x).subspan(cut), seed, offset + cut), std::back_inserter(parts));
  for (std::size_t i = 0; i < length; ++i) {
    if (are_alike(session, probes[i], whole[i], parts[i])) continue;
    return Finding{
        .message = "splitting a call changes its results",
        .witness = witness_at(session, probes[i], {0, seed, i, length}, offset),
        .expected = fmt::format(
            "a call of {} elements at the offset {} should give what calls of {} and {} give at the offsets {} and {}",
            length, offset, cut, length - cut, offset, offset + cut),
        .observed = fmt::format("with the seed {:#x}, element {} is {} in the one and {} in the two", seed, i,
                                name_result(session, whole[i]), name_result(session, parts[i])),
        .fix = "take the draw of element i from the seed and offset + i alone, in 64 bits",
        .replay = session.options.command};
  }
  return std::nullopt;
}

std::optional<Finding> test_splits(Session& session, const Probe& middle) {
  // The later ones cross the places where a narrow integer or a float runs out.
  for (const int bit : {0, 10, 16, 24, 31, 32, 40}) {
    for (const std::size_t cut : {2048, 64, 4, 1, 1003, 4095}) {
      const std::uint64_t offset = bit == 0 ? 0 : (std::uint64_t{1} << bit) - (cut % 64 == 0 ? 1024 : 1001);
      if (auto finding = test_split(session, middle, offset, cut)) return finding;
    }
  }
  return std::nullopt;
}

/// The outcomes at one offset against those at a later one, behind one fresh seed.
stats::PairCounts compare(Session& session, const Probe& probe, std::uint64_t offset, std::uint64_t later) {
  const std::vector<Code> x(length, probe.x);
  const std::uint64_t seed = session.fresh_seed();
  const std::vector<Code> one = results_at(session, x, seed, offset);
  const std::vector<Code> other = results_at(session, x, seed, later);
  stats::PairCounts counts{length, 0, 0, 0};
  for (std::size_t i = 0; i < length; ++i) {
    const bool first = one[i] == probe.up;
    const bool second = other[i] == probe.up;
    counts.first += first ? 1 : 0, counts.second += second ? 1 : 0, counts.both += first && second ? 1 : 0;
  }
  return counts;
}

/// The table of which call an outcome came from against whether it went up.
stats::PairCounts by_call(const stats::PairCounts& counts) {
  return {2 * counts.pairs, counts.pairs, counts.first + counts.second, counts.first};
}

std::optional<Finding> test_distances(Session& session, const Probe& middle) {
  for (int bit = 12; bit < most_offset_bits; ++bit) {
    const std::uint64_t distance = std::uint64_t{1} << bit;
    stats::PairCounts seen = compare(session, middle, 0, distance);
    const bool repeats = stats::surprise(seen) > suspicious_score;
    if (!repeats && stats::surprise(by_call(seen)) <= suspicious_score) continue;
    const auto log_p = [&] {
      seen = compare(session, middle, 0, distance);
      return stats::log_p_dependent(repeats ? seen : by_call(seen));
    };
    if (!is_confirmed(session, log_p)) continue;
    return Finding{
        .message = fmt::format(
            fmt::runtime(repeats ? "offsets 2^{} apart share draws" : "draws are unfair from the offset 2^{} on"), bit),
        .witness = witness_at(session, middle, {0, 0, 0, length}, distance),
        .expected = fmt::format("{} should get fresh draws at the offset {}", name_input(session, middle),
                                count_text(distance)),
        .observed = repeats
                        ? "there and at the offset 0, " + describe_table(seen)
                        : fmt::format("{} of {} go up there, and {} at the offset 0", seen.second, length, seen.first),
        .fix = "keep all 64 bits of the offset in the generator's counter",
        .replay = session.options.command};
  }
  return std::nullopt;
}

}  // namespace

void test_offsets(Session& session) {
  if (!session.signature.randomness.has_offset || !session.home) return;
  const Probe middle = session.cast.probe(*session.home, input_near(session.cast[*session.home], 0.4375));
  Status& batch = session.status(CheckId::batch);
  Status& streams = session.status(CheckId::streams);
  // Neither has its verdict until these have run.
  const auto covered =
      std::pair(std::exchange(batch.covered, std::nullopt), std::exchange(streams.covered, std::nullopt));
  if (auto finding = batch.failed() ? std::nullopt : test_splits(session, middle))
    batch.findings.push_back(std::move(*finding));
  if (auto finding = session.independence.lanes ? test_distances(session, middle) : std::nullopt) {
    finding->witness->seed.reset();
    streams.findings.push_back(std::move(*finding));
  }
  std::tie(batch.covered, streams.covered) = covered;
}

}  // namespace sraudit
