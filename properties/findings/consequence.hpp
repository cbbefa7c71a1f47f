#pragma once

#include <sraudit/properties/result.hpp>

/// Whether it matters. Over n steps a bias adds up to n times itself, and noise to the root of n times itself.
namespace sraudit {

/// After how many steps a bias outgrows the noise, given that noise's standard deviation.
std::string outgrowing_text(double bias, double noise);
/// The same for a bias that is known only to be below a bound.
std::string lasting_text(double bound, double noise);

/// The one sentence for a result whose verdict is settled. A pass keeps the one that it has.
std::string consequence_of(const Result& result);

}  // namespace sraudit
