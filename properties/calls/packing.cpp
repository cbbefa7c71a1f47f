#include <sraudit/properties/calls/packing.hpp>

#include <fmt/format.h>

namespace sraudit {
namespace {

constexpr std::size_t length = Runner::vector_length;

/// The results of two inputs in turn, written to bytes that held `old`.
std::vector<Code> alternate(CastSession& session, Code even, Code odd, Code old) {
  Call call = session.runner.prepare(length);
  for (std::size_t i = 0; i < length; ++i) call.x().set(i, i % 2 == 0 ? even : odd), call.y().set(i, old);
  session.randomize(call);
  session.run(call);
  std::vector<Code> y(length);
  call.y().read(y);
  return y;
}

}  // namespace

bool explain_packing(CastSession& session, Packing packing) {
  std::vector<Finding>& findings = session.card[CheckId::batch].findings;
  if (packing == Packing::none || findings.empty() || !session.home || session.remaining() < 4 * length) return false;
  // Representable inputs need no draw, so this holds for every kind of randomness.
  const Probe probe = session.cast.probe(*session.home, 0);
  const auto zero = session.signature.from.code_of(0);
  if (!zero || probe.at.remainder != 0 || probe.down == 0 || !session.avoided.empty() || !session.may_run(*zero))
    return false;
  std::vector<Code> right(length);
  for (std::size_t i = 0; i < length; i += 2) right[i] = probe.down;
  const std::vector<Code> swapped(right.rbegin(), right.rend());

  Finding& finding = findings.front();
  const std::array<Cause, 3> by_arrangement{"depends-on-place", "depends-on-length", "unrepeatable"};
  if (std::ranges::none_of(by_arrangement, [&](Cause cause) { return cause.is(finding.cause); })) return false;
  const std::vector<Code> on_cleared = alternate(session, probe.x, *zero, 0);
  if (on_cleared == swapped) {
    const bool is_low = packing == Packing::low_first;
    finding.message =
        fmt::format("the earlier of two results is in the {} half of their byte", is_low ? "high" : "low");
    finding.cause = Cause("wrong-order");
    finding.fix = "swap the halves";
    finding.accept = is_low ? "--pack high-first" : "--pack low-first";
    return true;
  }
  if (on_cleared != right || alternate(session, probe.x, *zero, 0xff) == right) return false;
  finding.cause = Cause("unwritten");
  finding.message = "results are combined with what their byte held before the call";
  finding.fix = "write both halves of a byte, or clear it first";
  return true;
}

}  // namespace sraudit
