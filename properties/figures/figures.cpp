#include <sraudit/properties/figures/figures.hpp>

#include <fmt/format.h>
#include <charconv>

namespace sraudit {
namespace {

/// Takes back what the figures measured. A wrong result stays: one is enough to fail, wherever it was met.
void restore(CastSession& session, Ledger& judged) {
  for (const std::size_t stretch : session.scope) {
    const Record& seen = session.ledger[stretch];
    if (!judged[stretch].stray) judged[stretch].stray = seen.stray;
    if (!judged[stretch].moved) judged[stretch].moved = seen.moved;
    if (!judged[stretch].misplaced) judged[stretch].misplaced = seen.misplaced;
  }
  session.ledger = judged;
}

}  // namespace

double plotted(double value) {
  std::array<char, 32> text{};
  const char* end = fmt::format_to(text.data(), "{:.7g}", value);
  std::from_chars(text.data(), end, value);
  return value;
}

void gather_figures(CastSession& session) {
  if (session.options.at || !session.home) return;
  const std::uint64_t most = std::uint64_t{1} << (session.kernel.is_interpreted() ? 20 : 22);
  const std::uint64_t allowance = std::min({most, session.scaled(most, 1 << 18), session.remaining() / 4});
  Ledger judged = session.ledger;
  const auto earlier = std::ssize(session.card.figures);
  for (const auto& [add, share] : {std::pair(&add_gap_figures, 2), {&add_error_map, 4}, {&add_dependence_figures, 4}}) {
    try {
      add(session, allowance / share);
    } catch (const OutOfBudget&) {  // NOLINT(bugprone-empty-catch): the audit goes on without that figure.
    }
    restore(session, judged);
  }
  std::ranges::rotate(session.card.figures, session.card.figures.begin() + earlier);
}

}  // namespace sraudit
