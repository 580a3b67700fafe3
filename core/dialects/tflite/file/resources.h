#pragma once

// What TFLite leaves unsaid of variables and tables, and our graphs must say.

#include "core/dialects/model_file.h"

#include <map>

namespace switchyard::tflite {

/// The variables that a call uses, by their shared names, and whether it may write each.
std::map<std::string, bool> usedVariables(const Graph &graph);

/// TFLite runs operators in the order of the file. This adds control edges between those whose order matters, and makes
/// each that changes something a control result.
void keepOrderOfEffects(Graph &graph);

/// Gives each variable the type that its reads and writes declare.
void typeVariables(Graph &graph);

/// Runs the graph of a CALL_ONCE, and leaves what it assigns and imports on the variables and tables of `graph`, as if
/// a checkpoint had held it. Throws Error if the run fails.
void initializeResources(Graph &graph, Graph init);

} // namespace switchyard::tflite
