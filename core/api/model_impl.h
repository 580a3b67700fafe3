#pragma once

#include <switchyard/model.h>

#include "core/api/bridge.h"
#include "core/pipeline/conversion.h"
#include "core/support/file_bytes.h"
#include "core/workspace/workspace_file.h"

namespace switchyard::api {

struct Model::Impl {
    std::shared_ptr<const core::Model> model;
    /// The options that it was loaded with, and whatever else a workspace file brought.
    core::Workspace workspace;
    /// What the caller named, which may be a workspace file. Empty for a model from bytes, and one that was built.
    std::filesystem::path path;
    /// Every file that it came from, by a path that holds in any working folder.
    std::vector<std::filesystem::path> files = {};
    /// What loadModelFromBytes() was given, or null.
    std::shared_ptr<const core::FileBytes> bytes = {};
};

} // namespace switchyard::api
