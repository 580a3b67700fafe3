#pragma once

#include "core/graph/dimensions.h"
#include "core/graph/node.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {

/// All that a type says: "float32[batch,8]", "variant of float32[2]". The names are as NamedShape has them.
inline std::string declaredTypeText(const ValueType &type, const std::vector<std::string> &dimensionNames = {})
{
    const bool isNamed = type.shape.rank() > 0 && std::ssize(dimensionNames) == type.shape.rank();
    const std::string text = isNamed ? dtypeName(type.dtype) + ("[" + shapeText({type.shape, dimensionNames}) + "]")
                                     : typeText(type.dtype, type.shape);
    return type.elementDType == DType::Unknown ? text : text + " of " + typeText(type.elementDType, type.elementShape);
}

} // namespace switchyard
