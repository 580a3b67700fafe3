#pragma once

#include "core/ops/dialect.h"
#include "core/ops/idioms.h"
#include "core/passes/pass.h"

namespace switchyard {

/// The base of a format that is read but never written, and whose ops are defined by expansions.
///
/// Its graphs mix its own ops with TensorFlow's. Inputs, constants and whatever a pass adds are TensorFlow's, and so
/// are the passes that handle variables and lists and lower to ONNX. A subclass adds only its ops: plain ones by
/// expandedOp(), and conditionals and loops by their Role and LoopForm.
///
/// An input may be left out. A predicate has one element, and is true unless that is zero. Lowering asks for expansions
/// at `loweredOpset`, and a run at the newest opset.
class ExpandedDialect : public Dialect {
public:
    /// `ownPasses` start each round of simplifying. They may restate the dialect's stateful ops as TensorFlow's.
    explicit ExpandedDialect(std::string_view name, std::vector<Pass> ownPasses = {});

    /// As Idioms::hazardsOf(), for the dialect's own ops.
    virtual std::optional<Hazards> hazardsOf(const Node &) const { return std::nullopt; }

    void setOp(const Graph &graph, Node &node, OpKind kind) const override;
    const Idioms &idioms() const override;
    bool isTrue(const Tensor &predicate) const override;
    const std::vector<Pass> &passes(PassSlot slot) const override { return m_passes.at(slot); }
    bool lowersToOnnx(OpId op) const override;

protected:
    /// For a subclass's constructor.
    void addFirst(PassSlot slot, const Pass &pass) { m_passes[slot].insert(m_passes[slot].begin(), pass); }

private:
    std::map<PassSlot, std::vector<Pass>> m_passes;
};

} // namespace switchyard
