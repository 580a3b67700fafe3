#pragma once

#include "core/graph/node.h"
#include "core/ops/sizes/size.h"

namespace switchyard {

/// What symbols say of one value.
struct ValueSizes {
    /// One for each axis, or for a list each axis of its items. Empty if the rank is unknown.
    Sizes dims;
    /// In row-major order, for a value that hasSymbolicElements(). A boolean is 0 or 1.
    Sizes elements;
};

/// Whether values of the type are small enough, and of such a dtype, as to hold sizes or tests of them.
bool hasSymbolicElements(const ValueType &type);

/// The shape that ValueSizes::dims describes.
inline const Shape &describedShape(const ValueType &type)
{
    return isHandle(type.dtype) ? type.elementShape : type.shape;
}

/// What the last analysis found, completed from the value's type and, for a constant, from its tensor.
ValueSizes sizesOf(Value value);
Sizes elementsOf(const Tensor &integers);
Tensor tensorOfElements(const ValueType &type, const Dims &numbers);
/// Nothing unless all are numbers.
std::optional<Dims> numbersOf(const Sizes &sizes);

/// For each axis of a tensor, a number or an expression over named dimensions, or else "".
std::vector<std::string> dimensionTexts(Value value, Symbol::Kind lastShown = Symbol::Kind::NamedDimension);
/// "[batch,past + seq,?,8]", or "[*]" for an unknown rank.
std::string shapeTextOf(Value value);
/// "float32[batch,8]", or as typeText() if no dimension has a name.
std::string typeTextOf(Value value);

} // namespace switchyard
