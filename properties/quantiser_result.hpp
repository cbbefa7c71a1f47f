#pragma once

#include <sraudit/properties/block_tally.hpp>

namespace sraudit::quantiser {

/// The result of the cast under the pin and the dossier as one, with each cause named once.
Result quantiser_result(const Bench& bench, const Dossier& dossier);

/// The results of a call's two outputs as one. The behaviour and the bias are the first's.
Result merge_outputs(Result first, const Result& second);

}  // namespace sraudit::quantiser
