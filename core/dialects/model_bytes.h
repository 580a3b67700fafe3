#pragma once

#include "core/dialects/model_file.h"
#include "core/support/file_bytes.h"

namespace switchyard {

/// As readModelFile(), for a file's content. Messages call it `name`. It has no folder, so it can name no other file.
ModelFile readModelBytes(std::shared_ptr<const FileBytes> bytes, const std::string &name, const ReadOptions &options);

} // namespace switchyard
