#pragma once

#include "core/graph/graph.h"

// A reader does not stop at what makes a model invalid. It notes the fault, and mends the graph just enough to show it.

namespace switchyard {

/// A reason why no runtime loads a model.
struct Fault {
    NodeId node = 0;
    Diagnostic diagnostic;

    bool operator==(const Fault &) const = default;
};

using Faults = std::vector<Fault>;

void addFault(Faults &faults, const Node &node, Diagnostic diagnostic);

/// Why a value is not there: nothing defines it, or it comes around a cycle.
enum class Absence { Undefined, Cycle };

/// Appends a node whose one output takes the place of such a value. Its op has the name of the reason.
Value appendStandIn(Graph &graph, Region &region, std::string name, Absence reason = Absence::Undefined);
bool isStandIn(const Node &node);

/// Makes a node's op an unknown one of the same name, so that nothing relies on its inputs, attributes or regions.
void forgetDefinition(Node &node);

/// Puts the faults in the order of their nodes, and adds to each the loops and branches that it lies in.
void placeFaults(const Graph &graph, Faults &faults);

/// The first of some faults, and where the others are.
Diagnostic summarizeFaults(const Faults &faults);
/// Throws that as an Error, if there are any.
void requireNoFaults(const Faults &faults);

} // namespace switchyard
