#pragma once

#include "core/dialects/onnx/opsets/restatement.h"

namespace switchyard::opsets {

/// What one opset changed in some ops. While a rule runs, the node's op already has the version on the far side.
///
/// A rule need not look at dtypes, at attributes that the far side lacks, or at the number of inputs and outputs: the
/// result is checked against the op's signature.
struct Change {
    using Rule = void (*)(Restatement &);

    int opset = 0;
    /// With spaces between.
    std::string_view ops;
    /// From the opset before into this one, and back. Null if the node means the same as it stands.
    Rule up = nullptr;
    Rule down = nullptr;
};

/// Null if nobody has read what that opset changed in the op.
const Change *findChange(std::string_view op, int opset);

std::vector<Change> shapeChanges();
std::vector<Change> mathChanges();
std::vector<Change> layerChanges();

// What the rules share.

/// Makes an attribute of integers an input, and the reverse. Both do nothing if the node has no such argument.
void attributeToInput(Restatement &step, std::string_view name, int index);
void inputToAttribute(Restatement &step, std::string_view name, int index);

/// Throws Error if a text attribute has this value.
void refuseValue(const Restatement &step, std::string_view name, std::string_view value);

/// For an argument that has entries only for some `axes`, once or twice over: the same for every axis, with the other
/// entries from `defaults`.
Term forEveryAxis(Term given, const Dims &axes, Term defaults, int rank, int times = 1);

/// In int32, if it is a smaller integer, for which runtimes have few kernels.
Term atLeastInt32(Term x);

} // namespace switchyard::opsets
