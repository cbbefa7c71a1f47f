#include <sraudit/rapidcheck.hpp>

#include <fmt/format.h>
#include <deque>
#include <mutex>
#include <sraudit/properties/cases/cast_cases.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/conformance.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/ledger/ledger.hpp>

namespace sraudit {
namespace {

/// Uniform whatever the size of the test case, so that remote binades come up from the start.
rc::Gen<std::uint64_t> up_to(std::uint64_t last) {
  constexpr int full_size = 100;
  return rc::gen::resize(full_size, last == ~std::uint64_t{0} ? rc::gen::arbitrary<std::uint64_t>()
                                                              : rc::gen::inRange<std::uint64_t>(0, last + 1));
}

/// Numbers up to `last`: uniform ones, and ones whose low bits are all clear, all set, or clear but for the lowest.
rc::Gen<std::uint64_t> patterned(std::uint64_t last) {
  return rc::gen::apply(
      [last](std::uint64_t value, std::uint64_t pattern, std::uint64_t places) {
        const std::uint64_t low = low_mask(static_cast<int>(places));
        return std::min(last,
                        std::array{value, value & ~low, value | low, (value & ~low) | 1, value & low}.at(pattern));
      },
      up_to(last), up_to(4), up_to(std::bit_width(last)));
}

/// The contract that one result is held to. Throws InputError where one result cannot be judged.
Contract reading_of(const Signature& signature, const Contract& contract) {
  validate({contract}, signature);
  require(contract.flush != Flush::detect, "a property cannot detect a flush: say which, such as Flush::before");
  require(!contract.tolerance && !contract.mean_tolerance,
          "a property judges one result, which has no tolerance: leave it out, or use audit");
  const std::vector<Contract> all = readings(contract, signature);
  require(all.size() == 1, "a property cannot choose among a vendor's readings: use audit");
  return in_slot(all.front(), 0);
}

/// A property's body runs once for each case, and laying out a cast takes longer than the case does.
const Conformance& conformance_of(const Signature& signature, const Contract& contract) {
  const Shape& shape = signature.shape;
  require(shape.op == Op::cast && shape.lanes == 1 && shape.packing == Packing::none && !contract.intermediate,
          "a property is for a plain cast of one element: use audit");
  using Key = std::tuple<std::string, std::string, std::string, Output, std::string, Contract>;
  static std::mutex mutex;
  static std::deque<std::pair<Key, Conformance>> known;
  Key key(signature.from.name, signature.to.name, signature.result_format().name, signature.output,
          signature.randomness.name(), contract);
  const std::scoped_lock lock(mutex);
  const auto found = std::ranges::find(known, key, [](const auto& one) -> const Key& { return one.first; });
  if (found != known.end()) return found->second;
  return known.emplace_back(std::move(key), Conformance(signature, reading_of(signature, contract))).second;
}

const Cast& cast_of(const Signature& signature, const Contract& contract) {
  return conformance_of(signature, contract).cast();
}

/// Inputs of the stretches that `wanted` picks. `place` turns any index of a stretch into a wanted one.
template <class Wanted, class Place>
rc::Gen<Input> inputs(const Cast& cast, const Format& from, std::string_view what, Wanted wanted, Place place) {
  std::vector<std::size_t> stretches;
  for (std::size_t stretch = 0; stretch < cast.stretches().size(); ++stretch) {
    if (cast.judges(cast[stretch]) && wanted(cast[stretch])) stretches.push_back(stretch);
  }
  if (stretches.empty()) throw InputError(fmt::format("{} has no input that is {}", from.name, what));
  std::ranges::sort(stretches, [&](std::size_t one, std::size_t other) { return is_simpler(cast, one, 0, other, 0); });
  return rc::gen::mapcat(up_to(stretches.size() - 1), [=, &cast](std::uint64_t chosen) {
    const Stretch& in = cast[stretches[chosen]];
    return rc::gen::map(patterned(in.size - 1), [=](std::uint64_t index) {
      const Code code = in.code(place(in, index));
      return Input{code, input_text(from, code), static_cast<std::size_t>(from.bytes())};
    });
  });
}

/// The inputs whose results a check judges.
rc::Gen<Input> inputs_for(CheckId id, const Signature& signature, const Contract& contract, std::string_view what) {
  const Cast& cast = cast_of(signature, contract);
  const auto wanted = [&](const Stretch& in) { return group_of(cast, in).is_judged_by(id); };
  const auto place = [id](const Stretch& in, std::uint64_t index) {
    const std::uint64_t remainder = in.position(index).remainder;
    if (id == CheckId::exact_values) return index - remainder;
    return id == CheckId::neighbors && in.inexact() && remainder == 0 ? (index + 1 < in.size ? index + 1 : index - 1)
                                                                      : index;
  };
  return inputs(cast, signature.from, what, wanted, place);
}

Signature between(std::string_view from, std::string_view to) { return {parse_format(from), parse_format(to)}; }

struct Case {
  Probe probe;
  std::uint64_t randomness = 0;
  Code y = 0;
};

/// Generates an input for a check and its randomness, and runs the kernel on it.
Case run_case(CheckId id, Kernel& kernel, const Contract& contract) {
  const Signature& signature = kernel.signature();
  const Input input = *inputs_for(id, signature, contract, "of the kind that this property is about").as("x");
  Case one{cast_of(signature, contract).probe_of(input.code)};
  if (signature.randomness.bits > 0)
    one.randomness = *gen::word(signature.randomness.bits).as(signature.randomness.has_words() ? "word" : "seed");
  if (signature.randomness.has_words()) one.randomness &= ~conformance_of(signature, contract).reading().reserved_bits;

  std::array<std::uint64_t, 3> storage{};
  const auto column = [&](std::size_t which, int width) {
    return Column{reinterpret_cast<std::byte*>(&storage.at(which)), width};
  };
  const Call call{1,
                  {column(0, signature.from.bytes())},
                  {column(1, signature.result_format().bytes())},
                  column(2, signature.randomness.word_bytes()),
                  one.randomness};
  call.x().set(0, input.code);
  if (signature.randomness.has_words()) call.words.set(0, one.randomness);
  kernel.run(call);
  one.y = call.y().get(0);
  return one;
}

[[noreturn]] void refute(const Signature& signature, const Case& one, const std::string& should) {
  RC_FAIL(fmt::format("x = {} gives {}, and should give {}", input_text(signature.from, one.probe.x),
                      input_text(signature.result_format(), one.y), should));
}

void never_strays(CheckId id, Kernel& kernel, const Contract& contract) {
  const Signature& signature = kernel.signature();
  const Case one = run_case(id, kernel, contract);
  if (cast_of(signature, contract).judge(one.probe, one.y) != Outcome::stray) return;
  const auto name = [&](Code code) { return input_text(signature.result_format(), code); };
  const bool is_one_of_several = id == CheckId::overflow || id == CheckId::specials;
  refute(signature, one,
         name(one.probe.down) + (is_one_of_several                ? " or another result that the contract allows"
                                 : one.probe.up == one.probe.down ? ""
                                                                  : " or " + name(one.probe.up)));
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Input& input) { return out << input.text; }

rc::Gen<Input> gen::representable(std::string_view from, std::string_view to) {
  return inputs_for(CheckId::exact_values, between(from, to), {}, fmt::format("a value of {}", to));
}

rc::Gen<Input> gen::in_gap(std::string_view from, std::string_view to) {
  return inputs_for(CheckId::neighbors, between(from, to), {}, fmt::format("between two values of {}", to));
}

rc::Gen<Input> gen::overflowing(std::string_view from, std::string_view to) {
  const Signature signature = between(from, to);
  return inputs(
      cast_of(signature, {}), signature.from, fmt::format("past the largest value of {}", to),
      [](const Stretch& in) { return in.region == Region::just_past || in.region == Region::overflow; },
      [](const Stretch&, std::uint64_t index) { return index; });
}

rc::Gen<Input> gen::binade_edge(std::string_view from) {
  const Signature signature = between(from, from);
  return inputs(
      cast_of(signature, {}), signature.from, "finite", [](const Stretch& in) { return in.first_rank != 0; },
      [](const Stretch& in, std::uint64_t index) { return index % 4 == 3 ? in.size - 1 : index % 2; });
}

rc::Gen<Input> gen::nan(std::string_view from) {
  const Signature signature = between(from, from);
  return inputs(
      cast_of(signature, {}), signature.from, "NaN", [](const Stretch& in) { return in.region == Region::nan; },
      [](const Stretch&, std::uint64_t index) { return index; });
}

rc::Gen<std::uint64_t> gen::word(int bits) {
  const std::uint64_t last = low_mask(parse_bit_count(std::to_string(bits)));
  return rc::gen::apply(
      [last](std::uint64_t kind, std::uint64_t word) { return kind == 7   ? last
                                                              : kind == 6 ? 0
                                                                          : word; }, up_to(7),
      patterned(last));
}

void property::gives_neighbors(Kernel& kernel, const Contract& contract) {
  never_strays(CheckId::neighbors, kernel, contract);
}

void property::keeps_exact_values(Kernel& kernel, const Contract& contract) {
  never_strays(CheckId::exact_values, kernel, contract);
}

void property::overflows_as_allowed(Kernel& kernel, const Contract& contract) {
  never_strays(CheckId::overflow, kernel, contract);
}

void property::keeps_specials(Kernel& kernel, const Contract& contract) {
  never_strays(CheckId::specials, kernel, contract);
}

void property::follows_rule(Kernel& kernel, const Contract& contract) {
  const Signature& signature = kernel.signature();
  const Conformance& rule = conformance_of(signature, contract);
  require(!rule.reading().layout.empty(), "follows_rule needs a contract with expect and layout, or a vendor's");
  const Case one = run_case(CheckId::neighbors, kernel, contract);
  const auto allows = [&](Code y) { return rule.allows(one.probe.x, one.randomness, 0, y); };
  if (allows(one.y)) return;
  refute(signature, one, input_text(signature.result_format(), allows(one.probe.up) ? one.probe.up : one.probe.down));
}

}  // namespace sraudit
