#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Protobuf copies every byte that it parses or writes, and stops at 2 GB. So large weights are cut out of a message
// before it is parsed, and spliced in after it is serialised. A numbered marker holds the place of each.

namespace switchyard {

/// Takes a varint off the front of `bytes`; nothing if there is no whole one.
std::optional<uint64_t> takeVarint(std::string_view &bytes);
void appendVarint(std::string &bytes, uint64_t value);

struct WireField {
    uint32_t number = 0;
    bool isVarint = false;
    bool isBytes = false;
    uint64_t value = 0;       ///< Of a varint.
    std::string_view payload; ///< Of bytes or a message.
    std::string_view whole;   ///< With its tag and length.
};

/// Steps through the fields of a serialised message.
class WireReader {
public:
    explicit WireReader(std::string_view message) : m_rest(message) {}

    /// Nothing at the end, or at damage. A field that is cut short comes with as much as there is of it.
    std::optional<WireField> next();
    bool isDamaged() const { return m_damaged; }

private:
    std::string_view m_rest;
    bool m_damaged = false;
};

/// One step on the way from a file's outermost message to its weights. Messages are numbered by the caller.
struct WeightStep {
    int message = 0;
    uint32_t field = 0;
    int inner = 0; ///< The message that the field holds, or `weightBytes`.
};

inline constexpr int weightBytes = -1;
/// The varint field that stands in for a weight's bytes. It counts from 1.
inline constexpr uint32_t weightMarkerField = 9000;
inline constexpr size_t smallestDetachedWeight = 1024;
/// The most bytes that protobuf reads as one message.
inline constexpr size_t largestMessage = 0x7fffffff;

/// The weights that lie outside a message.
struct DetachedWeights {
    std::vector<std::string_view> pieces;
    std::shared_ptr<const void> owner;

    /// Returns the marker.
    uint64_t add(std::string_view bytes);
    /// Throws Error if there is no such marker.
    std::string_view at(uint64_t marker) const;
};

/// `bytes` with a marker in place of each large weight. Throws Error if they are no message.
std::string detachWeights(std::string_view bytes, std::span<const WeightStep> steps, int message,
                          DetachedWeights &weights, int depth = 0);

/// How many of the steps can be taken one after another.
int messageDepth(std::string_view bytes, std::span<const WeightStep> steps, int message);

/// A serialised message with its weights back in place, as pieces that point into both.
class SplicedMessage {
public:
    SplicedMessage(std::string_view bytes, std::span<const WeightStep> steps, int message,
                   const DetachedWeights &weights);
    SplicedMessage(const SplicedMessage &) = delete;
    SplicedMessage &operator=(const SplicedMessage &) = delete;

    const std::vector<std::string_view> &pieces() const { return m_pieces; }
    size_t size() const { return m_size; }

private:
    size_t splice(std::string_view bytes, int message);

    std::span<const WeightStep> m_steps;
    const DetachedWeights &m_weights;
    std::deque<std::string> m_headers;
    std::vector<std::string_view> m_pieces;
    size_t m_size = 0;
};

} // namespace switchyard
