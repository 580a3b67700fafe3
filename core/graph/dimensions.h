#pragma once

// What users say of dimensions: their names, and the sizes that they may take.

#include "core/tensor/shape.h"

#include <map>
#include <vector>

namespace switchyard {

struct GraphInput;
class Graph;

/// A shape whose open dimensions may have names.
struct NamedShape : Shape {
    using Shape::Shape;
    NamedShape(Shape shape, std::vector<std::string> axisNames = {})
        : Shape(std::move(shape)), names(std::move(axisNames))
    {
    }

    /// Empty, or for each axis a name or "".
    std::vector<std::string> names;

    bool operator==(const NamedShape &) const = default;
};

/// Reads "batch,?,3", and also "[1, None, -1]". Throws Error.
NamedShape parseNamedShape(const std::string &text);
/// What parseNamedShape() reads. The rank must be known.
std::string shapeText(const NamedShape &shape);

/// The sizes from `lowest` to `highest`, both included.
struct DimensionRange {
    int64_t lowest = 0;
    int64_t highest = INT64_MAX;

    bool operator==(const DimensionRange &) const = default;
};

using DimensionRanges = std::map<std::string, DimensionRange>;

/// Reads "8", "1..4096", "1.." or "..4096". Throws Error.
DimensionRange parseDimensionRange(const std::string &text);
std::string rangeText(const DimensionRange &range);

/// The name that the file or the user gave an input's dimension; "" if there is none.
std::string givenDimensionName(const GraphInput &input, int axis);
/// That, or else one made from the input's name, such as "x_dim0".
std::string dimensionName(const GraphInput &input, int axis);

/// The names of the inputs' open dimensions, each once, in the order of the inputs.
std::vector<std::string> openDimensionNames(const Graph &graph);
bool hasGivenDimensionNames(const Graph &graph);

} // namespace switchyard
