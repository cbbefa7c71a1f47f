#include <sraudit/adapters/builtin/arithmetic.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <sraudit/adapters/builtin/recipe.hpp>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

using Mode = FirstRounding::Mode;

/// A wrong way to compute the value that is rounded.
using Compute = Exact (*)(const Signature&, const Values&);

Exact exactly(const Signature& of, const Values& values) { return evaluate(of.shape.op, values); }

template <unsigned steps, Mode mode, int extra_bits>
Exact rounding_first(const Signature& of, const Values& values) {
  thread_local FirstRounding first{steps, mode};
  if (const int precision = of.to.precision() + extra_bits; first.format.precision() != precision)
    first.format = with_precision(precision);
  return evaluate(of.shape.op, values, first);
}

Exact rounding_product(const Signature& of, const Values& values) {
  return sum(rounded(product(values[0], values[1]), of.to, Rule::even), values[2]);
}

Exact shift_wraps(const Signature& of, const Values& values) {
  auto [left, right] = addends(of.shape.op, values);
  if (!left.is_regular() || !right.is_regular()) return sum(left, right);
  if (left.binade() < right.binade()) std::swap(left, right);
  right.exponent += (left.binade() - right.binade()) / 64 * 64;
  return sum(left, right);
}

Exact never_invalid(const Signature& of, const Values& values) {
  const Exact result = exactly(of, values);
  return result.kind == Class::nan && std::ranges::count(values, Class::nan, &Exact::kind) == 0 ? Exact{} : result;
}

Exact flushing_operands(const Signature& of, const Values& values) {
  Values flushed = values;
  for (std::size_t i = 0; i < arity(of.shape.op); ++i) {
    const Format& format = operand_format(of, i);
    if (flushed[i].is_regular() && Place::of(flushed[i], format).floor < format.first_normal_rank())
      flushed[i].significand = 0;
  }
  return exactly(of, flushed);
}

struct ArithmeticControl {
  BuiltinInfo info;
  Compute compute = exactly;
  /// The operations that have the step which it gets wrong. Null for all.
  bool (*suits)(Op) = nullptr;
  /// The built-in cast that rounds.
  std::string_view rounds = "ideal";
};

const std::vector<ArithmeticControl>& arithmetic_controls() {
  using enum Randomness::Kind;
  using enum FirstRounding::Step;
  static const std::vector any{bits, seed, hidden};
  // clang-format off
  static const std::vector<ArithmeticControl> table{
    {{"sticky-adder", "probability", "with --op: aligns an addend with guard, round and sticky bits", any}, rounding_first<aligned, Mode::sticky, 3>, is_additive},
    {{"truncating-adder", "probability", "with --op: keeps 8 bits of an addend past the result's", any}, rounding_first<aligned, Mode::truncate, 8>, is_additive},
    {{"far-addend-dropped", "probability", "with --op: ignores an addend below an eighth of a gap", any}, rounding_first<aligned, Mode::ignore, 3>, is_additive},
    {{"alignment-wraps", "neighbors", "with --op: takes the exponent difference modulo 64", any}, shift_wraps, is_additive},
    {{"product-rounded", "probability", "with --op: rounds x * x2, such as a weight's decay, to nearest first", any}, rounding_product, is_fused},
    {{"result-rounded", "probability", "with --op: rounds the result to nearest, with 5 more bits, first", any}, rounding_first<result, Mode::nearest, 5>},
    {{"invalid-to-zero", "specials", "with --op: gives zero for inf - inf, 0 * inf, 0 / 0 and sqrt(-1)", any}, never_invalid},
    {{"flush-operands", "exact-values", "with --op: reads subnormal operands as zero", any}, flushing_operands},
    {{"one-draw-sum", "accumulation", "with --op: gives each sum one draw for all its steps", {seed, hidden}}, exactly, nullptr, "calls-repeat"},
  };
  // clang-format on
  return table;
}

/// A source whose values stand for exact results: it has the destination's range with room on both sides, and as many
/// bits as that leaves.
Format stand_in(const Format& to) {
  const int top = top_binade(to);
  const int lowest = to.quantum - 80;
  const auto exponent_bits = static_cast<int>(std::bit_width(static_cast<unsigned>(top - lowest + 8)));
  const int fraction_bits = 63 - exponent_bits;
  return {"exact", 64, fraction_bits, lowest - fraction_bits, Sign::magnitude, Nan::ieee, true};
}

/// Computes each result, keeps it with a sticky last bit, and has a built-in cast round that.
class ArithmeticKernel final : public Kernel {
 public:
  ArithmeticKernel(const KernelRequest& request, std::unique_ptr<Kernel> cast, Compute compute)
      : Kernel(request.name,
               {request.from, request.to, cast->signature().randomness, request.output, {}, request.shape}),
        cast_(std::move(cast)),
        compute_(compute) {}

  void run(const Call& call) override {
    const std::size_t count = arity(signature().shape.op);
    std::vector<Code> results(call.size);
    for (std::size_t i = 0; i < call.size; ++i) {
      Operands codes{};
      for (std::size_t k = 0; k < count; ++k) codes[k] = call.operands[k].get(i);
      auto& known = known_[mix(codes[0] ^ std::rotl(codes[1], 21) ^ std::rotl(codes[2], 42)) % slots];
      if (!known || known->first != codes) known.emplace(codes, result_of(codes));
      results[i] = known->second;
    }
    Call inner = call;
    inner.operands = {Column{reinterpret_cast<std::byte*>(results.data()), sizeof(Code)}};
    if (signature().output == Output::code) return cast_->run(inner);

    std::vector<Code> codes(call.size);
    inner.results = {Column{reinterpret_cast<std::byte*>(codes.data()), sizeof(Code)}};
    cast_->run(inner);
    const builtin::Site site(signature(), 0);
    for (std::size_t i = 0; i < call.size; ++i) call.y().set(i, site.output(codes[i]));
  }

 private:
  Code result_of(const Operands& codes) const {
    const Exact result = compute_(signature(), values_of(signature(), codes));
    const Format& wide = cast_->signature().from;
    if (result.is_finite()) return code_near(result, wide, Rule::sticky);
    // A NaN has its whole payload set, as on NVIDIA's GPUs, so that a cast which adds noise to it shows.
    return wide.infinity(result.negative) | (result.kind == Class::nan ? low_mask(wide.fraction_bits) : 0);
  }

  std::unique_ptr<Kernel> cast_;
  Compute compute_;
  /// Calls come back to the same few thousand sets of operands.
  static constexpr std::size_t slots = 1 << 16;
  std::vector<std::optional<std::pair<Operands, Code>>> known_{slots};
};

}  // namespace

std::vector<BuiltinInfo> arithmetic_builtins() {
  std::vector<BuiltinInfo> kernels;
  for (const ArithmeticControl& control : arithmetic_controls()) kernels.push_back(control.info);
  return kernels;
}

std::unique_ptr<Kernel> open_arithmetic_builtin(const KernelRequest& request) {
  KernelRequest cast = request;
  cast.from = stand_in(request.to);
  cast.output = Output::code;
  cast.shape = {};
  const std::string name = request.name.substr(builtin_prefix.size());
  // A rule needs two more bits than it uses, and ideal SR enough to be well within the default tolerance.
  const int needed = name.find(':') == std::string::npos ? 20 : parse_finite_rule(name).bits + 2;
  if (cast.from.precision() < request.to.precision() + needed) {
    throw InputError(fmt::format("a built-in operation keeps {} bits of its result, too few for {} to {}",
                                 cast.from.precision(), request.name, request.to.name));
  }
  const auto is_named = [&](const ArithmeticControl& one) { return name == one.info.name; };
  const auto control = std::ranges::find_if(arithmetic_controls(), is_named);
  if (control == arithmetic_controls().end())
    return std::make_unique<ArithmeticKernel>(request, open_builtin(cast), exactly);

  if (control->suits != nullptr && !control->suits(request.shape.op)) {
    throw InputError(fmt::format("{} needs --op {}", request.name,
                                 control->suits(Op::add) ? "add, sub, fma or axpy" : "fma or axpy"));
  }
  if (request.randomness && std::ranges::count(control->info.kinds, request.randomness->kind) == 0)
    throw InputError(fmt::format("{} cannot run with --random {}: use seed", request.name, request.randomness->name()));
  cast.name = fmt::format("{}{}", builtin_prefix, control->rounds);
  return std::make_unique<ArithmeticKernel>(request, open_builtin(cast), control->compute);
}

}  // namespace sraudit
