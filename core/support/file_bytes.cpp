#include "core/support/file_bytes.h"

#include "core/support/context.h"
#include "core/support/error.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace switchyard {
namespace {

[[noreturn]] void failToRead(const std::filesystem::path &path, int code)
{
    if (code == ENOMEM)
        throw std::bad_alloc();
    if (code == ENOENT)
        throw Error({.file = path.string(), .cause = "There is no such file.", .remedy = "Check the path."});
    throw Error({.file = path.string(),
                 .cause = std::string("The file cannot be read: ") + std::strerror(code) + ".",
                 .remedy = "Check the path and its permissions."});
}

} // namespace

std::shared_ptr<const FileBytes> FileBytes::open(const std::filesystem::path &path)
{
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        failToRead(path, errno);
    const absl::Cleanup closeFile = [file] { ::close(file); };
    struct stat status{};
    if (::fstat(file, &status) != 0)
        failToRead(path, errno);
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        throw Error({.file = path.string(), .cause = "This is a device, not a file.", .remedy = "Check the path."});

    auto bytes = std::make_shared<FileBytes>();
    if (S_ISREG(status.st_mode) && status.st_size >= currentContext().minMappedBytes) {
        const void *address = ::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
        if (address == MAP_FAILED)
            failToRead(path, errno);
        bytes->m_mapping = {static_cast<const char *>(address), static_cast<size_t>(status.st_size)};
        return bytes;
    }
    bytes->m_content.reserve(status.st_size);
    char chunk[1 << 16];
    // Some files of /proc pass for regular and empty, yet never end.
    while (!S_ISREG(status.st_mode) || std::ssize(bytes->m_content) < status.st_size) {
        const ssize_t count = ::read(file, chunk, sizeof chunk);
        if (count == 0)
            break;
        if (count > 0)
            bytes->m_content.append(chunk, count);
        else if (errno != EINTR)
            failToRead(path, errno);
    }
    return bytes;
}

std::shared_ptr<const FileBytes> FileBytes::holding(std::string content)
{
    auto bytes = std::make_shared<FileBytes>();
    bytes->m_content = std::move(content);
    return bytes;
}

FileBytes::~FileBytes()
{
    if (m_mapping.data())
        ::munmap(const_cast<char *>(m_mapping.data()), m_mapping.size());
}

} // namespace switchyard
