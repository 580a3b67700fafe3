#pragma once

// Tells apart the files that people save from PyTorch, of which we read one kind.

#include "core/support/error.h"

#include <optional>

namespace switchyard {

/// Whether the bytes are what torch.export.save writes, however damaged their rest may be.
bool isExportArchive(std::string_view bytes);

/// For TorchScript, a pickled checkpoint, ExecuTorch or StableHLO: what it is, and what to export instead.
std::optional<Error> describeUnreadExport(std::string_view bytes);

} // namespace switchyard
