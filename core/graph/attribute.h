#pragma once

#include "core/tensor/tensor.h"

#include <variant>

namespace switchyard {

/// An attribute that we carry without understanding, as the serialised message of the format that it came from:
/// a function named by an unknown op, a tensor of variants.
struct OpaqueAttribute {
    std::string summary; ///< For people.
    std::string bytes;
    bool operator==(const OpaqueAttribute &) const = default;
};

using Ints = std::vector<int64_t>;

/// Files do not say what an empty list is a list of, so Node::attribute() gives one as any kind of list.
using Attribute =
    std::variant<bool, int64_t, float, std::string, DType, Shape, Tensor, std::vector<bool>, Ints, std::vector<float>,
                 std::vector<std::string>, std::vector<DType>, std::vector<Shape>, Tensors, OpaqueAttribute>;

bool isEmptyList(const Attribute &attribute);

/// The value for people, such as "float32" or "[1, 2, 2, 1]".
std::string toString(const Attribute &attribute);

/// A few attributes, sorted by name. Copies share them until one is changed, so a stage is cheap to clone.
class Attributes {
public:
    using Entry = std::pair<std::string, Attribute>;

    Attributes() = default;
    Attributes(std::initializer_list<Entry> entries);

    const Attribute *find(std::string_view name) const;
    void set(std::string_view name, Attribute value);
    void erase(std::string_view name);

    const Entry *begin() const { return m_entries ? m_entries->data() : nullptr; }
    const Entry *end() const { return m_entries ? m_entries->data() + m_entries->size() : nullptr; }
    bool empty() const { return begin() == end(); }
    bool operator==(const Attributes &other) const;

private:
    std::vector<Entry> &ownEntries();

    std::shared_ptr<std::vector<Entry>> m_entries;
};

} // namespace switchyard
