#include "core/io/zip_archive.h"

#include "core/tensor/tensor.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <memory>

namespace switchyard {
namespace {

/// What minizip takes for a file.
struct MemoryFile {
    std::string_view bytes;
    /// When writing, `bytes` shows this. Its room is reserved, since no exception may pass through minizip.
    std::string written;
    uint64_t position = 0;

    static MemoryFile &of(void *stream) { return *static_cast<MemoryFile *>(stream); }

    static uLong read(void *, void *stream, void *into, uLong count)
    {
        MemoryFile &file = of(stream);
        const size_t copied = file.bytes.copy(static_cast<char *>(into), count, file.position);
        file.position += copied;
        return copied;
    }

    static uLong write(void *, void *stream, const void *from, uLong count)
    {
        MemoryFile &file = of(stream);
        file.bytes = file.written.replace(file.position, count, static_cast<const char *>(from), count);
        file.position += count;
        return count;
    }

    static long seek(void *, void *stream, ZPOS64_T offset, int origin)
    {
        MemoryFile &file = of(stream);
        const uint64_t base = origin == ZLIB_FILEFUNC_SEEK_END   ? file.bytes.size()
                              : origin == ZLIB_FILEFUNC_SEEK_CUR ? file.position
                                                                 : 0;
        if (offset > file.bytes.size() - base)
            return -1;
        file.position = base + offset;
        return 0;
    }

    zlib_filefunc64_def functions()
    {
        return {[](void *self, const void *, int) { return self; }, read, write,
                [](void *, void *stream) -> ZPOS64_T { return of(stream).position; }, seek,
                [](void *, void *) { return 0; },
                // minizip asks for an error only after a short read, which it would otherwise pass over.
                [](void *, void *) { return 1; }, this};
    }
};

using Reader = std::unique_ptr<void, decltype(&unzClose)>;

Reader openReader(MemoryFile &file)
{
    zlib_filefunc64_def functions = file.functions();
    return {unzOpen2_64("", &functions), unzClose};
}

/// Without that record the archive was cut short, and minizip-ng would list what is left as if it were all.
bool hasEndRecord(std::string_view archive)
{
    constexpr size_t recordSize = 22;
    const std::string_view tail = archive.substr(archive.size() - std::min(archive.size(), recordSize + UINT16_MAX));
    const size_t place = tail.rfind("PK\5\6");
    return place != std::string_view::npos && tail.size() - place >= recordSize;
}

std::optional<ZipEntry> currentEntry(const Reader &reader, std::string_view archive)
{
    constexpr int encryptedFlag = 1;
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(reader.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK)
        return std::nullopt;
    ZipEntry entry = {.name = std::string(info.size_filename, '\0'),
                      .size = info.uncompressed_size,
                      .archive = archive,
                      .directoryOffset = static_cast<uint64_t>(unzGetOffset64(reader.get()))};
    if (unzGetCurrentFileInfo64(reader.get(), nullptr, entry.name.data(), entry.name.size(), nullptr, 0, nullptr, 0)
        != UNZ_OK)
        return std::nullopt;
    if (info.compression_method != 0 || (info.flag & encryptedFlag))
        return entry;
    if (unzOpenCurrentFile(reader.get()) != UNZ_OK)
        return std::nullopt;
    const uint64_t start = unzGetCurrentFileZStreamPos64(reader.get());
    unzCloseCurrentFile(reader.get());
    if (start > archive.size() || entry.size > archive.size() - start)
        return std::nullopt;
    entry.stored = archive.substr(start, entry.size);
    return entry;
}

} // namespace

std::optional<std::vector<ZipEntry>> listZip(std::string_view archive)
{
    // minizip cannot open an archive with no entries, which is only the record that ends one.
    if (archive == zipBytes({}))
        return std::vector<ZipEntry>();
    if (!hasEndRecord(archive))
        return std::nullopt;
    MemoryFile file = {archive};
    const Reader reader = openReader(file);
    std::vector<ZipEntry> entries;
    int status = reader ? unzGoToFirstFile(reader.get()) : UNZ_BADZIPFILE;
    for (; status == UNZ_OK; status = unzGoToNextFile(reader.get())) {
        std::optional<ZipEntry> entry = currentEntry(reader, archive);
        if (!entry)
            return std::nullopt;
        entries.push_back(std::move(*entry));
    }
    return status == UNZ_END_OF_LIST_OF_FILE ? std::optional(std::move(entries)) : std::nullopt;
}

std::optional<std::string> unpack(const ZipEntry &entry)
{
    AllocationLimit::check(static_cast<int64_t>(entry.size), 1);
    MemoryFile file = {entry.archive};
    const Reader reader = openReader(file);
    if (!reader || unzSetOffset64(reader.get(), entry.directoryOffset) != UNZ_OK
        || unzOpenCurrentFile(reader.get()) != UNZ_OK)
        return std::nullopt;
    std::string bytes;
    char piece[1 << 16];
    int count = 0;
    while ((count = unzReadCurrentFile(reader.get(), piece, sizeof piece)) > 0)
        bytes.append(piece, count);
    // Closing compares the checksum.
    const bool isSound = count == 0 && bytes.size() == entry.size && unzCloseCurrentFile(reader.get()) == UNZ_OK;
    return isSound ? std::optional(std::move(bytes)) : std::nullopt;
}

std::string zipBytes(const std::vector<std::pair<std::string, std::string>> &files)
{
    constexpr size_t maxHeaderBytes = 256;
    constexpr size_t maxPiece = 1 << 30;
    constexpr uLong utf8NameFlag = 1 << 11;
    size_t room = maxHeaderBytes;
    for (const auto &[name, content] : files) {
        if (name.size() > UINT16_MAX)
            throw Error("A name is too long for a zip archive.", "Write JSON instead.");
        room += maxHeaderBytes + 2 * name.size() + content.size();
    }
    MemoryFile file;
    file.written.reserve(room);
    zlib_filefunc64_def functions = file.functions();
    zipFile writer = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions);
    bool succeeded = writer != nullptr;
    for (const auto &[name, content] : files) {
        const zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
        succeeded = succeeded
                    && zipOpenNewFileInZip4_64(writer, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr, 0, 0, 0, 0,
                                               0, 0, nullptr, 0, 0, utf8NameFlag, content.size() >= UINT32_MAX)
                           == ZIP_OK;
        for (size_t done = 0; succeeded && done < content.size(); done += maxPiece)
            succeeded =
                zipWriteInFileInZip(writer, content.data() + done, std::min(maxPiece, content.size() - done)) == ZIP_OK;
    }
    // Writing to memory fails only for want of it.
    if (zipClose(writer, nullptr) != ZIP_OK || !succeeded)
        throw std::bad_alloc();
    return std::move(file.written);
}

} // namespace switchyard
