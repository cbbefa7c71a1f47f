// The survey's calls are all of middling length, and under the pin every scale is 1. So code that only a short call, a
// long one or a last partial vector reaches is run here, under scalings that differ.
#include <fmt/format.h>
#include <sraudit/properties/block_checks.hpp>
#include <sraudit/properties/block_plan.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit::quantiser {
namespace {

std::vector<std::size_t> short_lengths(std::size_t granule) {
  std::vector<std::size_t> lengths;
  for (std::size_t count = 1; count <= 4 || count * granule <= std::size_t{1} << 13;
       count += count < 17 ? 1 : count - 1) {
    lengths.push_back(count * granule);
    // One short of a power of two has the longest tail.
    if (count > 17) lengths.push_back((count - 2) * granule);
  }
  return lengths;
}

/// The first check that some scale or result fails, with its finding.
std::optional<std::pair<CheckId, Finding>> first_fault(const Bench& bench, std::span<const Tally> tallies) {
  Dossier found;
  if (judge_scales(bench, tallies, found)) judge_elements(bench, tallies, found);
  for (auto& [id, status] : found.statuses) {
    if (!status.findings.empty()) return std::pair(id, std::move(status.findings.front()));
  }
  return std::nullopt;
}

/// Returns whether a call of that length, which repeats the blocks in turn, was right.
bool test_length(const Bench& bench, std::span<const Trial> trials, std::size_t length, Dossier& dossier) {
  const std::size_t blocks = (length + bench.calls.block - 1) / bench.calls.block;
  trials = trials.first(std::min(trials.size(), blocks));
  std::vector<Tally> tallies(trials.begin(), trials.end());
  bench.draw_call(tallies, length);
  auto fault = first_fault(bench, tallies);
  if (!fault) return true;

  // The length is to blame only if the same blocks are right in the usual calls, and in more draws.
  const std::uint64_t draws =
      std::min<std::uint64_t>(std::max<std::size_t>(4 * length, 1 << 16), bench.session.remaining() / 2);
  std::vector<Tally> usual(trials.begin(), trials.end());
  bench.draw(usual, std::max<std::size_t>(draws / (trials.size() * bench.calls.block), 1));
  auto& [id, finding] = *fault;
  if (!first_fault(bench, usual)) {
    id = CheckId::batch;
    finding.message =
        fmt::format("in a call of {} element{}, {}", count_text(length), length == 1 ? "" : "s", finding.message);
    finding.fix =
        "the same inputs are right in calls of other lengths: check the code for the end of a call, for "
        "short calls and for far indices";
    finding.extent.clear();
    dossier.preferred.insert(id);
  }
  dossier.add(id, std::move(finding));
  return false;
}

}  // namespace

void test_lengths(const Bench& bench, Dossier& dossier) {
  const std::size_t granule = bench.calls.scheme.granule();
  const std::vector<std::vector<Trial>> plans = plan_lengths(bench);
  for (const std::size_t length : short_lengths(granule)) {
    for (const std::vector<Trial>& trials : plans) {
      if (!test_length(bench, trials, length, dossier)) return;
    }
  }
  constexpr std::uint64_t longest = std::uint64_t{1} << 21;
  const std::size_t granules = std::min(bench.session.scaled(longest), longest) / granule + 3;
  test_length(bench, plans.front(), granules * granule, dossier);
}

}  // namespace sraudit::quantiser
