#include <sraudit/stats/model.hpp>

#include <algorithm>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace sraudit::stats {
namespace {

namespace mp = boost::multiprecision;
using Integer = mp::number<mp::cpp_int_backend<>, mp::et_off>;
/// For its exponent range as much as for its digits: q^n is far below any double.
using Float = mp::number<mp::cpp_bin_float<50>, mp::et_off>;

constexpr std::size_t max_digits = 2000;
constexpr std::uint64_t max_trials = 1'000'000;
constexpr double max_bytes = 250e6;

/// p = up / total and q = down / total, in lowest terms.
struct Odds {
  Integer up;
  Integer down;
  Integer total;
};

/// Not Integer's own parser, which reads a leading zero as octal.
Integer parse_integer(std::string_view digits) {
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
    throw std::invalid_argument("write p as a fraction of decimal integers, such as 1/4");
  }
  if (digits.size() > max_digits) {
    throw std::invalid_argument("write p with at most " + std::to_string(max_digits) + " digits in each integer");
  }
  Integer value = 0;
  for (const char digit : digits) value = value * 10 + (digit - '0');
  return value;
}

Odds parse_odds(std::string_view p) {
  const std::size_t slash = p.find('/');
  const Integer up = parse_integer(p.substr(0, slash));
  const Integer total = slash == std::string_view::npos ? Integer(1) : parse_integer(p.substr(slash + 1));
  if (total == 0 || up > total) throw std::invalid_argument("p must lie between 0 and 1, with a denominator above 0");
  const Integer common = gcd(up, total);
  return {up / common, (total - up) / common, total / common};
}

std::string fraction(const Integer& numerator, const Integer& denominator) {
  const Integer common = gcd(numerator, denominator);
  const std::string top = (numerator / common).str();
  return common == denominator ? top : top + '/' + (denominator / common).str();
}

void check_size(const Odds& odds, std::uint64_t n) {
  const auto digits = [](const Integer& x) { return static_cast<double>(std::log10(static_cast<long double>(x))); };
  // Averaged over k, a binomial coefficient has n log10(e) / 2 digits.
  const double per_trial = digits(odds.total) + (digits(odds.up) + digits(odds.down) + std::numbers::log10e) / 2;
  const auto largest = static_cast<std::uint64_t>(std::sqrt(max_bytes / per_trial));
  if (n > largest) {
    throw std::invalid_argument("the exact pmf would pass 250 MB: use n <= " + std::to_string(largest) +
                                ", or a p with a smaller denominator");
  }
}

/// A positive integer kept in decimal, because printing an Integer takes time quadratic in its length.
class Decimal {
 public:
  /// The result must be whole.
  void scale(const Integer& multiplier, const Integer& divisor) {
    if (multiplier != 1) multiply(multiplier);
    if (divisor != 1) divide(divisor);
  }

  std::string str() const {
    std::string text(limbs_.size() * limb_digits, '0');
    auto digit = text.rbegin();
    for (std::uint64_t limb : limbs_) {
      for (int i = 0; i < limb_digits; ++i, limb /= 10) *digit++ = static_cast<char>('0' + limb % 10);
    }
    return text.substr(text.find_first_not_of('0'));
  }

 private:
  static constexpr int limb_digits = 18;
  static constexpr std::uint64_t base = 1'000'000'000'000'000'000;

  void multiply(const Integer& multiplier) {
    const Integer wide_base = base;
    Integer carry = 0;
    Integer limb;
    for (std::size_t i = 0; i < limbs_.size() || carry != 0; ++i) {
      if (i == limbs_.size()) limbs_.push_back(0);
      divide_qr(multiplier * limbs_[i] + carry, wide_base, carry, limb);
      limbs_[i] = static_cast<std::uint64_t>(limb);
    }
  }

  void divide(const Integer& divisor) {
    Integer remainder = 0;
    Integer quotient;
    for (std::size_t i = limbs_.size(); i-- > 0;) {
      divide_qr(remainder * base + limbs_[i], divisor, quotient, remainder);
      limbs_[i] = static_cast<std::uint64_t>(quotient);
    }
    while (limbs_.back() == 0) limbs_.pop_back();
  }

  std::vector<std::uint64_t> limbs_{1};  // Least significant first
};

/// The largest divisor of m whose primes all divide `total`.
std::uint64_t shared_part(std::uint64_t m, const Integer& total) {
  const auto residue = static_cast<std::uint64_t>(total % m);
  std::uint64_t rest = m;
  while (std::gcd(rest, residue) > 1) rest /= std::gcd(rest, residue);
  return m / rest;
}

/// C(n, k) up^k down^(n-k) / total^n for each k. Only C(n, k) shares primes with `total`, and it holds each fewer than
/// n times, so those primes all cancel into the denominator and no large gcd is needed.
std::vector<std::string> exact_pmf(const Odds& odds, std::uint64_t n) {
  Decimal numerator;
  Decimal denominator;
  for (std::uint64_t i = 0; i < n; ++i) {
    numerator.scale(odds.down, 1);
    denominator.scale(odds.total, 1);
  }
  std::vector<std::string> pmf;
  pmf.reserve(n + 1);
  for (std::uint64_t k = 0;; ++k) {
    pmf.push_back(numerator.str() + '/' + denominator.str());
    pmf.back().shrink_to_fit();
    if (k == n) return pmf;
    const std::uint64_t gained = shared_part(n - k, odds.total);
    const std::uint64_t lost = shared_part(k + 1, odds.total);
    numerator.scale(odds.up * ((n - k) / gained), odds.down * ((k + 1) / lost));
    denominator.scale(lost, gained);
  }
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

void add_approximations(TrialModel& model, const Odds& odds, std::uint64_t n) {
  const Float p = Float(odds.up) / Float(odds.total);
  const Float q = Float(odds.down) / Float(odds.total);
  const Float deviation = sqrt(n * p * q);
  const auto standardized = [&](const Float& excess) { return static_cast<double>(excess / deviation); };

  Float mass = pow(q, n);
  Float cumulative = 0;
  double distance = 0;
  for (std::uint64_t k = 0; k <= n; ++k) {
    const Float excess = k * q - (n - k) * p;
    model.probability.push_back(static_cast<double>(mass));
    // Reflected into the lower tail, where the difference does not cancel.
    model.normal.push_back(normal_cdf(standardized(0.5 - abs(excess))) - normal_cdf(standardized(-0.5 - abs(excess))));
    // The CDF is a staircase, so the supremum is at the foot or the top of a step.
    const double normal = normal_cdf(standardized(excess));
    const auto foot = static_cast<double>(cumulative);
    cumulative += mass;
    distance = std::max({distance, normal - foot, static_cast<double>(cumulative) - normal});
    mass *= (n - k) * p / ((k + 1) * q);
  }
  model.berry_esseen = berry_esseen_constant * standardized(p * p + q * q);
  model.cdf_distance = distance;
}

}  // namespace

TrialModel trial_model(std::string_view p, std::uint64_t n, bool with_pmf) {
  const Odds odds = parse_odds(p);
  if (n < 1 || n > max_trials) throw std::invalid_argument("n must lie between 1 and " + std::to_string(max_trials));

  TrialModel model;
  model.mean = fraction(odds.up, odds.total);
  model.variance = fraction(odds.up * odds.down, odds.total * odds.total * n);
  if (odds.total == 1) {
    const std::uint64_t certain = odds.up == 0 ? 0 : n;
    if (with_pmf) {
      model.pmf.assign(n + 1, "0");
      model.pmf[certain] = "1";
    }
    model.probability.assign(n + 1, 0);
    model.probability[certain] = 1;
    model.normal = model.probability;
    return model;
  }
  if (with_pmf) {
    check_size(odds, n);
    model.pmf = exact_pmf(odds, n);
  }
  add_approximations(model, odds, n);
  return model;
}

}  // namespace sraudit::stats
