#pragma once

#include "core/batch/batch.h"

namespace switchyard {

/// Tells whether a job's outputs are still what converting would write, from a hidden file beside them.
///
/// That file holds the options and a fingerprint of each file read and written. Dates play no part, since a checkout,
/// a cache or a copy sets them as it likes.
class OutputRecord {
public:
    /// `flags` spells whatever else decides the outputs, and `flagFiles` are the files that they name. Reads every
    /// input. Throws Error.
    OutputRecord(BatchJob job, Workspace workspace, const Model &model, const std::string &flags,
                 const Paths &flagFiles);

    bool isUpToDate() const;
    /// To be called once the outputs are written.
    void save() const;

private:
    BatchJob m_job;
    std::filesystem::path m_path;
    std::string m_sources;
};

} // namespace switchyard
