#pragma once

#include "core/dialects/tensorflow/recurrent/cell.h"

namespace switchyard::recurrent {

/// A state before a step, which is one atom, and after it.
struct StateChange {
    Form now;
    Form next;
};

struct Layer {
    Cell cell;
    /// What it reads, side by side. The step's inputs are numbered first, and then the hidden state of each layer.
    std::vector<int> sources;
    /// Which of the states are its own: the hidden one, and for an LSTM its cell.
    std::vector<int> states;
};

/// Explains every state as that of a layer, and lists each layer after those that it reads. Throws NoMatch.
std::vector<Layer> matchLayers(const Atoms &atoms, std::vector<Form> inputs, const std::vector<StateChange> &states);

} // namespace switchyard::recurrent
