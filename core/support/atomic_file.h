#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace switchyard {

/// Writes a file so that its path holds the old content or the new, never a part.
///
/// The bytes go to a temporary file, which commit() puts in place. Where the file system allows it, that file has no
/// name until then, so not even a kill leaves it behind. Missing folders are made. A pipe or a device, such as
/// /dev/stdout, gets its bytes at commit(). Every call throws Error, naming the file, on failure.
class AtomicFile {
public:
    explicit AtomicFile(std::filesystem::path path);
    AtomicFile(const AtomicFile &) = delete;
    AtomicFile &operator=(const AtomicFile &) = delete;
    ~AtomicFile();

    void write(std::string_view bytes);
    /// Waits until the bytes are on the disk. Without that, a power cut could lose both the old file and the new.
    void sync();
    /// Syncs first, if there is an old file.
    void commit();

    /// Where this process can read back the bytes written so far. A full disk shows here at the latest.
    /// Two files for one folder have these paths in one folder too, so they can name each other.
    std::filesystem::path flushedPath();

private:
    void makeFolder() const;
    void chooseTemporaryName();
    void copyToStream();
    [[noreturn]] void fail(int code) const;

    std::filesystem::path m_path;
    /// Empty while the temporary file has no name.
    std::filesystem::path m_temporary;
    /// Where removeOwnTemporaryFiles() finds that name; -1 for nowhere.
    int m_namePlace = -1;
    std::FILE *m_file = nullptr;
    bool m_isStream = false;
};

/// Removes what a process that was killed left half written in a folder.
void removeTemporaryFiles(const std::filesystem::path &folder, int process);

/// Removes those of this process's temporary files that have names. Safe in a signal handler.
void removeOwnTemporaryFiles();

void writeFileAtomically(const std::filesystem::path &path, std::string_view bytes);

} // namespace switchyard
