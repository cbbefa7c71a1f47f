// How a cast's results are written, read and judged.
#include <sraudit/properties/contract/cast.hpp>

namespace sraudit {

Decoded Cast::read(Code y) const {
  Decoded decoded = signature_.result_format().decode(y);
  if (signature_.output == Output::code || decoded.kind != Class::finite) return decoded;
  const Location at = signature_.to.locate(signature_.result_format().dyadic(decoded.rank));
  const bool on_grid =
      at.position.remainder == 0 && at.floor <= largest(decoded.negative) && (at.floor > 0 || signature_.to.has_zero);
  return {on_grid ? Class::finite : Class::invalid, decoded.negative, static_cast<Rank>(at.floor)};
}

Code Cast::result(bool negative, Rank rank) const {
  const Format& written = signature_.result_format();
  if (signature_.output == Output::value) rank = static_cast<Rank>(written.locate(signature_.to.dyadic(rank)).floor);
  negative = keeps_minus(negative);
  const Code code = written.encode(negative && (rank != 0 || signs_zero_), rank);
  return sign_extends_ && negative && rank != 0 ? code | (low_mask(8 * written.bytes()) & ~low_mask(written.bits))
                                                : code;
}

Code Cast::special_result(const Special& special, bool negative) const {
  const Format& written = signature_.result_format();
  switch (special.kind) {
    case Special::Kind::nan:
    case Special::Kind::signed_nan:
      return written.quiet_nan(negative);
    case Special::Kind::infinity:
      return written.infinity(keeps_minus(negative));
    case Special::Kind::largest:
      return result(negative, largest(negative));
    case Special::Kind::positive_largest:
      return result(false, largest(false));
    case Special::Kind::zero:
      return result(false, 0);
    case Special::Kind::code:
      break;
  }
  if (signature_.output == Output::code) return special.code;
  const Decoded named = signature_.to.decode(special.code);
  return named.kind == Class::finite     ? result(named.negative, named.rank)
         : named.kind == Class::infinite ? written.infinity(named.negative)
                                         : written.quiet_nan(named.negative);
}

Code Cast::allowed_result(const Stretch& in) const {
  const Format& written = signature_.result_format();
  const bool overflows = in.region == Region::overflow || in.region == Region::just_past;
  const bool to_nan = overflows && contract_.overflow == Overflow::nan;
  if (in.region == Region::nan && contract_.nan_gives) return special_result(*contract_.nan_gives, in.negative);
  if (const auto& special = contract_.infinity_gives;
      special && (in.region == Region::infinite || (to_nan && special->kind == Special::Kind::code)))
    return special_result(*special, in.negative);
  if (to_nan || (in.region == Region::nan && written.has_nan()) ||
      (in.region == Region::below_range && contract_.below_range == BelowRange::nan))
    return written.quiet_nan(in.negative);
  if (overflows && contract_.overflow == Overflow::inf) return written.infinity(keeps_minus(in.negative));
  return in.region == Region::below_range ? result(false, signature_.to.has_zero ? 0 : 1)
                                          : result(in.negative, largest(in.negative));
}

bool Cast::is_special_result(const Special& special, Code y, bool negative) const {
  const Code code = special_result(special, negative);
  const Decoded wanted = read(code);
  const Decoded got = read(y);
  if (got.kind != wanted.kind) return false;
  if (got.kind != Class::nan)
    return got.kind == Class::finite && got.rank == 0
               ? wanted.rank == 0
               : got.negative == wanted.negative && (got.kind != Class::finite || got.rank == wanted.rank);
  // A NaN that is held as a value has been through a conversion, which need keep neither its sign nor its payload.
  if (special.kind == Special::Kind::nan || signature_.output == Output::value) return true;
  return special.kind == Special::Kind::code ? y == code : got.negative == wanted.negative;
}

bool Cast::is_overflow_result(const Decoded& result, bool negative, std::optional<Overflow> declared) const {
  const auto allows = [&](Overflow policy) { return !declared || declared == policy; };
  if (result.kind == Class::nan) return declared ? declared == Overflow::nan : !signature_.to.has_infinity;
  if (result.negative != keeps_minus(negative)) return false;
  if (result.kind == Class::infinite) return allows(Overflow::inf);
  return result.kind == Class::finite && result.rank == largest(negative) && allows(Overflow::saturate);
}

bool Cast::is_value(const Decoded& result, Code wanted) const {
  const Decoded value = read(wanted);
  return result.kind == Class::finite && result.rank == value.rank &&
         (result.negative == value.negative || (result.rank == 0 && !contract_.zero_sign));
}

bool Cast::is_below_range_result(const Decoded& result, const Stretch& in) const {
  const Format& to = signature_.to;
  // Minus zero is equal to a value of the format, so it may always keep that, and lose it only by declaration.
  const bool is_zero = to.has_zero && in.first_rank == 0 && signature_.from.decode(in.first).kind == Class::finite;
  if (contract_.below_range == BelowRange::nan && !is_zero) return result.kind == Class::nan;
  if (result.kind == Class::nan)
    return is_zero ? contract_.below_range == BelowRange::nan : contract_.below_range != BelowRange::saturate;
  return is_value(result, this->result(false, to.has_zero ? 0 : 1));
}

Outcome Cast::judge_decoded(const Probe& probe, Code y) const {
  const Stretch& in = of(probe);
  const Decoded got = read(y);
  const auto allowed_if = [](bool allowed, Outcome outcome = Outcome::down) {
    return allowed ? outcome : Outcome::stray;
  };
  const auto equals = [&](Code code) { return is_value(got, code); };
  const auto& special = in.region == Region::nan ? contract_.nan_gives : contract_.infinity_gives;
  if (special && (in.region == Region::nan || in.region == Region::infinite))
    return allowed_if(is_special_result(*special, y, in.negative));
  const bool overflows_to_nan =
      got.kind == Class::nan && (in.region == Region::overflow || in.region == Region::just_past);
  if (special && overflows_to_nan && read(special_result(*special, in.negative)).kind == Class::nan &&
      !is_special_result(*special, y, in.negative))
    return Outcome::stray;

  switch (in.region) {
    case Region::just_past:
      // A source that cannot hold the value above can only return its own largest.
      if (signature_.output == Output::value && largest(in.negative) < signature_.to.largest_rank(in.negative) &&
          y == signature_.from.encode(in.negative, signature_.from.largest_rank(in.negative))) {
        return Outcome::up;
      }
      return equals(probe.down) ? Outcome::down
                                : allowed_if(is_overflow_result(got, in.negative, contract_.overflow), Outcome::up);
    case Region::overflow:
      return allowed_if(is_overflow_result(got, in.negative, contract_.overflow));
    case Region::infinite:
      return allowed_if(is_overflow_result(got, in.negative, std::nullopt) ||
                        (got.kind == Class::nan && contract_.overflow == Overflow::nan));
    case Region::nan:
      return allowed_if(got.kind == Class::nan || (!signature_.to.has_nan() && got.kind != Class::invalid));
    case Region::below_range:
      return allowed_if(in.wraps ? equals(probe.down) || equals(probe.up) : is_below_range_result(got, in));
    default:
      // An inclusive rule moves a representable input to the next value, which past the largest is an overflow.
      if (probe.at.remainder == 0 && !equals(probe.down) && declared_count(probe).value_or(0) > 0) {
        const Rank rank = read(probe.down).rank;
        return allowed_if(rank == largest(in.negative) ? is_overflow_result(got, in.negative, contract_.overflow)
                                                       : equals(result(in.negative, rank + 1)),
                          Outcome::up);
      }
      return equals(probe.down) ? Outcome::down : allowed_if(equals(probe.up), Outcome::up);
  }
}

void Cast::learn(const Probe& probe, Code y) {
  const Outcome outcome = judge(probe, y);
  Stretch& in = stretches_[probe.stretch];
  if (outcome == Outcome::stray) return;
  if (in.wraps) return;
  if (!in.in_range()) {
    if (in.region != Region::just_past || outcome == Outcome::up) in.usual = y;
  } else if (in.negative) {
    learn_negative(in.region, y);
  }
}

void Cast::learn_negative(Region region, Code y) {
  const Format& written = signature_.result_format();
  const Decoded got = read(y);
  if (got.kind != Class::finite) return;
  if (got.rank == 0 && region != Region::zero) signs_zero_ = got.negative;
  if (got.rank != 0 && written.sign == Sign::twos_complement) sign_extends_ = shift_down(y, written.bits) != 0;
}

}  // namespace sraudit
