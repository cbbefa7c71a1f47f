#include <sraudit/properties/figures.hpp>

#include <fmt/format.h>
#include <charconv>
#include <sraudit/properties/findings.hpp>

namespace sraudit {
namespace {

/// A wrong result that only the figures met is not judged, and must not go unsaid either.
void note_new_stray(Session& session, const Ledger& judged) {
  const auto stray_in = [](const Record& record) { return record.stray ? record.stray : record.moved; };
  if (std::ranges::any_of(session.scope, [&](std::size_t stretch) { return stray_in(judged[stretch]).has_value(); }))
    return;
  for (const std::size_t stretch : session.scope) {
    if (const auto stray = stray_in(session.ledger[stretch])) {
      session.notes.push_back(
          fmt::format("While the figures were drawn, after the checks, {} gave the wrong result {} "
                      "{}. Audit it with --at {}, or raise --effort.",
                      name_input(session, stray->probe), name_result(session, stray->y),
                      name_source(session, stray->source), session.signature.from.hex(stray->probe.x)));
      return;
    }
  }
}

}  // namespace

double plotted(double value) {
  std::array<char, 32> text{};
  const char* end = fmt::format_to(text.data(), "{:.7g}", value);
  std::from_chars(text.data(), end, value);
  return value;
}

void gather_figures(Session& session) {
  if (session.options.at || !session.home) return;
  const std::uint64_t most = std::uint64_t{1} << (session.kernel.is_interpreted() ? 20 : 22);
  const std::uint64_t allowance = std::min({most, session.scaled(most, 1 << 18), session.remaining() / 4});
  const Ledger judged = session.ledger;
  const auto earlier = std::ssize(session.figures);
  for (const auto& [add, share] : {std::pair(&add_gap_figures, 2), {&add_error_map, 4}, {&add_dependence_figures, 4}}) {
    try {
      add(session, allowance / share);
    } catch (const OutOfBudget&) {  // NOLINT(bugprone-empty-catch): the audit goes on without that figure.
    }
    note_new_stray(session, judged);
    session.ledger = judged;
  }
  std::ranges::rotate(session.figures, session.figures.begin() + earlier);
}

}  // namespace sraudit
