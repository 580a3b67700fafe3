#pragma once

#include "core/dialects/onnx/signature_table.h"
#include "core/ops/faults.h"

#include <switchyard/onnx.pb.h>

#include <unordered_map>

namespace switchyard {

/// The types that a file gives to its values.
class DeclaredTypes {
public:
    /// The first declaration of a value stands.
    void declare(Value value, const onnx::TypeProto &type);
    /// Empty if there is none.
    const TypeCode &of(Value value) const;

private:
    std::unordered_map<uint64_t, TypeCode> m_types;
};

/// Follows the types from the inputs through the ops' signatures, as a runtime does when it loads a model. It adds a
/// fault wherever an op cannot take a type, or two places that must agree do not. Shapes play no part.
///
/// It uses none of our type rules, so it also judges what those have claimed in a file that we write.
///
/// Needs:  a graph as the ONNX reader makes it, in which each node with a signature has passed checkNode().
void checkTypes(const Graph &graph, const DeclaredTypes &declared, Faults &faults);

} // namespace switchyard
