#pragma once

// Places in sparse and ragged tensors. All are int64, and a shape is a vector.

#include "core/dialects/onnx/building/terms.h"

namespace switchyard::lowering {

/// Between a matrix with a row of coordinates for each element, and a vector of their row-major places.
Term flatPlaces(Term coordinates, Term shape);
Term coordinatesOf(Term places, Term shape);

/// How often each number below `limit` occurs in a vector, which has no others.
Term countsOf(Term numbers, Term limit);
/// The largest of a vector of lengths, or 0 if it is empty.
Term longestOf(Term lengths);

} // namespace switchyard::lowering
