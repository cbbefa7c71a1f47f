#include <sraudit/properties/options.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/adapters/views.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/properties/contract/layout.hpp>
#include <sraudit/properties/contract/operation.hpp>
#include <sraudit/properties/contract/ranges.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/run/lengths.hpp>
#include <sraudit/properties/run/workspace.hpp>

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
  require(std::has_single_bit(static_cast<unsigned>(shape.lanes)) && shape.lanes <= most_lanes,
          fmt::format("--lanes takes a power of two, up to {}", most_lanes));
  require(shape.lanes == 1 || signature.randomness.has_words(),
          "--lanes says how many elements share a word: it needs --random bits:N");
  require(shape.lanes == 1 || shape.op == Op::cast || shape.op == Op::block,
          "--lanes is for casts and block quantisers: give this kernel a word for each element");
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
    require_effect(signature.randomness.has_words(), "--layout", "only a kernel with --random bits:N has a word");
    require(slots_of(contract) == 1 || slots_of(contract) == signature.shape.lanes,
            fmt::format("--layout names {0} slots: add --lanes {0}", slots_of(contract)));
    for (int slot = 0; slot < slots_of(contract); ++slot) {
      const Layout layout = Layout::declared(in_slot(contract, slot), signature.randomness.bits, false);
      require((contract.reserved_bits & low_mask(signature.randomness.bits) & ~layout.unused()) == 0,
              "--reserved-bits holds at zero some bits that --layout uses: correct one of them");
    }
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

bool flush_can_show(const Signature& signature, Flush flush) {
  if (flush != Flush::detect)
    return std::ranges::any_of(Cast(signature, {.flush = flush}).stretches(), &Stretch::flushed);
  if (!signature.to.is_fixed())
    return flush_can_show(signature, Flush::before) || flush_can_show(signature, Flush::inputs);
  // Only the source has subnormals then, and those of binary32 give an integer 0 with or without a flush.
  const Format& from = signature.from;
  return !from.is_fixed() &&
         from.magnitude(from.first_normal_rank()) >= signature.to.magnitude(1).scaled(-most_random_bits);
}

/// A statement that is true of any kernel, such as `--overflow` where no input overflows, is let through: one contract
/// may serve a family of formats. A waiver that waives nothing is not, nor is a demand that cannot be tested.
void require_effects_on_cast(const Contract& contract, const Signature& signature) {
  const auto& [from, to] = std::tie(signature.from.name, signature.to.name);
  require_effect(!contract.nan_gives || signature.from.has_nan(), "--nan-gives", from + " has no NaN");
  // It also names the NaN that an overflow gives.
  require_effect(!contract.infinity_gives || signature.from.has_infinity || contract.overflow == Overflow::nan,
                 "--inf-gives", from + " has no infinity");
  if (contract.skips_subnormal || contract.skips_overflow) {
    const Cast cast(signature,
                    {.skips_subnormal = contract.skips_subnormal, .skips_overflow = contract.skips_overflow});
    require_effect(!std::ranges::all_of(cast.stretches(), [&](const Stretch& in) { return cast.judges(in); }),
                   "--unjudged", fmt::format("no value of {} lies in that part of the range of {}", from, to));
  }
  require_effect(contract.flush == Flush::none || flush_can_show(signature, contract.flush), "--flush-to-zero",
                 fmt::format("that flush changes no result from {} to {}{}", from, to,
                             signature.to.is_fixed() ? " (=half is for what is under half a gap)" : ""));
}

void require_effects(const Contract& contract, const Signature& signature) {
  require_effect(!contract.shares_bits || signature.shape.lanes > 1, "--shared-bits",
                 "without --lanes a word has no slots that could share bits");
  require_effect(contract.reserved_bits == 0 || (contract.reserved_bits & low_mask(signature.randomness.bits)) != 0,
                 "--reserved-bits", fmt::format("a word of {} bits has none of those", signature.randomness.bits));
  require_effect(!contract.may_clip || contract.scale_rule.empty(), "--allow-clipping",
                 "--scale-rule already says how far blocks may clip");
  require(contract.below_range != BelowRange::wrap || signature.to.is_fixed(),
          fmt::format("--below-range wrap is for integers and fixed point, and {} is neither", signature.to.name));
  if (signature.shape.op == Op::cast && !contract.intermediate) return require_effects_on_cast(contract, signature);
  require(contract.flush != Flush::half && contract.below_range != BelowRange::magnitude &&
              contract.below_range != BelowRange::wrap,
          "--flush-to-zero=half, and --below-range magnitude and wrap, are for a plain cast: leave them out");
  require_effect(!signature.to.is_fixed() || contract.flush == Flush::none || contract.flush == Flush::detect ||
                     contract.flush == Flush::inputs,
                 "--flush-to-zero", signature.to.name + " has no subnormal values");
  if (signature.shape.op < Op::quantise) Reading::all(signature, contract);
}

void validate_ranges(const Contract& contract, const Signature& signature) {
  const Op op = signature.shape.op;
  const std::size_t operands = op == Op::quantise ? 2 : arity(op);
  for (std::size_t i = 0; i < Contract::ranges.size(); ++i) {
    const auto& range = contract.*Contract::ranges.at(i);
    const std::string option = range_option(i);
    if (!range) continue;
    require_effect(i < operands, option.c_str(), "the kernel has no such operand");
    const Format& format = i == 0 ? signature.from : signature.shape.operands.at(i - 1).format;
    require(!RankRange(format, op == Op::cast ? common_range(range, contract.result_range) : range).is_empty(),
            fmt::format("{} holds no value of {}", option, format.name));
  }
}

void validate_habits(const Options& options, const Signature& signature) {
  const Shape& shape = signature.shape;
  require_effect(options.offset_unit == 1 || signature.randomness.has_offset, "--offset-unit",
                 "without --random seed+offset the kernel takes no offset");
  require(options.scalar_operands + 1 < 1 << arity(shape.op) || options.scalar_operands == 0,
          "--per-call takes some of the operands of --op, and not all");
  require(!options.longest || *options.longest >= 2 * std::max(options.multiple_of.value_or(1), options.offset_unit),
          "--longest must be at least twice --multiple-of and --offset-unit");
  if (shape.tensors.kind != Tensors::Kind::fixed || shape.tensors.are_chosen) return;
  const Tensor tensor = Tensor::of(shape.tensors.extents);
  const std::size_t length = fixed_length(signature);
  const std::size_t least = std::max(
      {granule(signature), has_whole_result(signature) ? least_longest(signature) : 16, 2 * options.offset_unit});
  require(length >= least, fmt::format("for this kernel, --shape takes at least {} elements", count_text(least)));
  require(tensor.columns() % options.multiple_of.value_or(1) == 0 &&
              (shape.op == Op::block || length % granule(signature) == 0),
          "the last extent of --shape is no multiple of --multiple-of, --lanes or the two results of --pack");
  require_effect(!options.longest, "--longest", "every call has the extents of --shape");
}

void validate_calls(const Options& options, const Signature& signature) {
  constexpr std::uint64_t widest_dependence = 4096;
  const Contract& contract = options.contract;
  for (const auto& [is_given, flag] :
       {std::pair(contract.dependent_within > 0, "--dependent-within"), {contract.period.has_value(), "--period"}}) {
    require_effect(!is_given || !signature.randomness.has_words(), flag,
                   "a kernel that takes its bits has no generator");
  }
  require(contract.dependent_within <= widest_dependence,
          "--dependent-within is at most 4,096: for draws that come again further on, declare --period");
  require(!contract.period || *contract.period > contract.dependent_within,
          "--period must be greater than --dependent-within");
  if (!options.longest) return;
  require(*options.longest >= least_longest(signature) && *options.longest <= std::uint64_t{1} << 34,
          fmt::format("for this kernel, --longest takes {} to 2^34 elements", count_text(least_longest(signature))));
}

}  // namespace

void require_alpha(double alpha) {
  require(alpha >= 1e-30 && alpha < 1, "--alpha is a probability, from 1e-30 to below 1, such as 1e-6");
}

void validate(const Options& options, const Signature& signature) {
  const Randomness& randomness = signature.randomness;
  validate_shape(signature);
  // Beside a vendor, the advice on any other declaration is to drop it.
  require_vendor_alone(options.contract);
  validate_contract(options.contract, signature);
  require_effects(options.contract, signature);
  validate_ranges(options.contract, signature);
  validate_habits(options, signature);
  validate_calls(options, signature);
  require_alpha(options.alpha);
  const Op op = signature.shape.op;
  require_effect(!options.sum_length || op == Op::cast || is_additive(op), "--sum-length",
                 "this kernel is no step of a sum");
  require_effect(!options.sum_length || !options.at, "--sum-length", "--at runs no sum");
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
