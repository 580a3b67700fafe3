#pragma once

#include "core/dialects/readers.h"

namespace switchyard {

/// From the name of each node that stands for an asset's path, to the file's name in the folder "assets".
using AssetFiles = std::map<std::string, std::string>;

/// Puts the content of a model's files in place of the ops that would read them, so that nothing later needs a path.
///
/// Gives:  an op that fills a table from a text file imports constants, and a ReadFile of an asset is a constant.
///         A vocabulary that `initOps` need but that is no asset is looked for by its last name in the model's folder.
///         Nothing outside the folder is read. What could not be built in is marked with markLoadFailure().
/// Returns the nodes that only put an asset's path into a variable, which need no longer run.
std::vector<NodeId> buildInAssets(ModelFile &model, const AssetFiles &assets, const std::vector<Node *> &initOps,
                                  ModelFolder &folder);

/// The keys and the values that an InitializeTableFromTextFile would give `table` from a file with this text.
/// Throws Error, naming the line, where TensorFlow would refuse the file.
std::pair<Tensor, Tensor> parseVocabulary(std::string_view text, const Node &initializer, const Node &table);

} // namespace switchyard
