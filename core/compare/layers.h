#pragma once

#include "core/compare/value_twins.h"
#include "core/compare/verdict.h"

namespace switchyard {

/// A value whose error against a reference has been measured.
struct Layer {
    struct Measurement {
        int64_t step = 0;
        Iterations within;
        TensorError error;
    };

    /// What the reference calls it.
    std::string tensor;
    Value value;
    /// The loops around it, outermost first.
    std::vector<const Node *> loops;
    /// In order. Those of a long loop are its first ones, and after that each that is clearly the worst so far.
    std::vector<Measurement> measurements;
    /// What it was measured against, if that is a value of a graph.
    Value reference;
};

/// Runs both programs, and measures each value of `subject` against that one of its twins which it is nearest to.
/// Throws Cancelled.
std::vector<Layer> measureLayers(const std::shared_ptr<const Program> &reference,
                                 const std::shared_ptr<const Program> &subject, const ValueTwins &twins,
                                 size_t memoryBudget);

struct LayerMeasurement {
    const Layer *layer = nullptr;
    const Layer::Measurement *measurement = nullptr;
};

std::vector<LayerMeasurement> inRunOrder(std::span<const Layer> layers);

/// The same, in a form that outlasts the graph.
std::vector<Verdict::LayerRow> rowsOf(std::span<const Layer> layers, bool areOfFirst);

} // namespace switchyard
