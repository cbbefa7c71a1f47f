#include "estimator.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>
#include <sraudit/properties/estimator.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/request/request.hpp>
#include "translating.hpp"

namespace sraudit::python {
namespace {

namespace nb = nanobind;

class PythonEstimator final : public Estimator {
 public:
  explicit PythonEstimator(nb::handle own) : own_(own) {
    random = nb::cast<std::string>(own.attr("random"));
    provenance = nb::cast<std::map<std::string, std::string>>(own.attr("provenance"));
    for (const nb::handle one : own.attr("inputs")) {
      inputs.push_back({nb::cast<std::string>(one[0]), nb::cast<std::string>(one[1]), nb::cast<std::uint64_t>(one[2]),
                        nb::cast<double>(one[3])});
    }
  }

  std::vector<Estimate> draw(Scaling scaling, std::uint32_t seed) override {
    return call("draw", scaling.input, scaling.factor, seed);
  }
  std::vector<Estimate> reference(Scaling scaling) override { return call("reference", scaling.input, scaling.factor); }

 private:
  std::vector<Estimate> call(const char* method, auto... arguments) const {
    return translating<KernelError>([&] {
      std::vector<Estimate> estimates;
      for (const nb::handle one : own_.attr(method)(arguments...)) {
        const auto values = nb::cast<nb::ndarray<const double, nb::ndim<1>, nb::c_contig>>(one[2]);
        estimates.push_back({nb::cast<std::string>(one[0]),
                             nb::cast<std::vector<std::uint64_t>>(one[1]),
                             {values.data(), values.data() + values.size()},
                             nb::cast<std::string>(one[3])});
      }
      return estimates;
    });
  }

  nb::handle own_;
};

std::string audit_estimator(nb::handle own, const std::map<std::string, std::string>& given, const std::string& name,
                            double largest_error) try {
  UnbiasedOptions options = unbiased_options({.values = given});
  options.largest_error = largest_error;
  PythonEstimator estimator(own);
  estimator.name = name;
  return to_json(audit_unbiased(estimator, options));
} catch (const Interruption& interruption) {
  std::rethrow_exception(interruption.error);
}

}  // namespace

void bind_estimator(nb::module_& module) { module.def("audit_unbiased", audit_estimator); }

}  // namespace sraudit::python
