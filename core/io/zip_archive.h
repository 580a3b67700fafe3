#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace switchyard {

/// One file in a zip archive that lies in memory. It points into the archive's bytes.
struct ZipEntry {
    std::string name;
    /// Once unpacked, as the archive claims it.
    uint64_t size = 0;
    /// Its bytes, if they are not compressed. Their checksum is not verified.
    std::optional<std::string_view> stored;

    std::string_view archive;
    uint64_t directoryOffset = 0;
};

/// In the archive's order. Nothing if it is not a whole archive.
std::optional<std::vector<ZipEntry>> listZip(std::string_view archive);

/// Nothing if the entry is damaged or encrypted. Throws Error if it is larger than a tensor may be.
std::optional<std::string> unpack(const ZipEntry &entry);

/// An archive of these names and contents, not compressed. The same files give the same bytes.
std::string zipBytes(const std::vector<std::pair<std::string, std::string>> &files);

} // namespace switchyard
