#pragma once

#include "core/dialects/tensorflow/lowering/computed_defaults.h"
#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/dialects/tensorflow/lowering/rules.h"

namespace switchyard::lowering {

/// The remedy for a node that the graph must do without, until all of them are known and one cut can be named.
inline const Remedy cutItOff = Remedy("Cut it off with {}", Setting::Inputs) + Remedy(" or {}.", Setting::Outputs);

/// Replaces the TensorFlow nodes of a graph with ONNX's: control flow here, and all else by its rule.
///
/// It recurses on the nesting, which requireExpressibleControlFlow() has bounded.
class RegionLowering final : public Surroundings {
public:
    RegionLowering(Graph &graph, PassReport &report);

    void run();

    Term lowered(Value value) const override { return m_lowered.at(keyOf(value)); }
    const ListPlan &lists() const override { return m_lists; }
    const Uses &uses() const override { return m_uses; }
    Builder &builder() override { return m_builder; }
    bool claimRuntimeSeed() override { return !std::exchange(m_isRuntimeSeedClaimed, true); }

private:
    Terms lowered(std::span<const Value> values) const;
    Terms lowerRegion(const Region &region, const Terms &arguments = {});
    void lowerNode(const Node &node);
    Terms outputsOf(const Node &node);
    Terms applyRule(const Node &node);
    Terms keep(const Node &node, const Diagnostic &why);
    Term lowerInput(const Node &node);
    Term addInput(const Node &node, Term fallback);

    Terms lowerCase(const Node &node, Term index, size_t first, size_t end);
    Terms lowerWhile(const Node &loop);
    Terms lowerWhileWithTestInside(const Node &loop);
    ValueType loweredType(const ValueType &type) const;
    ValueType carriedType(const Node &loop, int index) const;
    void record(const Node &node, const Terms &outputs, std::string summary, std::string reason);

    PassReport &m_report;
    Graph &m_graph;
    const Uses m_uses;
    const ListPlan m_lists;
    /// Why complex values cannot become pairs of real ones, or "".
    const std::string m_complexObstacle;
    const ComputedDefaults m_defaults;
    Builder m_builder;
    std::unordered_map<uint64_t, Term> m_lowered;
    /// By the id of a TensorFlow input, the ONNX input that is fed in its place.
    std::unordered_map<NodeId, Node *> m_inputs;
    std::vector<bool> m_isRefused;
    bool m_isRuntimeSeedClaimed = false;
};

} // namespace switchyard::lowering
