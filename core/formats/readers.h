#pragma once

#include "core/formats/file_kind.h"
#include "core/formats/model_file.h"

namespace switchyard {

/// What readModelFile() hands to the reader of a format.
struct ReadRequest {
    std::filesystem::path path;
    FileContent content;
    const ReadOptions &options;
    const std::stop_token &stop;
};

ModelFile readGraphDef(const ReadRequest &request);

Error tooManyNodes(int64_t limit);

} // namespace switchyard
