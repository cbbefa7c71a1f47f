#pragma once

#include <sraudit/properties/quantiser/blocks/tally.hpp>

namespace sraudit::quantiser {

/// The result of the cast under the pin and the block verdicts as one, with each cause named once.
Part quantiser_result(const BlockProber& prober, const BlockVerdicts& verdicts);

/// The results of a call's two outputs as one. The behaviour and the bias are the first's.
Part merge_outputs(const Part& first, Part second);

}  // namespace sraudit::quantiser
