#pragma once

#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/support/file_bytes.h"

namespace switchyard {

enum class FileKind { GraphDef, MetaGraph, SavedModel, TensorFlowJs, Onnx };

/// A file, ready for a parser: text is UTF-8 with no byte-order mark.
struct FileContent {
    GraphDefEncoding encoding = GraphDefEncoding::Binary;
    std::shared_ptr<const FileBytes> owner;
    std::string_view bytes;
};

FileContent decodeContent(std::shared_ptr<const FileBytes> file);

/// Which kind of model the content begins as, however damaged its rest may be. Nothing if it is none that we read.
std::optional<FileKind> kindOf(const FileContent &content);

bool isLfsPointer(std::string_view bytes);

/// Says what a file with no kind is, and what to do with it.
Error describeForeign(const FileContent &content);

/// Throws Error, with the line and column, unless the text is JSON.
void checkJsonSyntax(std::string_view text, bool allowsComments = false);

} // namespace switchyard
