#include "core/batch/output_record.h"

#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "core/support/fingerprint.h"
#include "core/support/folders.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

std::string fingerprintLines(const Paths &files)
{
    std::string lines;
    for (const fs::path &file : filtered(files, isFile)) {
        const std::shared_ptr<const FileBytes> bytes = FileBytes::open(file);
        lines += fmt::format("{:016x} {}\n", fingerprint64(bytes->view()), file.filename().string());
    }
    return lines;
}

} // namespace

OutputRecord::OutputRecord(BatchJob job, Workspace workspace, const Model &model, const std::string &flags,
                           const Paths &flagFiles)
    : m_job(std::move(job)), m_path(m_job.output.parent_path() / ("." + m_job.output.filename().string() + ".record"))
{
    workspace.about.clear();
    workspace.otherKeys.clear();
    m_sources = fmt::format("{}\n{}{}{}{}", flags, workspaceText(workspace, m_path), fingerprintLines(model.file.files),
                            fingerprintLines(sideFilesOf(workspace)), fingerprintLines(flagFiles));
}

bool OutputRecord::isUpToDate() const
{
    return isFile(m_path) && FileBytes::open(m_path)->view() == m_sources + fingerprintLines(m_job.outputs());
}

void OutputRecord::save() const
{
    // What went to a pipe, or through a link such as /dev/stdout, cannot be looked at again.
    if (std::error_code ignored; fs::is_regular_file(fs::symlink_status(m_job.output, ignored)))
        writeFileAtomically(m_path, m_sources + fingerprintLines(m_job.outputs()));
}

} // namespace switchyard
