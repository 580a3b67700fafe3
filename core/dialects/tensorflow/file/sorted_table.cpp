#include "core/dialects/tensorflow/file/sorted_table.h"

#include "core/io/wire_format.h"
#include "core/support/error.h"

#include <snappy.h>

#include <array>
#include <bit>
#include <cstring>

// A table is data blocks, a block that lists them, and a footer that says where that one is. A block is entries
// whose keys share their beginnings, then offsets for seeking, which we skip. Its compression and CRC follow it.

namespace switchyard {
namespace {

/// Row k advances a CRC over a byte and k zeros, so eight bytes take one step.
constexpr auto crcTable = [] {
    constexpr uint32_t polynomial = 0x82f63b78;
    std::array<std::array<uint32_t, 256>, 8> table{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
        uint32_t crc = byte;
        for (auto &row : table) {
            for (int bit = 0; bit < 8; ++bit)
                crc = crc >> 1 ^ (crc & 1) * polynomial;
            row[byte] = crc;
        }
    }
    return table;
}();

template <class Number>
Number load(const char *bytes)
{
    Number number;
    std::memcpy(&number, bytes, sizeof number);
    return number;
}

void requireIntact(bool holds)
{
    if (!holds)
        throw Error("The checkpoint's index is cut short or damaged.", "Copy or download it again.");
}

uint64_t takeNumber(std::string_view &bytes)
{
    const std::optional<uint64_t> number = takeVarint(bytes);
    requireIntact(number.has_value());
    return *number;
}

class TableReader {
public:
    explicit TableReader(std::string_view file) : m_file(file), m_budget(maxExpansion * file.size()) {}

    /// Adds the entries of the block whose offset and size are at the front of `handle`.
    void readBlock(std::string_view handle, std::map<std::string, std::string> &entries)
    {
        const std::string block = contentAt(handle);
        requireIntact(block.size() >= 4);
        const uint64_t tail = 4 + 4 * uint64_t{load<uint32_t>(&block[block.size() - 4])};
        requireIntact(tail <= block.size());
        std::string key;
        for (std::string_view rest(block.data(), block.size() - tail); !rest.empty();) {
            const uint64_t shared = takeNumber(rest);
            const uint64_t fresh = takeNumber(rest);
            const uint64_t valueSize = takeNumber(rest);
            requireIntact(shared <= key.size() && fresh <= rest.size() && valueSize <= rest.size() - fresh);
            spend(shared);
            key.resize(shared);
            key += rest.substr(0, fresh);
            entries[key] = rest.substr(fresh, valueSize);
            rest.remove_prefix(fresh + valueSize);
        }
    }

private:
    /// Far above what compression and shared keys give in a real table.
    static constexpr size_t maxExpansion = 200;

    void spend(size_t bytes)
    {
        requireIntact(bytes <= m_budget);
        m_budget -= bytes;
    }

    std::string contentAt(std::string_view handle)
    {
        enum Compression { None, Snappy };
        constexpr size_t trailerSize = 5;
        const uint64_t offset = takeNumber(handle);
        const uint64_t size = takeNumber(handle);
        requireIntact(offset <= m_file.size() && size <= m_file.size() && offset + size + trailerSize <= m_file.size());
        const std::string_view stored = m_file.substr(offset, size);
        requireIntact(maskedCrc(extendCrc(0, m_file.substr(offset, size + 1)))
                      == load<uint32_t>(&m_file[offset + size + 1]));
        spend(size);
        if (m_file[offset + size] == None)
            return std::string(stored);
        size_t expanded = 0;
        requireIntact(m_file[offset + size] == Snappy && snappy::GetUncompressedLength(stored.data(), size, &expanded));
        spend(expanded);
        std::string content;
        requireIntact(snappy::Uncompress(stored.data(), size, &content));
        return content;
    }

    std::string_view m_file;
    size_t m_budget;
};

} // namespace

uint32_t extendCrc(uint32_t crc, std::string_view bytes)
{
    crc = ~crc;
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
        const uint64_t word = load<uint64_t>(bytes.data()) ^ crc;
        crc = 0;
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i)
            crc ^= crcTable[7 - i][word >> 8 * i & 0xff];
    }
    for (const char byte : bytes)
        crc = crc >> 8 ^ crcTable[0][(crc ^ byte) & 0xff];
    return ~crc;
}

uint32_t maskedCrc(uint32_t crc)
{
    return std::rotr(crc, 15) + 0xa282ead8;
}

std::map<std::string, std::string> readSortedTable(std::string_view file)
{
    constexpr size_t footerSize = 48;
    constexpr uint64_t magic = 0xdb4775248b80fb57;
    requireIntact(file.size() >= footerSize && load<uint64_t>(&file[file.size() - sizeof magic]) == magic);
    std::string_view footer = file.substr(file.size() - footerSize);
    takeNumber(footer); // The offset and size of a block of metadata.
    takeNumber(footer);

    TableReader reader(file);
    std::map<std::string, std::string> blocks;
    reader.readBlock(footer, blocks);
    std::map<std::string, std::string> entries;
    for (const auto &[lastKey, handle] : blocks)
        reader.readBlock(handle, entries);
    return entries;
}

} // namespace switchyard
