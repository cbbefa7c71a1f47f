#include <sraudit/properties/quantiser/blocks/forms.hpp>

#include <fmt/format.h>
#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit::quantiser {
namespace {

/// One direction of a tensor.
struct Axis {
  std::size_t side;
  /// Any extent is a multiple of this.
  std::size_t step;
  bool may_be_ragged;

  bool is_whole() const { return side == Port::whole_axis; }
  /// The least extent from `length` on that holds that many whole tiles or more.
  std::size_t holding(std::size_t length, std::size_t tiles = 1) const {
    return is_whole() ? rounded_up(length, step) : rounded_up(std::max(length, tiles * side), std::lcm(side, step));
  }
  /// Extents whose last tile is as short as can be, as long as can be, and the only one.
  std::vector<std::size_t> ragged() const {
    if (!may_be_ragged) return {};
    const std::size_t whole = holding(1, 4);
    std::vector<std::size_t> extents{whole + step, whole - step, rounded_up(side / 2, step)};
    std::erase_if(extents, [&](std::size_t extent) { return extent % side == 0; });
    return extents;
  }
};

class FormPlan {
 public:
  explicit FormPlan(const BlockProber& prober)
      : calls_(prober.calls),
        tensors_(calls_.signature.shape.tensors),
        usual_size_(std::min<std::uint64_t>(prober.session.scaled(1 << 20, 1 << 16), 1 << 20)),
        longest_(prober.session.options.longest.value_or(1 << 22)),
        down_(axis(calls_.scheme.sides()[0], 1)),
        // Lanes fill their words, and results that may be packed their bytes.
        across_(axis(calls_.scheme.sides()[1],
                     std::lcm(calls_.options.multiple_of.value_or(1),
                              std::max(calls_.kernel.signature().shape.lanes, prober.to().bits <= 4 ? 2 : 1)))) {}

  std::vector<Form> run() {
    using enum Tensors::Kind;
    if (tensors_.kind == fixed) {
      add(tensors_.extents, tensors_.extents.size() > 1 && !tensors_.are_chosen);
      // Each shape takes seconds to compile, but the audit's own has only short rows and columns.
      if (tensors_.are_chosen && across_.is_whole()) add({67, across_.holding(layer)});
      if (tensors_.are_chosen && down_.is_whole()) add({layer, across_.holding(67)});
      return forms_;
    }
    if (tensors_.kind != flat) add_matrices();
    for (const std::size_t size : tensors_.kind == matrix ? std::vector<std::size_t>{} : across_.ragged())
      keep({{}, size, {calls_.scheme.sides(), 1, size}});
    return forms_;
  }

 private:
  static constexpr std::size_t layer = 4096;

  Axis axis(std::size_t side, std::size_t step) const {
    const bool is_promised_whole =
        calls_.options.multiple_of ? *calls_.options.multiple_of % side == 0 : !calls_.kernel.is_interpreted();
    return {side, step, side > 1 && side != Port::whole_axis && !is_promised_whole};
  }

  void add_matrices() {
    const std::size_t rows = down_.holding(37, 3);
    const std::size_t columns = across_.holding(53, 5);
    const auto few = [&](const Axis& along, std::size_t length) {
      return along.holding(std::max<std::size_t>(usual_size_ / length, 3), 2);
    };
    add({rows, columns}, true);
    add({few(down_, across_.holding(layer)), across_.holding(layer)}, true);
    add({down_.holding(layer), few(across_, down_.holding(layer))});
    add({down_.holding(down_.is_whole() ? 5 : 1), across_.holding(5, 3)});
    // Past what one pass of a reduction takes, with a remainder.
    for (const std::size_t length : {1027, 3 * 4096 + 77}) {
      if (across_.is_whole()) add({few(down_, 4 * length), across_.holding(length)});
      if (down_.is_whole()) add({down_.holding(length), few(across_, 4 * length)});
    }
    if (tensors_.kind == Tensors::Kind::any) add({3, 5, columns});
    for (const std::size_t extent : across_.ragged()) add({rows, extent}, extent == across_.ragged().front());
    for (const std::size_t extent : down_.ragged()) add({extent, columns});
    if (!across_.ragged().empty() && !down_.ragged().empty()) add({down_.ragged().front(), across_.ragged().front()});
  }

  void add(const Tensor::Index& extents, bool with_strides = false) {
    using enum Tensor::Storage;
    for (const Tensor::Storage storage : {contiguous, transposed, sliced}) {
      const Tensor tensor = Tensor::of(extents, storage);
      keep({tensor, tensor.size(), {calls_.scheme.sides(), tensor.rows(), tensor.columns()}});
      if (!with_strides || !calls_.kernel.takes_strides()) break;
    }
  }

  void keep(Form form) {
    const bool is_fixed = tensors_.kind == Tensors::Kind::fixed;
    const bool is_optional = (form.tensor.is_set && tensors_.kind == Tensors::Kind::any) ||
                             form.tensor.storage != Tensor::Storage::contiguous ||
                             (form.is_ragged() && !calls_.options.multiple_of && !is_fixed);
    form.may_be_refused = is_optional && calls_.kernel.is_interpreted();
    if ((form.size <= longest_ || is_fixed) && (calls_.options.runs_tensors || !form.tensor.is_set))
      forms_.push_back(form);
  }

  const Calls& calls_;
  const Tensors& tensors_;
  std::size_t usual_size_;
  std::size_t longest_;
  Axis down_;
  Axis across_;
  std::vector<Form> forms_;
};

}  // namespace

std::string Form::name() const {
  return tensor.is_set ? tensor.name() : fmt::format("a call of {} element{}", count_text(size), size == 1 ? "" : "s");
}

std::string Form::name_place(std::size_t place) const {
  return tensor.is_set ? tensor.name_index(place) : "element " + count_text(place);
}

void Form::locate(Finding& finding, std::size_t place) const {
  if (tensor.is_set) return place_in(finding, tensor, place);
  finding.witness.value().index = place, finding.witness.value().length = size;
}

std::vector<Form> plan_forms(const BlockProber& prober) {
  // A second output is defined on a row of blocks.
  if (prober.calls.scheme.is_given() || prober.calls.scheme.second != Second::none) return {};
  return FormPlan(prober).run();
}

}  // namespace sraudit::quantiser
