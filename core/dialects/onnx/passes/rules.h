#pragma once

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/passes/simplify/peephole.h"

/// Peephole rules. Each is given a node of the ops that shorten.cpp lists for it, with an input 0.
namespace switchyard::onnx_rules {

// Ops that change nothing.
bool dropIdleCast(Peephole &at);
bool dropIdleDropout(Peephole &at);
bool dropIdleExpand(Peephole &at);
bool dropIdlePad(Peephole &at);
bool dropIdleReshape(Peephole &at);
bool dropIdleSlice(Peephole &at);
bool dropIdleSplit(Peephole &at);
bool dropIdleTile(Peephole &at);
bool dropIdleTranspose(Peephole &at);
bool dropDecidedWhere(Peephole &at);
bool dropNeutralOperand(Peephole &at);
bool dropSecondNegation(Peephole &at);
bool dropSoleOperand(Peephole &at);

// Two ops in a row that one can do.
bool joinCasts(Peephole &at);
bool joinConcats(Peephole &at);
bool joinReshapes(Peephole &at);
bool joinSlices(Peephole &at);
bool joinSqueezes(Peephole &at);
bool joinTransposes(Peephole &at);
bool keepGatheredAxis(Peephole &at);
bool keepReducedAxes(Peephole &at);

// Arithmetic on sizes that a constant can do.
bool fixReshapeTarget(Peephole &at);
bool fixExpandTarget(Peephole &at);

// Forms on which ONNX Runtime may fail.
bool endBackwardSliceAtBeginning(Peephole &at);
bool shieldReshapeTarget(Peephole &at);

// Ops that a convolution or a product can take in.
bool fuseIntoConvolution(Peephole &at);
bool fuseIntoGemm(Peephole &at);
bool fusePadding(Peephole &at);

} // namespace switchyard::onnx_rules
