#pragma once

// What the lowering of TensorFlow's ops adds to the common vocabulary.

#include "core/dialects/onnx/building/terms.h"
#include "core/tensor/exact_casts.h"

namespace switchyard::lowering {

/// Emits an ONNX op, or what is tidier and gives the same. A dtype that ONNX Runtime lacks for the op goes through
/// casts. Throws Error if there is no such way. It tries takeShortcut(), takeDetour() and emitInRuntimeTypes() in turn.
Terms emitForRuntimes(const Application &application);

/// Marks a Cast of int64 sizes that loses nothing.
inline constexpr std::string_view fitsMark = "_switchyard_fits";
/// Marks a Transpose that only takes an image from ONNX's layout back to TensorFlow's.
inline constexpr std::string_view layoutMark = "_switchyard_layout";

/// Gives the op's results in a tidier way, or nothing if it knows none.
///
/// Ops that undo each other go. An op on values that were only just cast or transposed, as marked above, is applied
/// to what they were before, so that the Cast or Transpose moves on until it meets its inverse.
Terms takeShortcut(const Application &application);

/// Gives the op's result by way of other ops where ONNX Runtime, or its default optimiser, would get it wrong.
/// Null if the op is safe as it is.
///
/// The optimiser also removes nodes and so brings others together. A detour therefore looks at an op and what it
/// reads, and never at what reads it.
Term takeDetour(const Application &application);

/// Emits the op, between casts if ONNX or ONNX Runtime lacks it for the dtype. Warns if those lose precision, and
/// throws Error if no cast will do.
Terms emitInRuntimeTypes(const Application &application);

/// Casts sizes or indices, which are known to fit, so that a later asInt64() costs nothing.
Term narrowed(Term sizes, DType dtype);
/// Whether it is int64, and is not known to fit in int32.
bool needsInt64(Term x);
/// Axes of `x`, sorted and each once. If its rank is known, none is negative.
Dims distinctAxes(Term x, Dims axes);
/// Between TensorFlow's usual layout of images and ONNX's. Ops that can do so stay in ONNX's.
Term channelsFirst(Term image);
Term channelsLast(Term image);
/// The data with as many leading axes merged as `indices` has.
Term asRows(Term data, Term indices);
/// A copy of `target` in which each of `rows` is combined with the row that a vector of indices names for it.
/// `how` is "add", "mul", "min", "max" or, to replace it, "none".
Term scatterRows(Term target, Term indices, Term rows, std::string_view how);
/// For values that are no sizes: ONNX Runtime's Min and Max go wrong on int64 values beyond int32.
Term lesser(Term a, Term b);
Term greater(Term a, Term b);
/// Sigmoid with all its digits in the lower tail, where ONNX Runtime's is right only to about 1e-7.
Term preciseSigmoid(Term x);
/// The lowered opset has no bitwise ops, so the bits are spread over a new last axis, and gathered from it.
Term bitsOf(Term x);
Term fromBits(Term bits, DType dtype);
/// TensorFlow's reading of a predicate, as a boolean scalar.
Term truthOf(Term x);

} // namespace switchyard::lowering
