#pragma once

#include "core/graph/node.h"

#include <map>
#include <vector>

namespace switchyard {

/// An ONNX type less its shape, in which a number is a tensor of that element type: "1", "seq(1)", "map(7,1)",
/// "optional(seq(1))". It is empty if the type is not known.
using TypeCode = std::string;

struct OnnxArgument {
    /// Only the last argument can be a list. The items of a mixed one need not have one type.
    enum class Form { Single, Optional, List, MixedList };

    std::string name;
    Form form = Form::Single;
    /// Arguments with the same variable have the same type.
    std::string typeVariable;
    const std::vector<TypeCode> *types = nullptr;

    bool isList() const { return form >= Form::List; }
};

/// An op's inputs, or its outputs.
struct OnnxArguments {
    int least = 0;
    int most = 0;
    std::vector<OnnxArgument> all;

    /// The argument that takes a node's input or output; null if there is none.
    const OnnxArgument *at(int index) const;
};

/// What ONNX says of one version of an op.
struct OnnxSignature {
    int since = 0;
    OnnxArguments inputs;
    OnnxArguments outputs;
    /// Each with the number of its AttributeProto::AttributeType.
    std::map<std::string, int, std::less<>> attributes;
    Attributes defaults;
    std::vector<std::string> requiredAttributes;
    bool takesAnyAttribute = false;
};

/// Null if ONNX has no such op in that opset, or if the opset is newer than our table.
const OnnxSignature *findOnnxSignature(OpId op);

/// For an op that ONNX has, but not in this opset: the nearest opset that has it. Otherwise 0.
int nearestOpsetWith(OpId op);

/// Whether the node would mean the same without this attribute of its own.
bool isOnnxDefault(const Node &node, const Attributes::Entry &attribute);

/// "X", "inputs[1]"; "" if the op has no signature or no such argument.
std::string onnxArgumentName(OpId op, bool isOutput, int index);

} // namespace switchyard
