#pragma once

#include "core/ops/op.h"

namespace switchyard {

/// Along which axis a loop slices an input, or stacks an output.
struct ScanAxis {
    int64_t axis = 0;
    bool isReversed = false;
};

/// Where a loop keeps its values. Every kind of loop is a part of this one:
///
///     carried = the first values; keep_going = firstCondition
///     for iteration in range(tripLimit), with a slice of each scanned input:
///         if not keep_going or not condition(carried): break
///         keep_going, carried, rows = body(iteration, keep_going, carried, slices)
///     outputs = carried, then each row stacked
///
/// Among the inputs and the parameters, the scanned follow the carried; among the results, the rows do.
struct LoopForm {
    const Node *loop = nullptr;
    /// Null unless it tests before each iteration. Its parameters are the carried values.
    Region *condition = nullptr;
    Region *body = nullptr;
    int carriedCount = 0;
    int scannedCount = 0;
    int firstInput = 0;
    int firstParameter = 0;
    int firstResult = 0;

    // Each of these is null if the loop lacks it.
    Value tripLimit;
    Value firstCondition;
    Value nextCondition;
    Node *iterationParameter = nullptr;
    Node *conditionParameter = nullptr;
    ScanAxis (*scanAxis)(const Node &loop, bool isOutput, int index) = nullptr;

    /// Its attributes count its values, so none can be taken out.
    bool hasFixedLayout = false;

    Value first(int index) const { return loop->inputs[firstInput + index]; }
    Value parameter(int index) const { return body->parameters[firstParameter + index]->output(); }
    Value next(int index) const { return body->results[firstResult + index]; }
    /// Both count from 0, not from the carried values.
    ScanAxis axisOfScanned(int index) const { return scanAxis ? scanAxis(*loop, false, index) : ScanAxis(); }
    ScanAxis axisOfStacked(int index) const { return scanAxis ? scanAxis(*loop, true, index) : ScanAxis(); }
};

/// For a node that is no loop, a form with nothing set.
inline LoopForm loopForm(const Node &node)
{
    return opOf(node).loopForm ? opOf(node).loopForm(node) : LoopForm();
}

/// A parameter's place among those of its region.
int parameterIndex(const Node &parameter);

/// The index of the region that an If or a Case runs, given its input 0. Throws Error if that is unfit.
int chosenBranch(const Node &conditional, const Tensor &selector);

} // namespace switchyard
