#pragma once

#include "core/dialects/tensorflow/file/sorted_table.h"
#include "core/io/wire_format.h"

namespace switchyard::fuzz {

/// A checkpoint's index of one data block, with the right checksums. `block` is as it is stored.
inline std::string tableHolding(std::string_view block, bool isSnappy)
{
    std::string file;
    const auto appendBlock = [&file](std::string_view content, bool isCompressed) {
        std::string handle;
        appendVarint(handle, file.size());
        appendVarint(handle, content.size());
        const std::string stored = std::string(content) + static_cast<char>(isCompressed);
        const uint32_t crc = maskedCrc(extendCrc(0, stored));
        file.append(stored).append(reinterpret_cast<const char *>(&crc), sizeof crc);
        return handle;
    };
    const std::string noRestarts(4, '\0');
    const std::string dataHandle = appendBlock(block, isSnappy);
    const std::string listing = std::string{0, 0, static_cast<char>(dataHandle.size())} + dataHandle + noRestarts;
    std::string footer = appendBlock(noRestarts, false);
    footer += appendBlock(listing, false);
    footer.resize(40);
    return file + footer + "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
}

} // namespace switchyard::fuzz
