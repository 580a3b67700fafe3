#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// The keys and the values that an InitializeTableFromTextFile would give `table` from a file with this text.
/// Throws Error, naming the line, where TensorFlow would refuse the file.
std::pair<Tensor, Tensor> parseVocabulary(std::string_view text, const Node &initializer, const Node &table);

} // namespace switchyard
