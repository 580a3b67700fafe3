#pragma once

// What the lowering of TensorFlow's ops adds to the common vocabulary.

#include "core/dialects/onnx/building/terms.h"

namespace switchyard::lowering {

/// Emits an ONNX op, or what is tidier and gives the same. A dtype that ONNX Runtime lacks for the op goes through
/// casts. Throws Error if there is no such way.
Terms emitForRuntimes(const Application &application);

/// Casts sizes or indices, which are known to fit, so that a later asInt64() costs nothing.
Term narrowed(Term sizes, DType dtype);
/// Whether it is int64, and is not known to fit in int32.
bool needsInt64(Term x);
/// Between TensorFlow's usual layout of images and ONNX's. Ops that can do so stay in ONNX's.
Term channelsFirst(Term image);
Term channelsLast(Term image);
/// A copy of `target` in which each of `rows` is combined with the row that a vector of indices names for it.
/// `how` is "add", "mul", "min", "max" or, to replace it, "none".
Term scatterRows(Term target, Term indices, Term rows, std::string_view how);
/// For values that are no sizes: ONNX Runtime's Min and Max go wrong on int64 values beyond int32.
Term lesser(Term a, Term b);
Term greater(Term a, Term b);
/// TensorFlow's reading of a predicate, as a boolean scalar.
Term truthOf(Term x);

} // namespace switchyard::lowering
