#pragma once

#include <sraudit/properties/quantiser/blocks/pin.hpp>

/// What a quantiser's options may say, and what they mean for the cast under its pin.
namespace sraudit::quantiser {

/// Throws InputError.
void require_auditable(const Signature& signature, const Options& options);

/// `options` are the quantiser's.
Options cast_options(const Calls& calls, const std::optional<Pin>& pin, Options options);

}  // namespace sraudit::quantiser
