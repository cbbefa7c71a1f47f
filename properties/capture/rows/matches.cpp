#include <sraudit/properties/capture/rows/matches.hpp>

#include <cmath>
#include <sraudit/properties/contract/vendors.hpp>

namespace sraudit {
namespace {

constexpr double enough = 20;

}  // namespace

CaptureMatches::CaptureMatches(const Signature& signature) : signature_(signature) {
  for (const Contract& contract : known_contracts(signature)) left_.emplace_back(signature, contract);
}

void CaptureMatches::add(const Row& row, int slot, const RowDraw& draw) {
  if (left_.empty()) return;
  // Between normal values every contract has the same neighbors, and the row has been placed among them already.
  const bool is_plain = draw.in != nullptr && draw.in->region == Region::normal &&
                        draw.in->first_rank >= signature_.from.first_normal_rank();
  std::erase_if(left_, [&](const Conformance& known) {
    const Contract& contract = known.reading();
    if ((row.word & contract.reserved_bits) != 0) return true;
    if (!is_plain) return !known.allows(row.x, row.word, slot, row.y);
    const Wide count = contract.expect->on_magnitudes(draw.in->negative).count(draw.at);
    return known.layout(slot, draw.in->negative)->goes_up(count, row.word) != (draw.outcome == Outcome::up);
  });
  if (surprise_ < enough) weigh(row);
}

std::vector<std::string> CaptureMatches::names() const {
  std::vector<std::string> names;
  for (const Conformance& known : left_) {
    if (surprise_ >= enough) names.push_back(label_of(known.reading()));
  }
  return names;
}

void CaptureMatches::weigh(const Row& row) {
  const Decoded x = signature_.from.decode(row.x);
  const Decoded y = signature_.result_format().decode(row.y);
  if (x.kind != Class::finite || y.kind != Class::finite) return;
  const auto [floor, at] = signature_.to.locate(signature_.from.dyadic(x.rank));
  if (at.remainder == 0 || floor >= signature_.to.largest_rank(x.negative)) return;
  const double v = to_double(to_fixed(at));
  const bool is_up = signature_.to.locate(signature_.result_format().dyadic(y.rank)).floor > floor;
  // No one row decides, and none counts twice.
  const double own = std::min(-std::log(is_up ? v : 1 - v), enough / 4);
  if (own > 0.05 && weighed_.emplace(row.x, row.word).second) surprise_ += own;
}

}  // namespace sraudit
