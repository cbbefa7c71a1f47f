#include <sraudit/adapters/builtin/builtin.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <atomic>
#include <sraudit/adapters/builtin/arithmetic.hpp>
#include <sraudit/adapters/builtin/packed.hpp>
#include <sraudit/adapters/builtin/quantiser.hpp>
#include <sraudit/adapters/builtin/recipe.hpp>
#include <sraudit/adapters/builtin/vendor_models.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace builtin {
namespace {

/// Infinity, else NaN, else the largest value.
Code overflowed(const Format& format, bool negative) {
  if (negative && !format.is_signed()) return 0;
  if (format.has_infinity) return format.infinity(negative);
  return format.has_nan() ? format.quiet_nan(negative) : format.encode(negative, format.largest_rank(negative));
}

}  // namespace

Site::Site(const Signature& of, Code code) : signature(&of), x(code), input(of.from.decode(code)) {
  if (input.kind != Class::finite) {
    const Code nan = to().has_nan() ? to().quiet_nan(input.negative) : 0;
    down = up = output(input.kind == Class::nan ? nan : overflowed(to(), input.negative));
    return;
  }
  at = to().locate(of.from.dyadic(input.rank));
  v = static_cast<std::uint64_t>(FiniteRule{Rule::fastest, 64}.count(at.position));
  down = result(at.floor);
  up = at.position.remainder == 0 ? down : result(at.floor + 1);
}

Code Site::result(Wide rank) const {
  if (rank > to().largest_rank(input.negative)) return output(overflowed(to(), input.negative));
  return output(to().encode(input.negative, std::max<Rank>(static_cast<Rank>(rank), to().has_zero ? 0 : 1)));
}

Code Site::output(Code code) const {
  if (signature->output == Output::code) return code;
  const Format& from = signature->from;
  const Decoded value = to().decode(code);
  if (value.kind == Class::nan && from.has_nan()) return from.quiet_nan(value.negative);
  const Wide rank = from.locate(to().dyadic(value.rank)).floor;
  if (value.kind != Class::finite || rank > from.largest_rank(value.negative)) return overflowed(from, value.negative);
  return from.encode(value.negative, static_cast<Rank>(rank));
}

}  // namespace builtin
namespace {

class BuiltinKernel final : public Kernel {
 public:
  BuiltinKernel(const KernelRequest& request, Randomness randomness, builtin::Loop loop, FiniteRule rule)
      : Kernel(request.name, {request.from, request.to, randomness, request.output}),
        loop_(loop),
        rule_(rule),
        counter_(mix(~request.seed)) {}

  void run(const Call& call) override {
    const std::uint64_t count = signature().randomness.has_words() ? 0 : counter_++;
    const std::uint64_t seed = signature().randomness.has_seed() ? call.seed : count;
    loop_(signature(), rule_, call, {seed, mix(mix(seed) + 1), mix(count)});
  }

 private:
  builtin::Loop loop_;
  FiniteRule rule_;
  std::atomic<std::uint64_t> counter_;
};

std::unique_ptr<Kernel> open_plain(const KernelRequest& request) {
  const std::string name = request.name.substr(builtin_prefix.size());
  if (auto model = open_vendor_model(name, request)) return model;
  if (name.find(':') != std::string::npos) {
    const FiniteRule rule = parse_finite_rule(name);
    const Randomness randomness = request.randomness.value_or(Randomness{Randomness::Kind::bits, rule.bits});
    if (randomness.has_words() && randomness.bits < rule.bits) {
      throw InputError(fmt::format("{} needs --random bits:{} or more", request.name, rule.bits));
    }
    return std::make_unique<BuiltinKernel>(request, randomness, builtin::rule_loop(), rule);
  }
  for (const auto& [info, loop] : builtin::recipes()) {
    if (info.name != name) continue;
    const Randomness usual{info.kinds.front(), 32};
    const Randomness randomness = request.randomness.value_or(usual);
    if (std::ranges::count(info.kinds, randomness.kind) == 0) {
      throw InputError(
          fmt::format("{} cannot run with --random {}: use {}", request.name, randomness.name(), usual.name()));
    }
    return std::make_unique<BuiltinKernel>(request, randomness, loop, FiniteRule{});
  }
  throw InputError(
      fmt::format("unknown kernel '{}': write builtin:RULE:N, or a name from 'sraudit list kernels'", request.name));
}

}  // namespace

std::vector<BuiltinInfo> builtin_kernels() {
  std::vector<BuiltinInfo> kernels;
  for (const builtin::Recipe& recipe : builtin::recipes()) kernels.push_back(recipe.info);
  return kernels;
}

std::unique_ptr<Kernel> open_builtin(const KernelRequest& request) {
  if (request.scalar) throw InputError("--scalar describes a library function: leave it out for a built-in kernel");
  if (request.shape.op >= Op::quantise) return open_quantiser_builtin(request);
  if (request.shape.op != Op::cast) return open_arithmetic_builtin(request);
  return open_packed_builtin(request, open_plain);
}

}  // namespace sraudit
