#include "training.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/request/parser.hpp>
#include <sraudit/request/request.hpp>
#include <sraudit/request/values.hpp>
#include "translating.hpp"

namespace sraudit::python {
namespace {

namespace nb = nanobind;

/// A copy, as Python may keep it.
nb::object array_of(std::span<const float> values) {
  return nb::ndarray<nb::numpy, const float, nb::ndim<1>>(values.data(), {values.size()}).cast(nb::rv_policy::copy);
}

std::vector<StoredTensor> tensors_in(nb::handle list) {
  std::vector<StoredTensor> tensors;
  for (const nb::handle one : list) {
    const auto values = nb::cast<nb::ndarray<const float, nb::ndim<1>, nb::c_contig>>(one[3]);
    tensors.push_back({nb::cast<std::size_t>(one[0]),
                       nb::cast<std::string>(one[1]),
                       nb::cast<std::string>(one[2]),
                       {values.data(), values.data() + values.size()}});
  }
  return tensors;
}

/// What the user's optimiser raises ends the audit.
auto blaming(Optimizer::Role role, auto work) try {
  return translating<KernelError>(work);
} catch (const KernelError& error) {
  const std::string what = error.what();
  throw InputError(
      std::array{"the optimiser", "the optimiser in binary32", "the reference"}.at(static_cast<std::size_t>(role)) +
      (" raises an error (" + what.substr(0, what.find('\n')) + "): ") +
      (role == Optimizer::Role::tested ? "--dtype, --shapes and --device choose other parameters"
                                       : "give a --reference that takes a list of binary32 parameters"));
}

class PythonTraining final : public Training {
 public:
  PythonTraining(Optimizer::Role role, nb::object run) : role_(role), run_(std::move(run)) {}

  void step(std::span<const float> gradients) override {
    blaming(role_, [&] { run_.attr("step")(array_of(gradients)); });
  }

  std::vector<StoredTensor> read() override {
    return blaming(role_, [&] { return tensors_in(run_.attr("read")()); });
  }

  void write(const std::vector<StoredTensor>& tensors) override {
    nb::list all;
    for (const StoredTensor& one : tensors) all.append(nb::make_tuple(one.parameter, one.name, array_of(one.values)));
    blaming(role_, [&] { run_.attr("write")(all); });
  }

  void follow(Training& other) override {
    blaming(role_, [&] { run_.attr("follow")(dynamic_cast<PythonTraining&>(other).run_); });
  }

 private:
  Optimizer::Role role_;
  nb::object run_;
};

class PythonOptimizer final : public Optimizer {
 public:
  /// `open` makes a `Subject` from the format and the shapes.
  PythonOptimizer(const Arguments& arguments, auto open) {
    const std::string format = parse_format(arguments.find("--dtype").value_or("bfloat16")).name;
    for (const std::string& text : split(arguments.find("--shapes").value_or(""), ", ")) {
      Extents& shape = shapes.emplace_back();
      for (const std::string& extent : split(lower_case(text), "x"))
        shape.push_back(*whole_number({.values = {{"--shapes", extent}}}, "--shapes", 1, 1 << 30));
      require(!shape.empty() && shape.size() <= 8, "--shapes takes shapes of 1 to 8 axes, as in 4096x1024,1024");
    }
    require(!arguments.find("--shapes") || !shapes.empty(), "--shapes has no shape");
    subject_ = translating<InputError>([&] { return open(format, shapes); });
    name = arguments["MAKE"];
    dtype = format;
    shapes = nb::cast<std::vector<Extents>>(subject_.attr("shapes"));
    has_twin = nb::cast<bool>(subject_.attr("has_twin"));
    has_reference = nb::cast<bool>(subject_.attr("has_reference"));
    provenance = nb::cast<std::map<std::string, std::string>>(subject_.attr("provenance"));
  }

  std::unique_ptr<Training> start(Role role, const Start& start) override {
    return std::make_unique<PythonTraining>(role, blaming(role, [&] {
                                              return subject_.attr("start")(static_cast<int>(role), start.shapes,
                                                                            array_of(start.weights), start.seed);
                                            }));
  }

  std::vector<Ending> rehearse(const Start& start, std::span<const float> gradients, std::size_t steps,
                               const std::vector<Leg>& legs, bool is_fresh) override {
    nb::list all;
    for (const auto& [seed, checkpoint, restores] : legs)
      all.append(nb::make_tuple(seed, nb::bytes(checkpoint.data(), checkpoint.size()), restores));
    return blaming(Role::tested, [&] {
      std::vector<Ending> endings;
      for (const nb::handle one : subject_.attr("rehearse")(is_fresh, start.shapes, array_of(start.weights),
                                                            array_of(gradients), steps, all)) {
        const auto checkpoint = nb::cast<nb::bytes>(one[1]);
        endings.push_back({tensors_in(one[0]), {checkpoint.c_str(), checkpoint.size()}, nb::cast<std::string>(one[2])});
      }
      return endings;
    });
  }

 private:
  nb::object subject_;
};

/// Runs `sraudit optimizer ...` in this process, on the subject that `open` makes.
std::string audit_subject(nb::handle open, const std::vector<std::string>& words, const std::string& name,
                          bool can_replay) try {
  const Arguments arguments = parse(words);
  OptimizerOptions options = optimizer_options(arguments);
  if (!can_replay) options.command.clear();
  PythonOptimizer optimizer(arguments, open);
  optimizer.name = name.empty() ? optimizer.provenance["optimizer"] : name;
  return to_json(audit_optimizer(optimizer, options));
} catch (const Interruption& interruption) {
  std::rethrow_exception(interruption.error);
}

}  // namespace

std::unique_ptr<Optimizer> open_optimizer(const Arguments& arguments) {
  return std::make_unique<PythonOptimizer>(arguments, [&](const std::string& format,
                                                          const std::vector<Extents>& shapes) {
    return nb::module_::import_("sraudit._training.subject").attr("subject_named")(arguments.values, format, shapes);
  });
}

void bind_training(nb::module_& module) { module.def("audit_optimizer", audit_subject); }

}  // namespace sraudit::python
