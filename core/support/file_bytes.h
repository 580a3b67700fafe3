#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace switchyard {

/// The read-only content of a file. Tensors that borrow from it keep it alive.
///
/// A large file is mapped. A small one is read, so that it may be rewritten while it is open here.
class FileBytes {
public:
    /// Throws Error, naming the file, if it cannot be read.
    static std::shared_ptr<const FileBytes> open(const std::filesystem::path &path);
    static std::shared_ptr<const FileBytes> holding(std::string content);

    FileBytes() = default;
    FileBytes(const FileBytes &) = delete;
    FileBytes &operator=(const FileBytes &) = delete;
    ~FileBytes();

    std::string_view view() const { return m_mapping.data() ? m_mapping : m_content; }

private:
    std::string m_content;
    std::string_view m_mapping;
};

} // namespace switchyard
