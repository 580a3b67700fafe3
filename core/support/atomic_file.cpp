#include "core/support/atomic_file.h"

#include "core/support/error.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <utility>

namespace switchyard {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(fs::path path) : m_path(std::move(path))
{
    std::error_code ignored; // Whatever goes wrong here, fopen reports it below.
    const fs::file_status status = fs::status(m_path, ignored);
    if (fs::exists(status) && !fs::is_regular_file(status)) {
        m_file = std::fopen(m_path.c_str(), "wbe");
    } else {
        if (fs::exists(status) && fs::is_symlink(m_path, ignored))
            m_path = fs::canonical(m_path, ignored);
        fs::create_directories(m_path.parent_path(), ignored);
        static std::atomic<unsigned> serial = 0;
        m_temporary = m_path.parent_path() / fmt::format(".switchyard-{}-{}.tmp", ::getpid(), serial++);
        m_file = std::fopen(m_temporary.c_str(), "wbxe");
        if (m_file && fs::exists(status))
            fs::permissions(m_temporary, status.permissions(), ignored);
    }
    if (!m_file)
        fail(errno);
}

AtomicFile::~AtomicFile()
{
    if (m_file)
        std::fclose(m_file);
    if (!m_temporary.empty())
        ::unlink(m_temporary.c_str());
}

void AtomicFile::write(std::string_view bytes)
{
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), m_file) != bytes.size())
        fail(errno);
}

const fs::path &AtomicFile::flushedPath()
{
    if (std::fflush(m_file) != 0)
        fail(errno);
    return m_temporary.empty() ? m_path : m_temporary;
}

void AtomicFile::commit()
{
    if (std::fclose(std::exchange(m_file, nullptr)) != 0)
        fail(errno);
    if (!m_temporary.empty() && std::rename(m_temporary.c_str(), m_path.c_str()) != 0)
        fail(errno);
    m_temporary.clear();
}

void AtomicFile::fail(int code) const
{
    throw Error({.file = m_path.string(),
                 .cause = fmt::format("The file cannot be written: {}.", std::strerror(code)),
                 .remedy = code == ENOSPC ? "Free some space, or write it elsewhere." : "Choose another path."});
}

void removeTemporaryFiles(const fs::path &folder, int process)
{
    const std::string prefix = fmt::format(".switchyard-{}-", process);
    std::error_code failed;
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, failed), end; !failed && entry != end;
         entry.increment(failed)) {
        if (std::error_code ignored; entry->path().filename().string().starts_with(prefix))
            fs::remove_all(entry->path(), ignored);
    }
}

void writeFileAtomically(const fs::path &path, std::string_view bytes)
{
    AtomicFile file(path);
    file.write(bytes);
    file.commit();
}

} // namespace switchyard
