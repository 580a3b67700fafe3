#include "core/support/atomic_file.h"

#include "core/support/error.h"
#include "core/support/folders.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstring>
#include <memory>
#include <utility>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

constexpr const char *descriptorFolder = "/proc/self/fd/";

std::string temporaryPrefix(int process)
{
    return fmt::format(".switchyard-{}-", process);
}

/// The name of a temporary file, where a signal handler can read it.
struct KnownName {
    std::atomic<bool> isTaken = false;
    std::atomic<bool> isSet = false;
    char text[PATH_MAX] = {};
};

/// More than a program writes at once.
KnownName knownNames[8];

/// Gives the name's place, or -1 if there is none.
int rememberName(const std::string &name)
{
    for (int place = 0; place < std::ssize(knownNames) && name.size() < PATH_MAX; ++place) {
        if (KnownName &known = knownNames[place]; !known.isTaken.exchange(true)) {
            std::memcpy(known.text, name.c_str(), name.size() + 1);
            known.isSet = true;
            return place;
        }
    }
    return -1;
}

void forgetName(int place)
{
    if (place < 0)
        return;
    knownNames[place].isSet = false;
    knownNames[place].isTaken = false;
}

/// On the file system where `path` will be. Null if that has no such files.
std::FILE *openUnnamed(const fs::path &path)
{
    std::error_code ignored;
    fs::path folder = fs::absolute(path, ignored).parent_path();
    while (folder.has_relative_path() && !fs::exists(folder, ignored))
        folder = folder.parent_path();
    if (!fs::exists(descriptorFolder, ignored))
        return nullptr;
    const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    return descriptor < 0 ? nullptr : ::fdopen(descriptor, "wb");
}

/// The shell may have led it to an ordinary file, which is still not ours to replace.
bool namesDescriptor(const fs::path &path)
{
    return path == "/dev/stdout" || path == "/dev/stderr" || path.parent_path() == "/dev/fd";
}

} // namespace

AtomicFile::AtomicFile(fs::path path) : m_path(std::move(path))
{
    std::error_code ignored; // Whatever goes wrong here, fopen reports it below.
    const fs::file_status status = fs::status(m_path, ignored);
    if (fs::is_directory(status) || !m_path.has_filename())
        fail(EISDIR);
    m_isStream = fs::exists(status) && (!fs::is_regular_file(status) || namesDescriptor(m_path));
    const bool replacesFile = fs::exists(status) && !m_isStream;
    if (replacesFile && fs::is_symlink(m_path, ignored))
        m_path = fs::canonical(m_path, ignored);
    m_file = m_isStream ? std::tmpfile() : openUnnamed(m_path);
    if (!m_file && !m_isStream) {
        makeFolder();
        chooseTemporaryName();
        m_file = std::fopen(m_temporary.c_str(), "wbxe");
    }
    if (!m_file) {
        forgetName(m_namePlace);
        fail(errno);
    }
    if (replacesFile)
        ::fchmod(::fileno(m_file), static_cast<mode_t>(status.permissions() & fs::perms::all));
}

AtomicFile::~AtomicFile()
{
    if (m_file)
        std::fclose(m_file);
    if (!m_temporary.empty())
        ::unlink(m_temporary.c_str());
    forgetName(m_namePlace);
}

void AtomicFile::makeFolder() const
{
    std::error_code failed;
    if (m_path.has_parent_path())
        fs::create_directories(m_path.parent_path(), failed);
    if (failed)
        fail(failed.value());
}

void AtomicFile::chooseTemporaryName()
{
    static std::atomic<unsigned> serial = 0;
    std::error_code ignored;
    do // Process numbers repeat, above all in containers.
        m_temporary = m_path.parent_path() / fmt::format("{}{}.tmp", temporaryPrefix(::getpid()), serial++);
    while (fs::exists(m_temporary, ignored));
    m_namePlace = rememberName(m_temporary);
}

void AtomicFile::write(std::string_view bytes)
{
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), m_file) != bytes.size())
        fail(errno);
}

fs::path AtomicFile::flushedPath()
{
    if (std::fflush(m_file) != 0)
        fail(errno);
    return m_temporary.empty() ? fs::path(descriptorFolder + std::to_string(::fileno(m_file))) : m_temporary;
}

void AtomicFile::sync()
{
    flushedPath();
    // EINVAL comes from a file system that cannot sync.
    if (::fdatasync(::fileno(m_file)) != 0 && errno != EINVAL)
        fail(errno);
}

void AtomicFile::commit()
{
    if (m_isStream)
        return copyToStream();
    const fs::path written = flushedPath();
    if (std::error_code ignored; fs::exists(m_path, ignored))
        sync();
    const auto linkAs = [&written](const fs::path &name) {
        return ::linkat(AT_FDCWD, written.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (m_temporary.empty()) {
        makeFolder();
        if (linkAs(m_path))
            return;
        // A link cannot replace a file, so it has another name for the instant between two calls.
        chooseTemporaryName();
        if (!linkAs(m_temporary))
            fail(errno);
    } else if (std::fclose(std::exchange(m_file, nullptr)) != 0) {
        fail(errno);
    }
    if (std::rename(m_temporary.c_str(), m_path.c_str()) != 0)
        fail(errno);
    m_temporary.clear();
}

void AtomicFile::copyToStream()
{
    flushedPath();
    std::rewind(m_file);
    const auto close = [](std::FILE *file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> stream(std::fopen(m_path.c_str(), "abe"));
    if (!stream)
        fail(errno);
    char piece[1 << 16];
    while (const size_t count = std::fread(piece, 1, sizeof piece, m_file)) {
        if (std::fwrite(piece, 1, count, stream.get()) != count)
            fail(errno);
    }
    if (std::ferror(m_file) || std::fflush(stream.get()) != 0)
        fail(errno);
}

void AtomicFile::fail(int code) const
{
    const bool lacksRoom = code == ENOSPC || code == EDQUOT || code == EFBIG;
    throw Error({.file = m_path.string(),
                 .cause = fmt::format("The file cannot be written: {}.", std::strerror(code)),
                 .remedy = lacksRoom ? "Free some space, or write it elsewhere." : "Choose another path."});
}

void removeTemporaryFiles(const fs::path &folder, int process)
{
    const std::string prefix = temporaryPrefix(process);
    std::error_code ignored;
    for (const fs::path &entry : entriesOf(folder, ignored)) {
        if (entry.filename().string().starts_with(prefix))
            fs::remove(entry, ignored);
    }
}

void removeOwnTemporaryFiles()
{
    for (const KnownName &known : knownNames) {
        if (known.isSet)
            ::unlink(known.text);
    }
}

void writeFileAtomically(const fs::path &path, std::string_view bytes)
{
    AtomicFile file(path);
    file.write(bytes);
    file.commit();
}

} // namespace switchyard
