#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace switchyard {

/// Writes a file so that its path holds the old content or the new, never a part.
///
/// The bytes go to a temporary file beside it, which commit() renames and the destructor otherwise removes.
/// Missing folders are made. A pipe or a device, such as /dev/stdout, is written directly.
/// Every call throws Error, naming the file, on failure.
class AtomicFile {
public:
    explicit AtomicFile(std::filesystem::path path);
    AtomicFile(const AtomicFile &) = delete;
    AtomicFile &operator=(const AtomicFile &) = delete;
    ~AtomicFile();

    void write(std::string_view bytes);
    void commit();

    /// Where the bytes written so far can be read back before commit().
    const std::filesystem::path &flushedPath();

private:
    [[noreturn]] void fail(int code) const;

    std::filesystem::path m_path;
    std::filesystem::path m_temporary;
    std::FILE *m_file = nullptr;
};

/// Removes what a process that was killed left half written in a folder.
void removeTemporaryFiles(const std::filesystem::path &folder, int process);

void writeFileAtomically(const std::filesystem::path &path, std::string_view bytes);

} // namespace switchyard
