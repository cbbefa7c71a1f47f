#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sraudit::stats {

/// The distribution of the upward fraction K/n of n independent trials that each go up with probability p = 1 - q.
/// Strings are exact and in lowest terms: "3/1600", "0", "1". Vectors are indexed by k = 0, ..., n.
struct TrialModel {
  std::string mean;                 ///< p
  std::string variance;             ///< pq/n
  std::vector<std::string> pmf;     ///< P(K = k)
  std::vector<double> probability;  ///< pmf, rounded
  std::vector<double> normal;       ///< The mass of N(np, npq) between k - 1/2 and k + 1/2

  /// C (p^2 + q^2) / sqrt(npq), a bound on cdf_distance. Empty when p is 0 or 1.
  std::optional<double> berry_esseen;
  /// sup |P((K - np) / sqrt(npq) <= z) - Phi(z)| over z. Empty when p is 0 or 1.
  std::optional<double> cdf_distance;
};

/// C for identically distributed terms (Shevtsova, 2011).
inline constexpr double berry_esseen_constant = 0.4748;

/// Computes the model; nothing is drawn. p is "A/B" or "A" in decimal integers of up to 2000 digits, with
/// 0 <= p <= 1, and 1 <= n <= 10^6. The exact pmf grows as n^2 and is limited to about 250 MB, which is n = 15000 at
/// p = 1/4 and n = 11000 at p = 3/10. Anything else throws std::invalid_argument at once.
/// Without `with_pmf`, `pmf` stays empty, and time and memory are linear in n.
TrialModel trial_model(std::string_view p, std::uint64_t n, bool with_pmf = true);

}  // namespace sraudit::stats
