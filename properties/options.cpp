#include <sraudit/properties/options.hpp>

#include <fmt/format.h>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/layout.hpp>
#include <sraudit/properties/vendors.hpp>
#include <sraudit/properties/workspace.hpp>

namespace sraudit {
namespace {

void validate_special(const std::optional<Special>& special, const Format& to, std::string_view flag) {
  if (!special) return;
  const bool is_nan = special->kind == Special::Kind::nan || special->kind == Special::Kind::signed_nan;
  require((!is_nan || to.has_nan()) && (special->kind != Special::Kind::infinity || to.has_infinity) &&
              (special->kind != Special::Kind::zero || to.has_zero) &&
              (special->kind != Special::Kind::code || to.decode(special->code).kind != Class::invalid),
          fmt::format("{} names a result that {} does not have", flag, to.name));
}

void validate_shape(const Signature& signature) {
  const Shape& shape = signature.shape;
  require(shape.lanes == 1 || signature.randomness.has_words(),
          "--lanes says how many elements share a word: it needs --random bits:N");
  require(shape.lanes == 1 || shape.op == Op::cast, "--lanes is for casts: give this kernel a word for each element");
  require(shape.packing == Packing::none || (signature.to.bits <= 4 && signature.output == Output::code),
          "--pack is for codes of 4 bits: check --to, and use --output code");
}

void validate_contract(const Contract& contract, const Signature& signature) {
  const Format& to = signature.to;
  for (const auto& tolerance : {contract.tolerance, contract.mean_tolerance}) {
    require(!tolerance || (*tolerance >= 0 && *tolerance <= 1),
            "a tolerance is a share of a gap, from 0 to 1, such as 2^-16");
  }
  require(!contract.expect || (contract.expect->bits >= 1 && contract.expect->bits <= most_random_bits),
          "the expected rule needs 1 to 64 random bits");
  if (!contract.layout.empty()) {
    require(contract.expect.has_value(), "--layout says where a rule's bits are: add --expect RULE:N");
    require(signature.randomness.has_words(), "--layout needs a kernel that takes its bits: --random bits:N");
    require(slots_of(contract) == 1 || slots_of(contract) == signature.shape.lanes,
            fmt::format("--layout names {0} slots: add --lanes {0}", slots_of(contract)));
    for (int slot = 0; slot < slots_of(contract); ++slot)
      Layout::parse(in_slot(contract, slot).layout, signature.randomness.bits, contract.expect->bits);
  }
  validate_special(contract.nan_gives, to, "--nan-gives");
  validate_special(contract.infinity_gives, to, "--inf-gives");
  require(contract.top_gap == TopGap::reported || contract.overflow,
          "--top-gap needs --overflow, to say what an overflow gives");
  require(contract.top_gap != TopGap::rounded || !contract.layout.empty(),
          "--top-gap rounded is judged bit for bit: add --expect RULE:N and --layout");
  require(
      !contract.expect || !contract.expect->inclusive ||
          (contract.expect->rule == Rule::fastest && !contract.expect->on_signed_values && !contract.layout.empty()),
      "an inclusive rule is fastest:N:inclusive, and is judged bit for bit: it needs --layout");
  require(!contract.skips_overflow || !contract.overflow,
          "--overflow declares what --unjudged overflow leaves out: drop one");
  require(contract.reserved_bits == 0 || signature.randomness.has_words(), "--reserved-bits needs --random bits:N");
  require(contract.overflow != Overflow::inf || signature.result_format().has_infinity,
          fmt::format("{} has no infinity: declare --overflow saturate{}", to.name, to.has_nan() ? " or nan" : ""));
  require((contract.overflow != Overflow::nan && contract.below_range != BelowRange::nan) ||
              signature.result_format().has_nan(),
          fmt::format("{} has no NaN: declare saturate", to.name));
  require(contract.zero_sign != ZeroSign::keep || signature.result_format().has_negative_zero(),
          fmt::format("{} has only one zero: leave out --zero-sign", to.name));
  require(!contract.below_range || !to.is_signed(), fmt::format("{} is signed: leave out --below-range", to.name));
  require(contract.flush == Flush::none || to.has_zero,
          fmt::format("{} has no zero: leave out --flush-to-zero", to.name));
}

}  // namespace

void validate(const Options& options, const Signature& signature) {
  const Randomness& randomness = signature.randomness;
  validate_shape(signature);
  validate_contract(options.contract, signature);
  require(options.alpha >= 1e-30 && options.alpha < 1, "--alpha is a probability, from 1e-30 to below 1, such as 1e-6");
  require(options.budget != 0U, "--budget must be at least 1");
  require(options.threads >= 0 && options.threads <= Workspace::most_threads,
          fmt::format("--threads must be from 1 to {}", Workspace::most_threads));
  require(!options.certify || (*options.certify >= Rational::power_of_two(-26) && *options.certify < 1),
          "--certify takes a share of a gap, from 2^-26 to below 1, such as 2^-10");
  require(options.effort != Effort::complete || randomness.has_words(),
          "--effort complete runs every random word, which needs --random bits:N: use --effort sweep");
  require(!options.at || signature.from.decode(*options.at).kind != Class::invalid,
          fmt::format("--at must be a value or a code of {}", signature.from.name));
  require(!options.word || (options.at && randomness.has_words() && *options.word <= low_mask(randomness.bits)),
          "--word needs --at, and must be below 2^N for --random bits:N");
}

}  // namespace sraudit
