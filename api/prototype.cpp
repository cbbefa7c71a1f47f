#include <sraudit/api/prototype.hpp>

#include <fmt/ranges.h>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/run/scratch.hpp>
#include <utility>

namespace sraudit::detail {
namespace {

/// Whether the type can carry the format's codes.
bool carries(const Element& type, const Format& format) {
  if (type.format == nullptr) return std::cmp_equal(type.bytes, format.bytes());
  return format.name == type.format || (format.name == "tf32" && type.bytes == sizeof(float));
}

std::string describe(const Element& type) {
  return type.format != nullptr ? fmt::format("is a {}", type.format) : fmt::format("has {} byte(s)", type.bytes);
}

/// The seed and the offset, or the seed and the index.
std::size_t integer_count(const Prototype& prototype, const Randomness& randomness) {
  return !randomness.has_seed() ? 0 : prototype.is_scalar || randomness.has_offset ? 2 : 1;
}

void require_forms(const Prototype& prototype, const Signature& signature) {
  using Form = Parameter::Form;
  std::vector<Form> forms(inputs_of(signature).size(), Form::input);
  forms.insert(forms.end(), integer_count(prototype, signature.randomness),
               prototype.is_scalar ? Form::input : Form::value);
  std::vector<std::string> names = argument_names(signature);
  if (prototype.is_scalar && signature.randomness.has_seed()) {
    names.resize(forms.size());
    names.back() = "index";
  }
  for (const Array& output : outputs_of(signature)) {
    forms.push_back(Form::output);
    if (!prototype.is_scalar) names.push_back(output.port.name);
  }
  if (std::ranges::equal(forms, prototype.parameters, {}, {}, &Parameter::form)) return;
  throw InputError(
      fmt::format("with \"{}\" the callable's parameters must be ({}){}: change them, the operation, or the "
                  "randomness, which is \"bits:N\", \"seed\", \"seed+offset\" or \"hidden\"",
                  signature.randomness.name(), fmt::join(names, ", "),
                  prototype.is_scalar ? "" : ", with const on the inputs alone"));
}

void require_format(const Element& type, const Array& array) {
  if (carries(type, array.port.format)) return;
  throw InputError(fmt::format("the callable's {} {}, which does not hold a code of {}",
                               array.port.name == "x" ? "input" : array.port.name, describe(type),
                               array.port.format.name));
}

void require_random_bits(const Element& type, const Randomness& randomness) {
  if (!type.is_integer) throw InputError("the callable takes its random word or seed in a type that is no integer");
  if (std::cmp_less_equal(randomness.bits, 8 * type.bytes)) return;
  throw InputError(
      fmt::format("\"{}\" does not fit the callable's parameter of {} bits", randomness.name(), 8 * type.bytes));
}

Output output_of(const Parameter& y, const Signature& signature) {
  // An integer of the right size is a code. A struct of that size is too, unless it is the input's own.
  const bool is_own_struct = y.is_like_x && !y.element.is_integer && y.element.format == nullptr;
  if (signature.output == Output::value && carries(y.element, signature.from)) return Output::value;
  if (carries(y.element, signature.to) && !is_own_struct) return Output::code;
  if (y.is_like_x) return Output::value;
  throw InputError(
      fmt::format("the callable's result {}: return a code of {} in {} byte(s), or the value in the input's own type",
                  describe(y.element), signature.to.name, signature.to.bytes()));
}

}  // namespace

Binding::Binding(Prototype prototype, Signature declared)
    : prototype_(std::move(prototype)), signature_(std::move(declared)), inputs_(inputs_of(signature_)) {
  if (prototype_.is_scalar) require_scalar_shape(signature_, "take spans or pointers");
  Tensors& tensors = signature_.shape.tensors;
  if (prototype_.has_rows && tensors.kind == Tensors::Kind::flat) tensors.kind = Tensors::Kind::matrix;
  require(prototype_.has_rows == tensors.has_rows(),
          "a callable takes rows and columns first if, and only if, its --shape has them");
  require_forms(prototype_, signature_);
  auto parameter = prototype_.parameters.begin();
  for (const Array& input : inputs_) {
    const Element& type = parameter++->element;
    input.role == Array::Role::words ? require_random_bits(type, signature_.randomness) : require_format(type, input);
  }
  for (std::size_t i = 0; i < integer_count(prototype_, signature_.randomness); ++i)
    require_random_bits(parameter++->element, i == 0 ? signature_.randomness : Randomness{});
  if (signature_.shape.packing == Packing::none) signature_.output = output_of(*parameter, signature_);
  outputs_ = outputs_of(signature_);
  for (const Array& output : outputs_) require_format(parameter++->element, output);
}

void Binding::run(const Call& call, const std::function<void(const Argument*)>& invoke) const {
  std::array<Argument, 10> arguments;
  std::array<std::optional<Scratch>, 4> copies;
  std::size_t count = 0;
  for (const Array& input : inputs_) {
    Column column = input.of(call);
    const auto width = static_cast<int>(prototype_.parameters[count].element.bytes);
    const std::size_t length = prototype_.is_scalar ? call.size : input.length(call);
    // Words may be taken in any integer, and a scalar function gets a shared operand with every element.
    if (width != column.width || length != input.length(call)) {
      const Column original = std::exchange(column, copies.at(count).emplace(width, length).column());
      const bool spreads = length != input.length(call);
      for (std::size_t i = 0; i < length; ++i) column.set(i, original.get(spreads ? input.port.length(i + 1) - 1 : i));
    }
    arguments.at(count++) = {column.data, length};
  }
  for (std::size_t i = 0; i < integer_count(prototype_, signature_.randomness); ++i)
    arguments.at(count++).integer = i == 0 ? call.seed : call.offset;
  for (const Array& output : outputs_) arguments.at(count++) = {output.of(call).data, output.length(call)};
  invoke(arguments.data());

  // So that `batch` sees a write to the words.
  std::optional<Scratch>& words = copies.at(inputs_.size() - 1);
  if (!words || prototype_.is_scalar) return;
  for (std::size_t i = 0; i < inputs_.back().length(call); ++i) call.words.set(i, words->column().get(i));
}

}  // namespace sraudit::detail
