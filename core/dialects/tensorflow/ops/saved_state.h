#pragma once

#include "core/graph/node.h"

// What loading a model leaves on the nodes that name its variables and tables, besides savedValueAttribute.

namespace switchyard {

/// Whether the node makes a new variable each time that it runs.
bool isAnonymousVariable(const Node &node);

/// Whether the node makes or opens one of TensorFlow's lookup tables.
bool isTable(const Node &node);
/// Whether that table is filled once and then only read.
bool isStaticTable(const Node &node);

/// On a table: two tensors, its keys and its values, with a row for each entry. Every run starts with them.
inline constexpr std::string_view savedEntriesAttribute = "_switchyard_saved_entries";
/// Set on a LookupTableExportV2, it gives those rows for any table. TensorFlow gives a dense table's buckets.
inline constexpr std::string_view exportsEntriesAttribute = "_switchyard_exports_entries";

/// Marks a node as one that loading could not give its state or its file. The model still opens, but is neither run
/// nor written if its outputs need the node.
void markLoadFailure(Node &node, const Diagnostic &why);
std::optional<Diagnostic> loadFailureOf(const Node &node);
/// Throws that as an Error, if there is one.
void requireLoaded(const Node &node);

} // namespace switchyard
