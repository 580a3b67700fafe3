#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace switchyard {

/// The CRC-32C of `bytes` after those that gave `crc`.
uint32_t extendCrc(uint32_t crc, std::string_view bytes);
/// The form in which TensorFlow stores a CRC.
uint32_t maskedCrc(uint32_t crc);

/// The entries of a LevelDB table, such as a checkpoint's index. Throws Error if it is damaged.
std::map<std::string, std::string> readSortedTable(std::string_view file);

} // namespace switchyard
