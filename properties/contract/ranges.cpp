#include <sraudit/properties/contract/ranges.hpp>

#include <fmt/ranges.h>

namespace sraudit {
namespace {

std::string end_text(const Rational& end) {
  const bool is_far_power =
      end > 0 && std::abs(end.floor_log2()) > 4 && end == Rational::power_of_two(end.floor_log2());
  return is_far_power ? fmt::format("2^{}", end.floor_log2()) : end.text();
}

}  // namespace

RankRange::RankRange(Format format, const std::optional<MagnitudeRange>& range)
    : format_(std::move(format)), is_bounded_(range.has_value()) {
  if (!range) return;
  const Rank largest = std::max(format_.largest_rank(), format_.largest_rank(format_.is_signed()));
  const auto floor_of = [&](const Rational& magnitude) {
    return magnitude >= format_.magnitude(largest) ? largest : static_cast<Rank>(format_.floor_rank(magnitude));
  };
  most = range->high ? floor_of(*range->high) : largest;
  least = floor_of(range->low);
  if (format_.magnitude(least) < range->low || (least == 0 && !format_.has_zero)) ++least;
}

bool RankRange::holds_code(Code code) const {
  if (!is_bounded_) return true;
  const Decoded decoded = format_.decode(code);
  return decoded.kind == Class::finite && holds(decoded.rank);
}

Code RankRange::nearest(Code code) const {
  if (holds_code(code)) return code;
  const Decoded decoded = format_.decode(code);
  const Rank rank = decoded.kind == Class::finite && decoded.rank < least ? least : most;
  const bool negative = decoded.negative && format_.is_signed();
  return format_.encode(negative, std::min(rank, format_.largest_rank(negative)));
}

Code RankRange::folded(Code code) const {
  const Decoded decoded = format_.decode(code);
  if (holds_code(code) || decoded.kind != Class::finite || decoded.rank == 0) return nearest(code);
  const Rank binade = format_.is_fixed() ? 1 : format_.first_normal_rank();
  const Rank count = most - least + 1;
  const Rank period = count < binade ? count : count - count % binade;
  const Rank rank = least + (decoded.rank % period + period - least % period) % period;
  return format_.encode(decoded.negative, std::min(rank, format_.largest_rank(decoded.negative)));
}

std::optional<MagnitudeRange> common_range(const std::optional<MagnitudeRange>& one,
                                           const std::optional<MagnitudeRange>& other) {
  if (!one || !other) return one ? one : other;
  return MagnitudeRange{std::max(one->low, other->low),
                        one->high && other->high ? std::min(one->high, other->high) : std::max(one->high, other->high)};
}

std::string range_option(std::size_t operand) {
  return operand == 0 ? "--range" : fmt::format("--range{}", operand + 1);
}

std::string range_words(const MagnitudeRange& range) {
  return fmt::format("{}:{}", range.low == 0 && range.high ? "" : end_text(range.low),
                     range.high ? end_text(*range.high) : "");
}

std::string ranges_in_words(const Contract& contract, bool has_given_scale) {
  std::vector<std::string> parts;
  for (const auto& [range, name] : {std::pair(&contract.range, "x"),
                                    {&contract.range2, has_given_scale ? "scale" : "x2"},
                                    {&contract.range3, "x3"},
                                    {&contract.result_range, "result"}}) {
    if (!*range) continue;
    const auto& [low, high] = **range;
    parts.push_back(low == 0 && !high ? fmt::format("finite {}", name)
                                      : fmt::format("{}|{}| {}", low == 0 ? "" : end_text(low) + " <= ", name,
                                                    high ? "<= " + end_text(*high) : "< inf"));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace sraudit
