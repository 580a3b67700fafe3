#pragma once

#include "core/io/file_content.h"
#include "core/io/zip_archive.h"
#include "core/tensor/tensor.h"

#include <nlohmann/json.hpp>

#include <map>

namespace switchyard::pytorch {

using Json = nlohmann::json;

/// Throws the Error for a file that no PyTorch wrote. `what` goes on from "The archive is damaged: ".
[[noreturn]] void failDamaged(const std::string &what);

/// A weight, a buffer or a constant.
struct StoredTensor {
    Tensor value;
    /// The entry that holds it, which others may share.
    std::string storage;
    /// Where it lies there. Equal for tied weights.
    std::string place;
};

/// The zip that torch.export.save writes. Nothing in it is ever unpickled.
class Archive {
public:
    /// Throws Error if it is damaged, or holds no program that we can read.
    explicit Archive(const FileContent &content);

    /// Of its programs. The one that is read comes first.
    const std::vector<std::string> &programNames() const { return m_programNames; }
    Json program() const { return parsed("models/" + m_programNames[0] + ".json"); }
    /// By its name in the model. A contiguous one borrows its bytes from the file.
    StoredTensor tensor(const std::string &name) const;

private:
    struct Bytes {
        std::string_view view;
        std::shared_ptr<const void> owner;
    };

    Bytes bytesOf(const std::string &path) const;
    Json parsed(const std::string &path) const;

    std::shared_ptr<const FileBytes> m_file;
    /// By their paths inside the archive's one folder.
    std::map<std::string, ZipEntry> m_entries;
    std::vector<std::string> m_programNames;
    /// For the folders "weights" and "constants", what they hold.
    std::map<std::string, Json> m_catalogues;
};

} // namespace switchyard::pytorch
