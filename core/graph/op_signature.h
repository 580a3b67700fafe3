#pragma once

#include "core/graph/attribute.h"

namespace switchyard {

/// One named input or output of a TensorFlow op: a tensor, or a list of them.
struct ArgumentSignature {
    std::string name;
    DType dtype = DType::Unknown;  ///< If it is fixed.
    std::string typeAttribute;     ///< Else the attribute that holds it,
    std::string typeListAttribute; ///< or the one that lists a dtype for each tensor.
    std::string countAttribute;    ///< For a list of one dtype, the attribute that holds its length.
    bool isRef = false;            ///< It is a TensorFlow 1 variable itself, not the variable's value.

    bool isList() const { return !typeListAttribute.empty() || !countAttribute.empty(); }
};

struct AttributeSignature {
    std::string name;
    std::string type; ///< As TensorFlow spells it: "int", "list(type)", "func".
    std::optional<Attribute> defaultValue;
    bool required = true;
};

/// What TensorFlow's registry says of an op.
struct OpSignature {
    std::string name;
    std::vector<ArgumentSignature> inputs;
    std::vector<ArgumentSignature> outputs;
    std::vector<AttributeSignature> attributes;
    bool stateful = false;
};

} // namespace switchyard
