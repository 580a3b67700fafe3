#pragma once

#include "core/passes/flatten/emitter.h"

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
/// Shapes cannot be replaced so. A size is *suspect* if a condition around the node tests it, if it hangs on the data,
/// or if it changes from trip to trip. A node that demands something of a suspect size is refused.
class BranchGuards {
public:
    explicit BranchGuards(Emitter &emitter) : m_emit(emitter) {}

    /// Returns the symbols that the condition tests, which are suspect until they are given to leaveBranch().
    std::vector<std::string> enterBranch(Value condition);
    void leaveBranch(const std::vector<std::string> &tested);

    /// Appends a node without regions, behind the guards that it needs. Returns why it may fail even so, or "".
    std::string append(Node &node, Value live);

    /// For what flattening itself builds. They give `x[index]` and a size, and do not fail unless `live`.
    Value pick(Value x, Value index, Value live);
    Value safeSize(Value sizes, Value live);
    /// Whether a value may have an odd shape in a branch that was not taken.
    bool hasUnsteadyShape(Value value) const;
    /// Hands that on to a choice between two values.
    void noteChoice(Value chosen, Value first, Value second);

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

    std::string whyInputsMayFail(const Node &node, const std::optional<Hazards> &hazards);
    std::string whyShapesMayFail(Node &node, const Hazards &hazards, std::span<const Demands::OfSizes> demands);
    bool needsSuspectSize(const Node &node, const Hazard &hazard, const Hazards &hazards);
    bool hasSuspectInput(const Node &node) const;
    void noteUnsteadySizes(const Node &node, const Hazards &hazards);
    void noteDrift(const Node &node, const Hazards &hazards);
    bool descendsFrom(const Size &size, const Size &earlier) const;
    bool followsFromShapes(Value value);
    bool isSuspect(const Size &size) const;
    bool isUnsteady(const Size &size) const;

    Emitter &m_emit;
    Value m_live;
    /// Symbols by name. Those that are tested count how many open branches test them.
    std::map<std::string, int> m_tested;
    std::set<std::string> m_unsteady;
    /// The data decides these outside of any branch, so any test of the data may be a test of them.
    std::set<std::string> m_ofData;
    /// Those in the dimensions that the present node's inputs did not have in the trip before.
    std::set<std::string> m_drifting;
    /// For an op of a loop's body, the dimensions of the inputs of its latest copy.
    std::map<std::string, std::vector<Sizes>> m_dimsInLastTrip;
    /// For a symbol that the analysis made up in a trip, those in the dimensions of its node's inputs.
    std::map<std::string, std::set<std::string>> m_parents;
    /// Tells apart the nodes of one trip that have one origin.
    std::map<std::string, int> m_countInTrip;
    std::unordered_map<const Node *, bool> m_followsFromShapes;
};

} // namespace switchyard
