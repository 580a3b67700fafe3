#pragma once

#include "core/diagram/face.h"
#include "core/diagram/hierarchy.h"

namespace switchyard::diagram {

Face faceOf(const Graph &graph, const Hierarchy &tree, const Box &box, bool open);
/// What a card says of an input that is a constant, a weight or shape arithmetic.
std::string rowText(Value value);
Face pillFace(std::string_view title);
/// The pill of a captured value.
Face captureFace(Value value);
/// What the pill of a region's result says: "next i", "result 1".
std::string resultTitle(const Graph &graph, const Region &region, size_t index);

/// The shape, for a value that has one worth showing; "" otherwise.
std::string edgeLabel(Value value);
Color edgeColor(Value value);

std::string tooltipOf(const Graph &graph, const Box &box);
std::string tooltipOf(Value value);

} // namespace switchyard::diagram
