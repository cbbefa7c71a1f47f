#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// One position of the calls of one length and alignment.
struct CallPlace {
  double score = 0;
  std::size_t length = 0;
  std::size_t shift = 0;
  std::size_t position = 0;
};

constexpr double worth_confirming = 11;

/// How often a place goes up in fresh calls.
std::uint64_t ups_at(Prober& prober, const Probe& probe, const CallPlace& place, std::size_t calls) {
  std::uint64_t ups = 0;
  for (std::size_t call = 0; call < calls; ++call)
    ups += Outcomes::draw(prober, Pattern::of(probe, place.shift), place.length)[place.position] ? 1 : 0;
  return ups;
}

void search_matrix(const CallMatrix& matrix, std::size_t shift, double usual, std::vector<CallPlace>& places) {
  for (std::size_t position = 0; position < matrix.positions.size(); ++position) {
    const double score = stats::surprise(matrix.positions[position].ups(), matrix.calls.size(), {usual, usual});
    if (score >= worth_confirming) places.push_back({score, matrix.positions.size(), shift, position});
  }
}

/// Finds the positions of a long call that never change.
void search_long_calls(Prober& prober, const Probe& probe, double usual, std::vector<CallPlace>& places) {
  constexpr std::size_t calls = 32;
  const std::size_t length = prober.allowed(
      Runner::padded(std::min<std::uint64_t>(prober.scaled(std::uint64_t{1} << 17, 8192), std::uint64_t{1} << 20)) +
      64);
  const std::size_t words = length / 64;
  std::vector<std::uint64_t> ever(words, 0);
  std::vector<std::uint64_t> always(words, ~std::uint64_t{0});
  for (std::size_t call = 0; call < calls; ++call) {
    const Outcomes outcomes = Outcomes::draw(prober, Pattern::of(probe), length);
    for (std::size_t word = 0; word < words; ++word)
      ever[word] |= outcomes.data()[word], always[word] &= outcomes.data()[word];
  }
  for (std::size_t position = 0, found = 0; position < 64 * words && found < 2; ++position) {
    const auto is_set = [&](const std::vector<std::uint64_t>& bits) {
      return (bits[position / 64] >> position % 64 & 1) != 0;
    };
    if (is_set(ever) && !is_set(always)) continue;
    const double score = stats::surprise(is_set(always) ? calls : 0, calls, {usual, usual});
    if (score >= worth_confirming) places.push_back({score, length, 0, position}), ++found;
  }
}

}  // namespace

bool test_positions(Prober& prober, const Levels& levels, const CallMatrix& matrix) {
  const Probe& probe = levels.middle;
  const auto frequency = [&](std::size_t position) {
    return static_cast<double>(matrix.positions[position].ups()) / static_cast<double>(matrix.calls.size());
  };
  // The yardstick is the position, among those in whole vectors, that is nearest to fair.
  CallPlace yardstick{0, 2 * Runner::vector_length};
  const double fair = position_of(probe);
  for (std::size_t position = 0; position < yardstick.length; ++position) {
    if (std::abs(frequency(position) - fair) < std::abs(frequency(yardstick.position) - fair))
      yardstick.position = position;
  }
  Independence found = prober.independence();
  found.fair_lane = yardstick.position;
  prober.rely_on(found);
  std::vector<double> frequencies(yardstick.length);
  for (std::size_t position = 0; position < yardstick.length; ++position) frequencies[position] = frequency(position);
  std::ranges::sort(frequencies);
  const double usual = std::clamp(frequencies[frequencies.size() / 2], 1.0 / 64, 63.0 / 64);

  std::vector<CallPlace> places;
  search_matrix(matrix, 0, usual, places);
  for (const std::size_t length : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 1023, 1025}) {
    search_matrix(CallMatrix::draw(prober, probe, length, length < 4 ? 512 : 64), 0, usual, places);
  }
  search_matrix(CallMatrix::draw(prober, probe, 128, 64, 1), 1, usual, places);
  search_long_calls(prober, probe, usual, places);
  std::ranges::stable_sort(places, std::greater(), [](const CallPlace& place) { return std::ilogb(place.score); });

  for (const CallPlace& place : std::span(places).first(std::min<std::size_t>(places.size(), 4))) {
    // One element of each call is used, so the test holds even where the elements of a call share draws.
    constexpr std::size_t usual_calls = 4096;
    const std::size_t calls =
        std::clamp<std::size_t>(prober.scaled(std::uint64_t{1} << 22) / place.length, 96, usual_calls);
    const std::uint64_t ups = ups_at(prober, probe, place, calls);
    const std::uint64_t usual_ups = ups_at(prober, probe, yardstick, usual_calls);
    if (stats::log_p_dependent(stats::two_samples(ups, calls, usual_ups, usual_calls)) >
        prober.card.alarms.spend() * found.repeats(std::max(calls * place.length, usual_calls * yardstick.length)))
      continue;

    // If the position is fair in an ordinary call of whole vectors, the fault is in the code for other calls.
    const bool is_long = place.length > 2048;
    const CallPlace aligned{0, Runner::padded((is_long ? place.position : place.length) + Runner::vector_length), 0,
                            place.position};
    const double share = static_cast<double>(ups) / static_cast<double>(calls);
    const double usual_share = static_cast<double>(usual_ups) / usual_calls;
    const double aligned_share =
        is_long && aligned.length > 2048
            ? share
            : static_cast<double>(ups_at(prober, probe, aligned, calls)) / static_cast<double>(calls);
    const bool by_length = std::abs(aligned_share - usual_share) < std::abs(aligned_share - share);
    Finding finding{
        .cause = !by_length         ? Cause("unfair-position")
                 : place.shift == 0 ? Cause("depends-on-length")
                                    : Cause("depends-on-alignment"),
        .message = by_length ? fmt::format("element {} of a call of {}{} is rounded otherwise than in other calls",
                                           prober.true_distance(place.position), prober.true_length(place.length),
                                           place.shift == 0 ? "" : " on unaligned arrays")
                             : fmt::format("element {} of a call is {}", prober.true_distance(place.position),
                                           ups == 0 || ups == calls ? "stuck" : "not fair"),
        .witness = witness_of(prober.cases, probe),
        .expected = fmt::format("{} goes up in {:.3g}% of calls at index {} of {}", name_input(prober.cases, probe),
                                100 * usual_share, prober.true_distance(yardstick.position),
                                prober.true_length(yardstick.length)),
        .observed = fmt::format("at index {} of {} it went up in {} of {} calls", prober.true_distance(place.position),
                                prober.true_length(place.length), ups, calls),
        .fix = !by_length ? "give every element a fresh draw"
               : is_long
                   ? "round long calls by the same rule as short ones"
                   : "give the elements left over from whole vectors their own draws, and round them by the same rule"};
    finding.witness->index = prober.true_distance(place.position);
    finding.witness->length = prober.true_length(place.length);
    Status& own = prober.card[by_length ? CheckId::batch : CheckId::lanes];
    if (own.findings.empty()) own.findings.push_back(std::move(finding));
    prober.card[by_length ? CheckId::lanes : CheckId::batch].follow(by_length ? CheckId::batch : CheckId::lanes);
    found.is_one_in_call = found.is_one_in_call || !by_length;
    prober.rely_on(found);
    return by_length;
  }
  return true;
}

}  // namespace sraudit
