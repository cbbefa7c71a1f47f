#include <sraudit/adapters/builtin/recipe.hpp>

#include <algorithm>
#include <random>

namespace sraudit::builtin {
namespace {

using Round = Code (*)(const Site&, const Draw&);
using Stream = std::uint64_t (*)(Key&, std::size_t index, const Site&);

/// Whether v + u reaches 1, for a draw u given as a fraction of 2^64.
bool carries(std::uint64_t v, std::uint64_t u) { return v + u < u; }
bool is_exact(const Site& site) { return site.at.position.remainder == 0; }
constexpr std::uint64_t half = std::uint64_t{1} << 63;

// Right ways to round.

Code high_bits(const Site& site, const Draw& draw) { return site.pick(carries(site.v, draw.uniform())); }

Code low_bits(const Site& site, const Draw& draw) {
  return site.pick(carries(site.v, draw.word << (64 - std::clamp(site.at.position.dropped, 1, draw.bits))));
}

Code reversed_bits(const Site& site, const Draw& draw) {
  return site.pick(carries(site.v, reverse_bits(draw.word, 64)));
}

Code hashed_bits(const Site& site, const Draw& draw) {
  return high_bits(site, {permute(draw.word, draw.bits), draw.bits});
}

Code salted_bits(const Site& site, const Draw& draw) { return high_bits(site, {draw.word ^ mix(site.x), draw.bits}); }

Code small_draws(const Site& site, const Draw& draw) { return site.pick(draw.uniform() < site.v); }

Code signed_value(const Site& site, const Draw& draw) {
  return (site.input.negative ? small_draws : high_bits)(site, draw);
}

Code by_rule(const Site& site, const Draw& draw) {
  const std::uint64_t r = draw.rule.on_signed_values && site.input.negative ? ~draw.word : draw.word;
  return site.pick((site.count + (r & low_mask(draw.rule.bits))) >> draw.rule.bits != 0);
}

// Deterministic modes.

Code nearest_even(const Site& site, const Draw& /*draw*/) {
  return site.pick(site.v > half || (site.v == half && site.at.floor % 2 == 1));
}
Code nearest_away(const Site& site, const Draw& /*draw*/) { return site.pick(site.v >= half); }
Code toward_zero(const Site& site, const Draw& /*draw*/) { return site.down; }
Code away_from_zero(const Site& site, const Draw& /*draw*/) { return site.up; }
Code upward(const Site& site, const Draw& /*draw*/) { return site.pick(!site.input.negative); }
Code downward(const Site& site, const Draw& /*draw*/) { return site.pick(site.input.negative); }

// Wrong ways to round.

Code zeros(const Site& site, const Draw& /*draw*/) { return site.result(0); }

Code fifty_fifty(const Site& site, const Draw& draw) { return site.pick(draw.uniform() >= half); }

Code nan_lost(const Site& site, const Draw& draw) {
  const Format& from = site.signature->from;
  const std::uint64_t payload = site.x >> from.padding << (64 - from.fraction_bits) % 64;
  const bool carried_out =
      site.input.kind == Class::nan && carries(payload, draw.uniform() >> site.to().precision() % 64);
  return carried_out ? site.result(0) : high_bits(site, draw);
}

Code infinity_to_nan(const Site& site, const Draw& draw) {
  const bool hit = site.input.kind == Class::infinite && site.to().has_nan() && draw.uniform() >= half;
  return hit ? site.output(site.to().quiet_nan()) : high_bits(site, draw);
}

Code carry_lost(const Site& site, const Draw& draw) {
  const std::uint64_t fraction = low_mask(site.to().fraction_bits);
  const bool wraps = (site.at.floor & fraction) == fraction && carries(site.v, draw.uniform());
  return wraps ? site.result(site.at.floor - fraction) : high_bits(site, draw);
}

Code equality(const Site& site, const Draw& draw) {
  return is_exact(site) && draw.uniform() >> 48 == 0 && site.in_range() ? site.result(site.at.floor + 1)
                                                                        : high_bits(site, draw);
}

Code centred_noise(const Site& site, const Draw& draw) {
  const bool power_of_two = is_exact(site) && (site.at.floor & low_mask(site.to().fraction_bits)) == 0 &&
                            site.at.floor > site.to().first_normal_rank();
  return power_of_two && draw.uniform() < half / 2 ? site.result(site.at.floor - 1) : high_bits(site, draw);
}

Code rounded_sum(const Site& site, const Draw& draw) {
  // The sum of the value, counted in gaps, and the draw keeps 24 significant bits.
  if (!is_exact(site) || !site.in_range() || site.at.floor == 0) return high_bits(site, draw);
  const auto kept = static_cast<int>(std::bit_width(site.to().dyadic(static_cast<Rank>(site.at.floor)).significand));
  return carries(half >> std::max(0, 24 - kept), draw.uniform()) ? site.result(site.at.floor + 1) : site.down;
}

Code misaligned_noise(const Site& site, const Draw& draw) { return site.pick(carries(site.v, draw.uniform() >> 3)); }

Code oversized_shift(const Site& site, const Draw& draw) {
  // A shift count taken modulo 64 puts four remote binades back on the grid.
  const int shift = site.at.position.dropped - site.signature->from.fraction_bits;
  return shift >= 64 && shift < 68 ? site.result(Wide{2} << (67 - shift)) : high_bits(site, draw);
}

Code subnormal_noise(const Site& site, const Draw& draw) {
  const int extra = site.at.position.dropped - (site.signature->from.precision() - site.to().precision());
  return site.pick(carries(site.v, shift_down(draw.uniform(), std::max(extra, 0))));
}

Code subnormal_nearest(const Site& site, const Draw& draw) {
  return (site.below_normal() ? nearest_even : high_bits)(site, draw);
}

Code flush_before(const Site& site, const Draw& draw) { return (site.below_normal() ? zeros : high_bits)(site, draw); }

Code flush_after(const Site& site, const Draw& draw) {
  const bool normal = site.at.floor + (carries(site.v, draw.uniform()) ? 1 : 0) >= site.to().first_normal_rank();
  return (site.below_normal() && !normal ? zeros : high_bits)(site, draw);
}

Code early_exit(const Site& site, const Draw& draw) {
  return site.at.floor == 0 && site.v < half ? site.down : high_bits(site, draw);
}

Code short_generator(const Site& site, const Draw& draw) {
  return site.pick(draw.uniform() >> (site.at.floor == 0 ? 1 : 0) < site.v);
}

Code few_bits(const Site& site, const Draw& draw) { return site.pick(carries(site.v, draw.uniform() >> 56 << 56)); }

template <Rule rule, int precision>
Code rounded_first(const Site& site, const Draw& draw) {
  const int bits = site.at.position.dropped - site.signature->from.precision() + precision;
  if (bits < 1 || bits > 63) return high_bits(site, draw);
  const Wide v = FiniteRule{rule, bits}.count(site.at.position) << (64 - bits);
  return site.pick((v + draw.uniform()) >> 64 != 0);
}

Code smooth_bias(const Site& site, const Draw& draw) {
  // 2^-10 * 4v(1 - v) is added to v.
  return site.pick(carries(site.v + ((site.v >> 32) * (~site.v >> 32) >> 8), draw.uniform()));
}

Code negatives_truncate(const Site& site, const Draw& draw) {
  return (site.input.negative ? toward_zero : high_bits)(site, draw);
}

Code overflow_wraps(const Site& site, const Draw& draw) {
  const Wide values = Wide{site.to().largest_rank(site.input.negative)} + 1;
  return site.at.floor >= values ? site.result(site.at.floor % values) : high_bits(site, draw);
}

Code tail_nearest(const Site& site, const Draw& draw) {
  return (draw.index >= draw.size / 8 * 8 ? nearest_even : high_bits)(site, draw);
}

Code stuck_position(const Site& site, const Draw& draw) {
  return (draw.index % 1024 == 1000 ? toward_zero : high_bits)(site, draw);
}

// Streams.

std::uint64_t counted(Key& key, std::size_t index, const Site& /*site*/) { return mix(key.hashed + index); }

std::uint64_t hashes_input(Key& key, std::size_t index, const Site& site) {
  return mix((key.hashed ^ mix(site.x)) + index);
}

std::uint64_t skips_exact(Key& key, std::size_t /*index*/, const Site& site) {
  return is_exact(site) ? 0 : mix(key.hashed + key.taken++);
}

std::uint64_t global_generator(Key& key, std::size_t index, const Site& /*site*/) {
  static std::mt19937 generator(static_cast<std::uint32_t>(key.seed));
  if (index == 0) generator.seed(static_cast<std::uint32_t>(key.seed));
  return generator() << 32;
}

std::uint64_t by_position(Key& /*key*/, std::size_t index, const Site& /*site*/) { return mix(index + 1); }
std::uint64_t by_value(Key& /*key*/, std::size_t /*index*/, const Site& site) { return mix(site.x + 1); }
std::uint64_t seed_plus_index(Key& key, std::size_t index, const Site& /*site*/) { return mix(key.seed + index); }
std::uint64_t seed_xor_index(Key& key, std::size_t index, const Site& /*site*/) { return mix(key.seed ^ index); }
std::uint64_t linear_in_seed(Key& key, std::size_t index, const Site& /*site*/) {
  return mix(index + 1) + key.seed * (mix(mix(~index)) | 1);
}
std::uint64_t unrepeatable(Key& key, std::size_t index, const Site& /*site*/) { return mix(key.fresh + index); }
std::uint64_t per_call(Key& key, std::size_t /*index*/, const Site& /*site*/) { return key.hashed; }
std::uint64_t per_vector(Key& key, std::size_t index, const Site& /*site*/) { return mix(key.hashed + index / 8); }
std::uint64_t index_wraps(Key& key, std::size_t index, const Site& /*site*/) { return mix(key.hashed + index % 65536); }

std::uint64_t shifted(Key& key, std::size_t index, const Site& /*site*/) {
  key.taken = index == 0 ? key.hashed : key.taken << 1 | (mix(key.hashed + index) & 1);
  return key.taken;
}

std::uint64_t reversed_pairs(Key& key, std::size_t index, const Site& /*site*/) {
  const std::uint64_t draw = mix(key.hashed + index / 2) >> 48;
  return (index % 2 == 0 ? draw : reverse_bits(draw, 16)) << 48;
}

/// Which element's input and word a result is made from.
enum class Wiring { straight, swapped_pairs, first_word };

template <Round round, Stream stream = counted, Wiring wiring = Wiring::straight>
[[gnu::flatten]] void loop(const Signature& signature, FiniteRule rule, const Call& call, Key key) {
  constexpr std::size_t chunk = 256;
  const bool has_words = signature.randomness.has_words();
  const int bits = signature.randomness.bits;
  const std::size_t size = call.size;
  const std::uint64_t offset = call.offset;
  std::array<std::uint64_t, chunk> inputs;
  std::array<std::uint64_t, chunk> words;
  std::array<std::uint64_t, chunk> results;
  // Probes repeat one input or alternate two, and long calls go round a few thousand.
  constexpr int slot_bits = 15;
  const bool is_long = size >= std::size_t{8} << slot_bits;
  std::vector<Site> sites(is_long ? 1 << slot_bits : 2);
  for (std::size_t first = 0; first < call.size; first += chunk) {
    const Call part = call.slice(first, std::min(chunk, call.size - first));
    part.x().read({inputs.data(), part.size});
    if (has_words) part.words.read({words.data(), part.size});
    const auto site_of = [&](std::size_t i) -> const Site& {
      const Code x = inputs[wiring == Wiring::swapped_pairs ? std::min(i ^ 1, part.size - 1) : i];
      Site& site = sites[is_long ? mix(x) >> (64 - slot_bits) : i % 2];
      if (site.x == x && site.signature != nullptr) return site;
      site.move_to(signature, x);
      if (round == by_rule) site.count = rule.on_magnitudes(site.input.negative).count(site.at.position);
      return site;
    };
    if (has_words) {
      for (std::size_t i = 0; i < part.size; ++i) {
        results[i] = round(site_of(i), {words[wiring == Wiring::first_word ? 0 : i], bits, first + i, size, rule});
      }
    } else if (std::equal(inputs.begin() + 1, inputs.begin() + part.size, inputs.begin())) {
      // A copy that nothing else can reach lets the compiler lift the input's work out of the loop.
      const Site site = site_of(0);
      for (std::size_t i = 0; i < part.size; ++i)
        results[i] = round(site, {stream(key, offset + first + i, site), 64, first + i, size, rule});
    } else {
      for (std::size_t i = 0; i < part.size; ++i) {
        const Site& site = site_of(i);
        results[i] = round(site, {stream(key, offset + first + i, site), 64, first + i, size, rule});
      }
    }
    part.y().write({results.data(), part.size});
  }
}

}  // namespace

Loop rule_loop() { return loop<by_rule>; }

const std::vector<Recipe>& recipes() {
  using enum Randomness::Kind;
  static const std::vector any{bits, seed, hidden};
  static const std::vector words{bits};
  static const std::vector drawn{seed, hidden};
  // clang-format off
  static const std::vector<Recipe> table{
    {{"ideal", "", "adds the word, from its high end, to the dropped bits", any}, loop<high_bits>},
    {{"low-bits", "", "adds as many low bits of the word as are dropped", words}, loop<low_bits>},
    {{"reversed-bits", "", "reverses the word first", words}, loop<reversed_bits>},
    {{"hashed-bits", "", "scrambles the word first", words}, loop<hashed_bits>},
    {{"salted-bits", "", "xors the word with a hash of the input", words}, loop<salted_bits>},
    {{"small-draws", "", "goes up when the draw is below the dropped fraction", any}, loop<small_draws>},
    {{"signed-value", "", "rounds the signed value, not the magnitude", any}, loop<signed_value>},
    {{"hashes-input", "", "hashes the input into each draw", drawn}, loop<high_bits, hashes_input>},
    {{"skips-exact", "", "takes no draw for a representable input", drawn}, loop<high_bits, skips_exact>},
    {{"global-generator", "", "reseeds one global Mersenne Twister in each call", drawn}, loop<high_bits, global_generator>},

    {{"nearest-even", "probability", "rounds to nearest, ties to even", any}, loop<nearest_even>},
    {{"nearest-away", "probability", "rounds to nearest, ties away from zero", any}, loop<nearest_away>},
    {{"toward-zero", "probability", "truncates", any}, loop<toward_zero>},
    {{"away-from-zero", "probability", "always rounds away from zero", any}, loop<away_from_zero>},
    {{"upward", "symmetry", "always rounds toward plus infinity", any}, loop<upward>},
    {{"downward", "symmetry", "always rounds toward minus infinity", any}, loop<downward>},

    {{"zeros", "neighbors", "returns zero", any}, loop<zeros>},
    {{"fifty-fifty", "probability", "goes either way with probability 1/2", any}, loop<fifty_fifty>},
    {{"nan-lost", "specials", "noise carries out of a NaN with a large payload", any}, loop<nan_lost>},
    {{"infinity-to-nan", "specials", "noise lands in the fraction of infinity", any}, loop<infinity_to_nan>},
    {{"carry-lost", "neighbors", "adds noise to the fraction field alone", any}, loop<carry_lost>},
    {{"equality", "exact-values", "moves a representable input for one draw in 2^16", any}, loop<equality>},
    {{"centred-noise", "exact-values", "sizes centred noise for the gap above a power of two", any}, loop<centred_noise>},
    {{"rounded-sum", "exact-values", "rounds value plus draw to 24 bits before the floor", any}, loop<rounded_sum>},
    {{"misaligned-noise", "probability", "adds the noise three bits too low", any}, loop<misaligned_noise>},
    {{"oversized-shift", "neighbors", "shifts by 64 or more in four remote binades", any}, loop<oversized_shift>},
    {{"subnormal-noise", "probability", "keeps normal-range noise for subnormal results", any}, loop<subnormal_noise>},
    {{"subnormal-nearest", "probability", "rounds subnormal results to nearest", any}, loop<subnormal_nearest>},
    {{"flush-before", "neighbors", "flushes to zero before rounding", any}, loop<flush_before>},
    {{"flush-after", "neighbors", "flushes to zero after rounding", any}, loop<flush_after>},
    {{"early-exit", "probability", "returns zero below half the smallest value", any}, loop<early_exit>},
    {{"short-generator", "probability", "uses 31 random bits as 32 next to zero", any}, loop<short_generator>},
    {{"few-bits", "probability", "uses only 8 random bits", any}, loop<few_bits>},
    {{"input-rounded", "probability", "rounds the input to 11 bits first", any}, loop<rounded_first<Rule::even, 11>>},
    {{"input-sticky", "probability", "keeps 11 bits of the input, the last one sticky", any}, loop<rounded_first<Rule::sticky, 11>>},
    {{"smooth-bias", "probability", "goes up too often, by 2^-10 at most", any}, loop<smooth_bias>},
    {{"negatives-truncate", "symmetry", "truncates negative inputs", any}, loop<negatives_truncate>},
    {{"overflow-wraps", "overflow", "wraps around past the largest value", any}, loop<overflow_wraps>},
    {{"tail-nearest", "batch", "rounds to nearest after the last full vector of 8", any}, loop<tail_nearest>},
    {{"swapped-pairs", "batch", "returns each pair of results in reverse", any}, loop<high_bits, counted, Wiring::swapped_pairs>},
    {{"first-word", "batch", "uses one word for many elements", words}, loop<high_bits, counted, Wiring::first_word>},

    {{"calls-repeat", "streams", "keys its draws by position alone", drawn}, loop<high_bits, by_position>},
    {{"value-keyed", "streams", "keys its draws by the input alone", drawn}, loop<high_bits, by_value>},
    {{"streams-shifted", "streams", "keys its draws by seed + index", drawn}, loop<high_bits, seed_plus_index>},
    {{"streams-permuted", "streams", "keys its draws by seed xor index", drawn}, loop<high_bits, seed_xor_index>},
    {{"streams-linear", "streams", "makes each draw a linear function of the seed", drawn}, loop<high_bits, linear_in_seed>},
    {{"unrepeatable", "streams", "ignores its seed and draws afresh", {seed}}, loop<high_bits, unrepeatable>},
    {{"draw-per-call", "lanes", "uses one draw for a whole call", drawn}, loop<high_bits, per_call>},
    {{"draw-per-vector", "lanes", "uses one draw for 8 elements", drawn}, loop<high_bits, per_vector>},
    {{"index-wraps", "lanes", "keeps the index in 16 bits", drawn}, loop<high_bits, index_wraps>},
    {{"shifted-draws", "lanes", "shifts one new bit into each draw", drawn}, loop<high_bits, shifted>},
    {{"reversed-pairs", "lanes", "gives odd lanes the even lane's 16 bits in reverse", drawn}, loop<high_bits, reversed_pairs>},
    {{"stuck-position", "lanes", "truncates one element in 1,024", drawn}, loop<stuck_position>},
  };
  // clang-format on
  return table;
}

}  // namespace sraudit::builtin
