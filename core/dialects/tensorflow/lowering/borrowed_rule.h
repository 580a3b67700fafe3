#pragma once

#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"

namespace switchyard::lowering {

/// For expansions: what one of TensorFlow's ops computes, built by its lowering rule. The op must have one, and take no
/// list. Throws Error if the inputs do not suit it.
Terms asTensorFlow(std::string_view opName, const Terms &inputs, Attributes attributes = {});

} // namespace switchyard::lowering
