#include <sraudit/adapters/kernel.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/rule.hpp>

namespace sraudit {

Randomness Randomness::parse(std::string_view text) {
  std::string key(text);
  std::ranges::transform(key, key.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (key == "hidden") return {Kind::hidden};
  if (key == "key") return {Kind::seed, 32, false, Carrier::key};
  if (key == "generator") return {Kind::seed, 32, false, Carrier::generator};
  const bool has_offset = key.ends_with("+offset");
  const std::string seed = key.substr(0, has_offset ? key.rfind('+') : key.size());
  if (seed == "seed" || seed == "seed:32") return {Kind::seed, 32, has_offset};
  if (seed == "seed:64") return {Kind::seed, 64, has_offset};
  if (key.starts_with("bits:")) return {Kind::bits, parse_bit_count(text.substr(5))};
  throw InputError(
      fmt::format("unknown --random '{}': use bits:N (as in bits:16), seed, seed:64, seed+offset or hidden, or in "
                  "Python key or generator",
                  text));
}

std::string Randomness::name() const {
  if (has_words()) return fmt::format("bits:{}", bits);
  if (has_seed() && carrier != Carrier::integer) return carrier == Carrier::key ? "key" : "generator";
  if (has_seed()) return fmt::format("seed{}{}", bits == 64 ? ":64" : "", has_offset ? "+offset" : "");
  return "hidden";
}

std::unique_ptr<DrawWatcher> Kernel::watch_draws() { return nullptr; }

}  // namespace sraudit
