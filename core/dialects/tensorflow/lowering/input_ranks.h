#pragma once

#include "core/graph/graph.h"

namespace switchyard::lowering {

/// ONNX needs the rank of an input. Gives each that has none the first of these, and warns of it:
///
/// 1. the rank that its users demand;
/// 2. that of its default, or 0 if it decides a branch or a loop;
/// 3. 0 if old TensorFlow would have written a scalar so, and no user speaks against it.
///
/// Any other is left without a rank, which ONNX Runtime accepts and the writer warns of.
///
/// Needs:  inferred types.
/// Gives:  inferred types.
void declareInputRanks(Graph &graph, Diagnostics &warnings);

// What TensorFlow's ops say of the ranks of their inputs. Type rules go the other way.

/// An op fails unless `value` has this rank, or with `isLeast` unless it has at least this one.
struct RankDemand {
    Value value;
    int rank = 0;
    bool isLeast = false;
};

std::vector<RankDemand> demandsOf(const Node &node);

/// A value that has so many axes more than the one that is computed from it.
struct RankLink {
    Value source;
    int extraAxes = 0;
};

struct RankLinks {
    std::vector<RankLink> all;
    /// Then only the operand of the highest rank has that of the result.
    bool broadcasts = false;

    /// Whether a broadcast has this rank even if its other operands are scalars.
    bool isMetByKnownOperand(int rank) const;
};

/// The values whose rank follows from that of `value`.
RankLinks linksOf(Value value);

/// Whether the node is an If or a Case that looks at a rank to choose its branch. What one branch demands then says
/// nothing of the inputs.
bool choosesByRank(const Node &node);

/// Whether an input of the node lacks a rank because the elements of a list do.
bool takesRanklessElement(const Node &node);

} // namespace switchyard::lowering
