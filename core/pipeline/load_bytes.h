#pragma once

#include "core/pipeline/conversion.h"
#include "core/support/file_bytes.h"

namespace switchyard {

/// As loadModel(), or with `allowsFaults` as inspectModel(), for a file's content. Messages call it `name`.
std::shared_ptr<const Model> loadModelBytes(std::shared_ptr<const FileBytes> bytes, const std::string &name,
                                            const ModelOptions &options, bool allowsFaults);

} // namespace switchyard
