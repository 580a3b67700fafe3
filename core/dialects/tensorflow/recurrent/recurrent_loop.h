#pragma once

#include "core/dialects/tensorflow/recurrent/knowledge.h"
#include "core/dialects/tensorflow/recurrent/match_layers.h"

namespace switchyard::recurrent {

/// A While, all of which is recurrent layers. Carried values go by their index.
struct RecurrentLoop {
    /// A new list that takes a layer's hidden state in each step.
    struct List {
        int carried = 0;
        int layer = 0;
        /// Whether it has one element, which each step overwrites.
        bool keepsOnlyLast = false;
    };

    /// The [time, batch, features] tensors of which each step reads a row.
    Values inputs;
    /// Their `states` are indices of carried values.
    std::vector<Layer> layers;
    std::vector<List> lists;
    std::vector<int> counters;
    /// It runs for as many steps as the least of these. Each is constant or lies outside the loop.
    Values limits;
    /// Whether the limits may end it while an entry of the batch still has steps.
    bool mayEndEarly = false;
    /// Null, or the number of steps of each entry. Past those, the states stay and the lists get zeros.
    Value lengths;
};

/// Whether a quick look leaves it possible.
bool mayBeRecurrent(const Node &node);

/// Throws NoMatch or Error unless the loop is such a one, its lists are only read afterwards, and its body and the
/// layers agree on made-up values.
RecurrentLoop readRecurrentLoop(const Node &loop, const Knowledge &knowledge);

} // namespace switchyard::recurrent
