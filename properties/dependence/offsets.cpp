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

/// The number of elements that an offset counts as one, if that is not 1.
std::optional<std::size_t> unit_of_offsets(Prober& prober, const Probe& middle) {
  const std::vector<Code> x(short_length, middle.x);
  const std::uint64_t seed = prober.fresh_seed();
  const std::vector<Code> first = results_at(prober, x, seed, 0);
  const std::vector<Code> next = results_at(prober, x, seed, 1);
  for (std::size_t unit = 2; unit <= short_length / 2; ++unit) {
    if (std::equal(first.begin() + static_cast<std::ptrdiff_t>(unit), first.end(), next.begin())) return unit;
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

}  // namespace

void test_offsets(Prober& prober) {
  if (!prober.signature.randomness.has_offset || !prober.cases.home) return;
  const Probe middle = prober.cases.near(*prober.cases.home, middle_position);
  Status& batch = prober.card[CheckId::batch];
  // It has no verdict until this has run.
  const auto covered = std::exchange(batch.covered, std::nullopt);
  if (!batch.failed() && prober.card.add(CheckId::batch, test_splits(prober, middle))) {
    if (const auto unit = unit_of_offsets(prober, middle))
      batch.findings.back().accept = fmt::format("--offset-unit {}", *unit * prober.options.offset_unit);
  }
  batch.covered = covered;
}

}  // namespace sraudit
