#include "core/io/wire_format.h"

#include "core/support/error.h"

#include <algorithm>

namespace switchyard {
namespace {

enum WireType { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

/// Bounds the recursion of detachWeights(). Weights that lie deeper stay in their message.
constexpr int maxMessageDepth = 100;

std::string bytesHeader(uint32_t field, size_t size)
{
    std::string header;
    appendVarint(header, field << 3 | Bytes);
    appendVarint(header, size);
    return header;
}

const WeightStep *findStep(std::span<const WeightStep> steps, int message, const WireField &field)
{
    const auto found = std::ranges::find_if(steps, [&](const WeightStep &step) {
        return step.message == message
               && (field.number == weightMarkerField ? step.inner == weightBytes
                                                     : field.isBytes && step.field == field.number);
    });
    return found == steps.end() ? nullptr : &*found;
}

} // namespace

std::string detachWeights(std::string_view bytes, std::span<const WeightStep> steps, int message,
                          DetachedWeights &weights, int depth)
{
    // Growing it would copy a graph of many nodes again and again. Little of a larger message is left.
    constexpr size_t mostReserved = 8 << 20;
    std::string slim;
    slim.reserve(std::min(bytes.size(), mostReserved));
    WireReader reader(bytes);
    for (auto field = reader.next(); field && !reader.isDamaged(); field = reader.next()) {
        const bool isLarge = field->payload.size() >= smallestDetachedWeight && depth < maxMessageDepth;
        const WeightStep *step = isLarge ? findStep(steps, message, *field) : nullptr;
        if (!step) {
            slim += field->whole;
        } else if (step->inner == weightBytes) {
            appendVarint(slim, weightMarkerField << 3 | Varint);
            appendVarint(slim, weights.add(field->payload));
        } else {
            const std::string inner = detachWeights(field->payload, steps, step->inner, weights, depth + 1);
            slim += bytesHeader(field->number, inner.size());
            slim += inner;
        }
    }
    if (reader.isDamaged())
        throw Error("The file is cut short or damaged.", "Copy, download or export it again.");
    return slim;
}

std::optional<uint64_t> takeVarint(std::string_view &bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < std::min<size_t>(bytes.size(), 10); ++i) {
        const auto byte = static_cast<uint8_t>(bytes[i]);
        value |= uint64_t{byte & 0x7fU} << 7 * i;
        if (byte < 0x80) {
            bytes.remove_prefix(i + 1);
            return value;
        }
    }
    return std::nullopt;
}

void appendVarint(std::string &bytes, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
}

std::optional<WireField> WireReader::next()
{
    if (m_rest.empty() || m_damaged)
        return std::nullopt;
    const char *start = m_rest.data();
    const uint64_t tag = takeVarint(m_rest).value_or(0);
    WireField field{
        .number = static_cast<uint32_t>(tag >> 3), .isVarint = tag % 8 == Varint, .isBytes = tag % 8 == Bytes};
    std::optional<uint64_t> value;
    if (field.isVarint || field.isBytes)
        value = takeVarint(m_rest);
    else if (tag % 8 == Fixed64 || tag % 8 == Fixed32)
        value = tag % 8 == Fixed64 ? 8 : 4;
    if (!value || field.number == 0) {
        m_damaged = true;
        return std::nullopt;
    }
    field.value = *value;
    if (!field.isVarint) {
        m_damaged = *value > m_rest.size();
        field.payload = m_rest.substr(0, *value);
        m_rest.remove_prefix(field.payload.size());
    }
    field.whole = {start, m_rest.data()};
    return field;
}

uint64_t DetachedWeights::add(std::string_view bytes)
{
    pieces.push_back(bytes);
    return pieces.size();
}

std::string_view DetachedWeights::at(uint64_t marker) const
{
    if (marker == 0 || marker > pieces.size())
        throw Error("A tensor has a field that its format does not define.", "Export the model again.");
    return pieces[marker - 1];
}

int messageDepth(std::string_view bytes, std::span<const WeightStep> steps, int message)
{
    std::vector<std::pair<WireReader, int>> path = {{WireReader(bytes), message}};
    size_t deepest = 0;
    while (!path.empty()) {
        deepest = std::max(deepest, path.size() - 1);
        const std::optional<WireField> field = path.back().first.next();
        if (!field)
            path.pop_back();
        else if (const WeightStep *step = findStep(steps, path.back().second, *field))
            path.emplace_back(WireReader(field->payload), step->inner);
    }
    return static_cast<int>(deepest);
}

SplicedMessage::SplicedMessage(std::string_view bytes, std::span<const WeightStep> steps, int message,
                               const DetachedWeights &weights)
    : m_steps(steps), m_weights(weights)
{
    m_size = weights.pieces.empty() ? 0 : splice(bytes, message);
    if (m_size == 0) {
        m_pieces = {bytes};
        m_size = bytes.size();
    }
}

/// Returns the new size, or adds no piece and returns 0 if there is no marker in `bytes`.
size_t SplicedMessage::splice(std::string_view bytes, int message)
{
    size_t size = 0;
    const char *unwritten = bytes.data();
    WireReader reader(bytes);
    while (const auto field = reader.next()) {
        const WeightStep *step = findStep(m_steps, message, *field);
        const bool isMarker = field->number == weightMarkerField;
        if (!step || (step->inner == weightBytes && !isMarker))
            continue;
        const size_t first = m_pieces.size();
        m_pieces.resize(first + 2); // For what precedes the field, and for its header.
        const size_t inner =
            isMarker ? m_pieces.emplace_back(m_weights.at(field->value)).size() : splice(field->payload, step->inner);
        if (inner == 0 && !isMarker) {
            m_pieces.resize(first);
            continue;
        }
        m_pieces[first] = {unwritten, field->whole.data()};
        m_pieces[first + 1] = m_headers.emplace_back(bytesHeader(step->field, inner));
        size += m_pieces[first].size() + m_pieces[first + 1].size() + inner;
        unwritten = field->whole.data() + field->whole.size();
    }
    return size == 0 ? 0 : size + m_pieces.emplace_back(unwritten, bytes.data() + bytes.size()).size();
}

} // namespace switchyard
