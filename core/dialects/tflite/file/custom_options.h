#pragma once

#include "core/graph/attribute.h"

namespace switchyard::tflite {

/// A TensorFlow op that the converter left as it was.
struct FlexOp {
    std::string name;
    Attributes attributes;
};

/// From the options of a custom op whose name begins with "Flex". Throws Error if they are damaged.
FlexOp decodeFlexOp(std::string_view options);

/// The numbers, texts and truth values in a custom op's options, where we know their layout.
Attributes decodeCustomOptions(std::string_view opName, std::string_view options);

} // namespace switchyard::tflite
