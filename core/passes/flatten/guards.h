#pragma once

#include "core/graph/walk.h"
#include "core/passes/flatten/rehearsal.h"

#include <map>
#include <set>

namespace switchyard {

/// Lets the nodes of a branch run although the branch was not taken.
///
/// `live` is a boolean scalar that tells whether it was, or null outside of any branch. Where it is false, an input
/// that could fail gives way to a harmless one:
///
///     if n != 0: y = total // n      becomes      y = total // select(n != 0, n, 1)
///
/// An op that is not known to take all values, or all sizes that the types leave open, gets *stand-ins*: small inputs
/// on which it was seen to work. What it then gives is known, so the ops after it seldom need more.
///
///     if c: y = top_k(x, 2)          becomes      y = top_k(x if c else [0, 0], 2)
class BranchGuards {
public:
    /// Stand-ins make shapes hang on the data, which is too high a price where a branch is assumed to be taken.
    explicit BranchGuards(Emitter &emitter, bool usesStandIns = true) : m_emit(emitter), m_usesStandIns(usesStandIns) {}

    /// Appends a node without regions, behind the guards that it needs. Returns why it may fail even so, or "".
    std::string append(Node &node, Value live);

    /// For what flattening itself builds. They give `x[index]` and a size, and do not fail unless `live`.
    Value pick(Value x, Value index, Value live);
    Value safeSize(Value sizes, Value live);
    /// Whether a size, or any dimension of a value, may be odd in a branch that was not taken.
    bool isUnsteady(const Size &size) const;
    bool hasUnsteadyShape(Value value) const;
    /// Hands that on to a choice between two values.
    void noteChoice(Value chosen, Value first, Value second);
    /// Whether constants and shapes alone decide it.
    bool followsFromShapes(Value value);

private:
    /// `live` is in m_live for each of these.
    Value guarded(Value value, std::span<const char> kept, const std::function<Value(Value)> &guard);
    Value replaced(Value value, int number, std::span<const char> kept = {});
    void guardIndex(Value &data, Value &index, const Hazard &hazard);
    void guardSpan(Value &data, Value &starts, Value &lengths);
    void guardLimit(Value start, Value &limit, Value step, bool mayPrecede);
    void requireRow(Value &data, int64_t axis, bool onlyIfDead);
    void guardInput(Node &node, const Hazard &hazard);
    void mendWindows(Node &node, const Hazards &hazards);

    bool mayFailOnSizes(const Node &node, const Hazards &hazards, std::span<const Demands::OfSizes> demands);
    bool giveStandIns(Node &node, const Hazards &hazards);
    Value withStandIn(Value input, Freedom freedom, const StandIns::Input &standIn);

    IdleSizes &idleSizes() { return m_idleSizes[keyOf(m_live)]; }
    void noteUnsteadySizes(const Node &node, const Hazards &hazards);

    Emitter &m_emit;
    const bool m_usesStandIns;
    Value m_live;
    /// For each `live`.
    std::map<uint64_t, IdleSizes> m_idleSizes;
    /// Symbols by name.
    std::set<std::string> m_unsteady;
    std::unordered_map<const Node *, bool> m_followsFromShapes;
};

} // namespace switchyard
