#include "kernel.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/sharing/identity.hpp>
#include "invoker.hpp"
#include "translating.hpp"

namespace sraudit::python {
namespace {

namespace nb = nanobind;

/// A format's name and aliases, among which is its dtype's name if it has one, and last the integer that carries it.
nb::list names_of(const Format& format) {
  nb::list names;
  names.append(format.name);
  for (const auto& [named, aliases] : named_formats()) {
    if (named.name != format.name) continue;
    for (const std::string_view alias : aliases) names.append(std::string(alias));
  }
  // The sign of a narrower code is not extended, so a signed integer would misread it.
  const bool is_signed = format.sign == Sign::twos_complement && format.bits == 8 * format.bytes();
  names.append((is_signed ? "int" : "uint") + std::to_string(8 * format.bytes()));
  return names;
}

/// A function's code, called in another way than the function itself is.
template <class Base>
class Variant : public Base {
 public:
  Variant(const Kernel& real, const Signature& signature, nb::object caller, Invoker::Traits traits)
      : Base(real.name(), signature), real_(real), invoker_(std::move(caller), signature, traits) {}

  void run(const Call& call) override { invoker_.run(call); }
  std::map<std::string, std::string> provenance() const override { return real_.provenance(); }
  bool is_interpreted() const override { return true; }
  bool compiles_each_shape() const override { return real_.compiles_each_shape(); }
  bool takes_strides() const override { return real_.takes_strides(); }
  std::string traceback_of_write() const override { return invoker_.traceback_of_write(); }

 protected:
  const Kernel& real_;
  Invoker invoker_;
};

class Watcher final : public Variant<DrawWatcher> {
 public:
  using Variant::Variant;

  Supply supply() override {
    return translating<KernelError>([&]() -> Supply {
      const nb::object answer = invoker_.caller().attr("supply")();
      const nb::object supplier = answer[0];
      auto text = nb::cast<std::string>(answer[1]);
      if (supplier.is_none()) return {nullptr, std::move(text)};
      Signature supplied = signature();
      supplied.randomness = {Randomness::Kind::bits, nb::cast<int>(supplier.attr("bits"))};
      Invoker::Traits traits = invoker_.traits();
      traits.owns_words = true;
      return {std::make_unique<Variant<Kernel>>(real_, supplied, supplier, traits), std::move(text)};
    });
  }
};

class PythonKernel final : public Kernel, public ImportsModules {
 public:
  PythonKernel(const nb::object& caller, const KernelRequest& request)
      : Kernel(request.name, with_holder(request.signature())),
        invoker_(caller, signature(), {nb::cast<bool>(caller.attr("takes_strides")), request.in_place}),
        compiles_each_shape_(nb::cast<bool>(caller.attr("compiles_each_shape"))),
        provenance_(nb::cast<std::map<std::string, std::string>>(caller.attr("provenance")())) {}

  void run(const Call& call) override { invoker_.run(call); }
  std::map<std::string, std::string> provenance() const override { return provenance_; }
  bool is_interpreted() const override { return true; }
  bool compiles_each_shape() const override { return compiles_each_shape_; }
  bool takes_strides() const override { return invoker_.traits().takes_strides; }
  std::string traceback_of_write() const override { return invoker_.traceback_of_write(); }

  std::unique_ptr<DrawWatcher> watch_draws() override {
    if (signature().randomness.has_words() || signature().shape.lanes > 1) return nullptr;
    return translating<InputError>([&] {
      return std::make_unique<Watcher>(
          *this, signature(), nb::module_::import_("sraudit._draws.watcher").attr("Watcher")(invoker_.caller()),
          invoker_.traits());
    });
  }

  std::map<std::string, std::string> modules() const override {
    return translating<InputError>([] {
      return nb::cast<std::map<std::string, std::string>>(
          nb::module_::import_("sraudit._loading").attr("module_files")());
    });
  }

 private:
  Invoker invoker_;
  bool compiles_each_shape_;
  std::map<std::string, std::string> provenance_;
};

}  // namespace

nb::object caller_of(nb::handle function, const KernelRequest& request) {
  const Signature signature = request.signature();
  const Randomness& randomness = signature.randomness;
  nb::list operands;
  for (const Array& input : inputs_of(signature)) {
    if (input.role == Array::Role::operand) operands.append(names_of(input.port.format));
  }
  std::vector<std::string> arguments = argument_names(signature);
  if (randomness.carrier != Randomness::Carrier::integer) arguments.back() = randomness.name();
  std::vector<std::string> results;
  for (const Array& output : outputs_of(signature)) results.push_back(output.port.name);
  return nb::module_::import_("sraudit._caller")
      .attr("Caller")(function, request.array, arguments, operands, randomness.bits, results,
                      signature.shape.packing != Packing::none, signature.shape.tensors.kind == Tensors::Kind::fixed);
}

std::unique_ptr<Kernel> wrap_function(nb::handle function, const KernelRequest& request) {
  return translating<InputError>([&] { return std::make_unique<PythonKernel>(caller_of(function, request), request); });
}

nb::object load_function(const std::string& name) {
  return translating<InputError>([&] { return nb::module_::import_("sraudit._loading").attr("load")(name); });
}

}  // namespace sraudit::python
