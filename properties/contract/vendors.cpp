#include <sraudit/properties/contract/vendors.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/contract/layout.hpp>
#include <sraudit/properties/contract/vendor_forms.hpp>

namespace sraudit {
namespace {

using Form = VendorForm;

bool has_formats(const Form& form, const Signature& signature) {
  const Format& to = signature.to;
  const bool is_integer = to.is_fixed() && to.quantum == 0;
  if (std::ranges::count(form.from, signature.from.name) == 0) return false;
  if (form.to.empty()) return is_integer && to.sign == Sign::twos_complement && !to.symmetric;
  const std::string name = is_integer && to.symmetric ? fmt::format("symmetric int{}", to.bits) : to.name;
  return std::ranges::count(form.to, name) > 0;
}

/// A kernel with a word for each element may be the first slot of a packed form.
bool has_lanes(const Form& form, const Signature& signature) {
  return signature.shape.lanes == 1 || slots_of(form.contract) == signature.shape.lanes;
}

/// The fewest bits of a word that hold every slot that the kernel has.
int word_bits_of(const Form& form, const Signature& signature) {
  int bits = 0;
  for (int slot = 0; slot < signature.shape.lanes; ++slot) {
    const Contract own = in_slot(form.contract, slot);
    if (!own.layout.empty()) bits = std::max(bits, Layout::declared(own, 64, false).width());
  }
  return bits;
}

/// What is left of a form for a kernel that has fewer slots, or makes its own draws.
Contract fitted(Contract contract, const Signature& signature) {
  if (!signature.randomness.has_words()) {
    // The slots stay, as they say which elements may share bits.
    contract.layout = std::string(contract.shares_bits ? slots_of(contract) - 1 : 0, ',');
    contract.reserved_bits = 0;
    if (contract.top_gap == TopGap::rounded) contract.top_gap = TopGap::reported;
  } else if (signature.shape.lanes < slots_of(contract)) {
    contract = in_slot(contract, 0);
    contract.reading += contract.reading.empty() ? "slot 0 alone" : "; slot 0 alone";
  }
  return contract;
}

bool declares_more(const Contract& it) {
  return it !=
         Contract{
             .overflow = it.overflow, .vendor = it.vendor, .name = it.name, .reading = it.reading, .range = it.range};
}

/// Keeps the forms that pass a test, or throws the complaint if none does.
template <class Test>
void narrow(std::vector<Form>& forms, Test passes, const std::string& complaint) {
  std::erase_if(forms, [&](const Form& form) { return !passes(form); });
  if (forms.empty()) throw InputError(complaint);
}

}  // namespace

void require_vendor_alone(const Contract& contract) {
  if (contract.vendor.empty() || !declares_more(contract)) return;
  throw InputError(fmt::format(
      "--expect {} fixes the rule, layout and special values: declare only --overflow and --range beside it",
      contract.vendor));
}

std::vector<Contract> readings(const Contract& contract, const Signature& signature) {
  if (contract.vendor.empty()) return {contract};
  const std::string& name = contract.vendor;
  const auto info = std::ranges::find(all_vendors(), name, &VendorInfo::name);
  if (info == all_vendors().end())
    throw InputError(fmt::format("unknown vendor '{}': see 'sraudit list vendors'", name));
  require_vendor_alone(contract);

  std::vector<Form> forms(vendor_forms().begin(), vendor_forms().end());
  narrow(
      forms,
      [&](const Form& form) {
        return form.vendor == name && has_formats(form, signature) && signature.shape.op == Op::cast;
      },
      fmt::format("--expect {} covers only casts from {}", name, info->summary));
  narrow(
      forms, [&](const Form& form) { return has_lanes(form, signature); },
      slots_of(forms.front().contract) == 1
          ? fmt::format("--expect {} to {} takes a word for each element: leave out --lanes", name, signature.to.name)
          : fmt::format("--expect {} to {} needs --lanes {}", name, signature.to.name,
                        slots_of(forms.front().contract)));
  narrow(
      forms,
      [&](const Form& form) {
        return !signature.randomness.has_words() || word_bits_of(form, signature) <= signature.randomness.bits;
      },
      fmt::format("--expect {} needs a word of {} bits or more: check --random", name,
                  word_bits_of(forms.front(), signature)));
  narrow(
      forms, [&](const Form& form) { return signature.randomness.has_words() || !form.contract.expect->inclusive; },
      fmt::format("--expect {} is judged bit for bit: it needs --random bits:32", name));
  // A form that leaves overflow open takes a declared one, unless another form is for that mode.
  const bool has_mode =
      std::ranges::any_of(forms, [&](const Form& form) { return form.contract.overflow == contract.overflow; });
  narrow(
      forms,
      [&](const Form& form) {
        if (!contract.overflow) return !form.on_request;
        return has_mode ? form.contract.overflow == contract.overflow : !form.contract.overflow;
      },
      fmt::format("--expect {} never overflows in that way: leave out --overflow", name));

  std::vector<Contract> found;
  for (Form& form : forms) {
    if (contract.overflow) form.contract.overflow = contract.overflow, form.contract.skips_overflow = false;
    Contract own = fitted(form.contract, signature);
    own.range = contract.range;
    if (!contract.name.empty()) own.name = fmt::format("{}, which is {}", contract.name, name);
    if (contract.reading.empty() || own.reading == contract.reading) found.push_back(std::move(own));
  }
  if (found.empty()) throw InputError(fmt::format("{} has no reading '{}'", name, contract.reading));
  return found;
}

std::vector<Contract> known_contracts(const Signature& signature) {
  std::vector<Contract> known;
  if (!signature.randomness.has_words() || signature.shape.op != Op::cast) return known;
  for (const Form& form : vendor_forms()) {
    if (form.is_repeat || !has_formats(form, signature) || !has_lanes(form, signature)) continue;
    const int bits = word_bits_of(form, signature);
    if (bits > 0 && bits <= signature.randomness.bits) known.push_back(fitted(form.contract, signature));
  }
  return known;
}

int slots_of(const Contract& reading) { return 1 + static_cast<int>(std::ranges::count(reading.layout, ',')); }

Contract in_slot(Contract reading, int slot) {
  if (slots_of(reading) == 1) return reading;
  for (int earlier = 0; earlier < slot; ++earlier) reading.layout.erase(0, reading.layout.find(',') + 1);
  reading.layout.resize(std::min(reading.layout.size(), reading.layout.find(',')));
  return reading;
}

std::string label_of(const Contract& reading) {
  return reading.reading.empty() ? reading.name : fmt::format("{} ({})", reading.name, reading.reading);
}

}  // namespace sraudit
