#include "core/dialects/tensorflow/file/checkpoint.h"

#include "core/dialects/tensorflow/file/attribute_codec.h"
#include "core/dialects/tensorflow/file/sorted_table.h"
#include "core/tensor/strided.h"

#include <fmt/format.h>
#include <switchyard/saved_model.pb.h>

#include <bit>
#include <charconv>

namespace switchyard {

struct Checkpoint::Entry {
    tf::BundleEntryProto proto;
    DType dtype = DType::Unknown;
    Dims dims;
};

/// A part of a tensor.
struct Checkpoint::Box {
    Dims starts;
    Dims sizes;

    /// Adds the next axis. A length of -1 is all of it.
    bool add(int64_t start, int64_t length, int64_t whole)
    {
        starts.push_back(start);
        sizes.push_back(length == -1 ? whole : length);
        return start >= 0 && sizes.back() >= 0 && sizes.back() <= whole - start;
    }

    /// Where a part that begins at `place` lies in a tensor that holds this box.
    math::Layout layoutFrom(const Dims &place) const
    {
        math::Layout layout = {math::stridesOf(sizes)};
        for (size_t axis = 0; axis < place.size(); ++axis)
            layout.offset += (place[axis] - starts[axis]) * layout.strides[axis];
        return layout;
    }

    /// Copies the elements that `part` shares with this box into `target`, and returns how many they are.
    int64_t copyOverlap(const Box &part, const Tensor &source, Tensor &target) const
    {
        Box overlap;
        for (size_t axis = 0; axis < starts.size(); ++axis) {
            const int64_t end = std::min(starts[axis] + sizes[axis], part.starts[axis] + part.sizes[axis]);
            overlap.starts.push_back(std::max(starts[axis], part.starts[axis]));
            overlap.sizes.push_back(std::max<int64_t>(0, end - overlap.starts.back()));
        }
        const int64_t count = elementCount(overlap.sizes);
        if (count > 0)
            math::copyStrided(overlap.sizes, target, layoutFrom(overlap.starts), source,
                              part.layoutFrom(overlap.starts));
        return count;
    }
};

namespace {

void require(bool holds, const std::string &name, std::string_view fault)
{
    if (!holds)
        throw Error(fmt::format("In the checkpoint, '{}' {}.", name, fault), "Copy or download the checkpoint again.");
}

void appendBigEndian(std::string &key, int64_t value, int size)
{
    for (int byte = size - 1; byte >= 0; --byte)
        key += static_cast<char>(value >> std::min(8 * byte, 63));
}

/// As many leading ones as there are bytes, then the number, so that keys sort as their numbers do.
void appendOrdered(std::string &key, int64_t value)
{
    const int size = static_cast<int>(std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value))) / 7 + 1;
    const size_t first = key.size();
    appendBigEndian(key, value, size);
    for (int bit = 0; bit < size; ++bit)
        key[first + bit / 8] = static_cast<char>(key[first + bit / 8] ^ 0x80 >> bit % 8);
}

int64_t lengthOf(const tf::TensorSliceProto::Extent &extent)
{
    return extent.has_length() ? extent.length() : -1;
}

/// The key under which a part of a partitioned variable is stored.
std::string keyOfSlice(const std::string &name, const tf::TensorSliceProto &slice)
{
    std::string key(1, '\0');
    for (const char letter : name) {
        key += letter;
        if (letter == '\0' || letter == '\xff')
            key += static_cast<char>(~letter);
    }
    key += {'\0', '\1', static_cast<char>(slice.extent_size() > 0)};
    appendBigEndian(key, slice.extent_size(), slice.extent_size() > 0);
    for (const auto &extent : slice.extent()) {
        appendOrdered(key, extent.start());
        appendOrdered(key, lengthOf(extent));
    }
    return key;
}

/// The numbers in a slice's spelling, with 0 and -1 for each "-".
Ints numbersIn(std::string_view slice)
{
    Ints numbers;
    for (const char *at = slice.data(), *end = at + slice.size(); at != end;) {
        if (*at >= '0' && *at <= '9')
            at = std::from_chars(at, end, numbers.emplace_back()).ptr;
        else if (*at++ == '-')
            numbers.insert(numbers.end(), {0, -1});
    }
    return numbers;
}

/// That of strings covers their lengths as fixed numbers, and then all that follows the varints in `bytes`.
uint32_t crcOfStrings(const Tensor &strings, std::string_view bytes)
{
    uint32_t crc = 0;
    for (const std::string &text : strings.values<std::string>()) {
        const auto length = static_cast<uint32_t>(text.size());
        crc = extendCrc(crc, {reinterpret_cast<const char *>(&length), sizeof length});
        takeVarint(bytes);
    }
    return extendCrc(crc, bytes);
}

} // namespace

Checkpoint::Checkpoint(ModelFolder &folder, std::string prefix)
    : m_folder(folder), m_prefix(std::move(prefix)), m_index(readSortedTable(folder.open(m_prefix + ".index")->view()))
{
    tf::BundleHeaderProto header;
    require(m_index.contains("") && header.ParseFromString(m_index[""]), m_prefix + ".index", "has no header");
    if (header.endianness() != 0)
        throw Error("The checkpoint was written on a big-endian machine.", "Save it again on a little-endian one.");
    m_shardCount = header.num_shards();
}

std::optional<Checkpoint::Entry> Checkpoint::find(const std::string &key) const
{
    const auto found = m_index.find(key);
    if (found == m_index.end() || key.empty())
        return std::nullopt;
    Entry entry;
    require(entry.proto.ParseFromString(found->second), key, "has a damaged entry");
    const Shape shape = decodeShape(entry.proto.shape());
    require(shape.isFullyKnown(), key, "has no shape");
    entry.dtype = decodeDType(entry.proto.dtype());
    entry.dims = shape.dims();
    return entry;
}

Tensor Checkpoint::load(const std::string &name, const Entry &entry)
{
    const std::shared_ptr<const FileBytes> shard =
        m_folder.open(fmt::format("{}.data-{:05}-of-{:05}", m_prefix, entry.proto.shard_id(), m_shardCount));
    const auto offset = static_cast<uint64_t>(entry.proto.offset());
    const auto size = static_cast<uint64_t>(entry.proto.size());
    require(offset <= shard->view().size() && size <= shard->view().size() - offset, name,
            "lies past the end of its file");
    const std::string_view bytes = shard->view().substr(offset, size);

    // The lengths of strings are followed by a CRC of their own.
    const bool isText = entry.dtype == DType::String;
    const std::optional<Tensor> tensor = isText ? unpackStrings(entry.dims, bytes, sizeof(uint32_t))
                                                : Tensor::borrowing(entry.dtype, entry.dims, bytes, shard);
    require(tensor && maskedCrc(isText ? crcOfStrings(*tensor, bytes) : extendCrc(0, bytes)) == entry.proto.crc32c(),
            name, "does not match its checksum");
    return *tensor;
}

Tensor Checkpoint::assemble(const std::string &name, const Entry &whole, const Box &wanted)
{
    std::vector<std::pair<Box, Entry>> parts;
    if (whole.proto.slices().empty())
        parts.emplace_back(Box{Dims(whole.dims.size(), 0), whole.dims}, whole);
    for (const tf::TensorSliceProto &slice : whole.proto.slices()) {
        std::optional<Entry> entry = find(keyOfSlice(name, slice));
        bool fits = entry && slice.extent_size() == std::ssize(whole.dims);
        Box box;
        for (int axis = 0; fits && axis < slice.extent_size(); ++axis)
            fits = box.add(slice.extent(axis).start(), lengthOf(slice.extent(axis)), whole.dims[axis]);
        require(fits && entry->dims == box.sizes && entry->dtype == whole.dtype, name, "lacks one of its parts");
        if (box.starts == wanted.starts && box.sizes == wanted.sizes)
            return load(name, *entry);
        parts.emplace_back(std::move(box), std::move(*entry));
    }

    // Loading first proves that the files hold as much as is about to be allocated.
    Tensors loaded;
    int64_t stored = 0;
    for (const auto &[box, entry] : parts)
        stored += loaded.emplace_back(load(name, entry)).size();
    require(stored >= elementCount(wanted.sizes), name, "lacks one of its parts");
    Tensor result = Tensor::zeros(whole.dtype, wanted.sizes);
    int64_t copied = 0;
    for (size_t i = 0; i < parts.size(); ++i)
        copied += wanted.copyOverlap(parts[i].first, loaded[i], result);
    require(copied == result.size(), name, "lacks one of its parts");
    return result;
}

Tensor Checkpoint::read(const std::string &name, std::string_view slice)
{
    const std::optional<Entry> whole = find(name);
    if (!whole || isHandle(whole->dtype))
        return {};
    if (slice.empty() && whole->proto.slices().empty())
        return load(name, *whole);

    const size_t rank = whole->dims.size();
    const Ints numbers = numbersIn(slice);
    bool fits = slice.empty()
                || (numbers.size() == 3 * rank && std::equal(whole->dims.begin(), whole->dims.end(), numbers.begin()));
    Box wanted;
    for (size_t axis = 0; fits && axis < rank; ++axis) {
        fits = slice.empty() ? wanted.add(0, -1, whole->dims[axis])
                             : wanted.add(numbers[rank + 2 * axis], numbers[rank + 2 * axis + 1], whole->dims[axis]);
    }
    require(fits, name, fmt::format("has the shape {}, and so no part '{}'", toString(whole->dims), slice));
    return assemble(name, *whole, wanted);
}

} // namespace switchyard
