#pragma once

#include "core/dialects/tensorflow/file/checkpoint.h"
#include "core/dialects/tensorflow/file/file_details.h"

namespace switchyard {

struct Restoration {
    /// What the restore op does besides copying tensors into variables: it may reshape them, or fill tables.
    LoadingPhase rest;
    /// The variables for which the checkpoint has no tensor.
    std::vector<std::string> missing;
};

/// Leaves each tensor that the restore op would copy into a variable in that variable's savedValueAttribute.
/// If there is no restore op, the variables' names say which tensor goes where. `checkpoint` is null if it is missing.
Restoration restoreVariables(Graph &graph, Node *restoreOp, Checkpoint *checkpoint);

/// Keras 3 has TensorFlow 2 save a copy of a variable, while functions use the original. The restore op then writes
/// only the copy, though tf.saved_model.load() restores what the functions use. This gives each original with no
/// value that of its copy. In a graph of TensorFlow 1, a variable that starts as another is no such copy.
void restoreOriginalsOfCopies(Graph &graph);

} // namespace switchyard
