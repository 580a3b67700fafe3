#pragma once

#include "error.h"

#include <map>
#include <optional>
#include <type_traits>
#include <vector>

namespace switchyard::api {

/// A leaf, a list of nests, or a map from names to nests: the shape of a loop's state or of a branch's results.
///
/// Leaves are ordered as TensorFlow's `tf.nest` orders them: depth first, with keys sorted.
template <class T>
class Nest {
public:
    enum class Kind { Leaf, List, Map };

    /// An empty list.
    Nest() = default;
    Nest(T leaf) : m_kind(Kind::Leaf), m_leaf(std::move(leaf)) {}

    static Nest list(std::vector<Nest> items)
    {
        Nest nest;
        nest.m_children = std::move(items);
        return nest;
    }

    static Nest map(const std::map<std::string, Nest> &entries)
    {
        Nest nest;
        nest.m_kind = Kind::Map;
        for (const auto &[key, child] : entries) {
            nest.m_keys.push_back(key);
            nest.m_children.push_back(child);
        }
        return nest;
    }

    Kind kind() const { return m_kind; }
    const std::vector<Nest> &children() const { return m_children; }
    /// A map's, sorted, one for each child.
    const std::vector<std::string> &keys() const { return m_keys; }

    /// These three throw Error if the nest holds no such thing.
    const T &leaf() const
    {
        if (!m_leaf)
            throw Error("A single value was wanted, but this is " + describe() + ".");
        return *m_leaf;
    }

    const Nest &operator[](size_t index) const
    {
        if (m_kind != Kind::List || index >= m_children.size())
            throw Error("There is no item " + std::to_string(index) + " in " + describe() + ".");
        return m_children[index];
    }

    const Nest &operator[](const std::string &key) const
    {
        for (size_t i = 0; i < m_keys.size(); ++i) {
            if (m_keys[i] == key)
                return m_children[i];
        }
        throw Error("There is no key '" + key + "' in " + describe() + ".");
    }

    /// "a single value", "a list of 2", "a map of c, h".
    std::string describe() const
    {
        if (m_kind != Kind::Map)
            return m_leaf ? "a single value" : "a list of " + std::to_string(m_children.size());
        std::string text = m_keys.empty() ? "an empty map" : "a map of ";
        for (size_t i = 0; i < m_keys.size(); ++i)
            text += (i ? ", " : "") + m_keys[i];
        return text;
    }

    /// The path of a child, given this nest's: "state.h", "layers.0".
    std::string childPath(const std::string &path, size_t index) const
    {
        return (path.empty() ? "" : path + ".") + (m_kind == Kind::Map ? m_keys[index] : std::to_string(index));
    }

    /// The same structure, with `change(leaf, path)` for each leaf, called in order.
    template <class Change, class U = std::invoke_result_t<Change &, const T &, const std::string &>>
    Nest<U> transformed(Change &&change, const std::string &path = {}) const
    {
        if (m_leaf)
            return Nest<U>(change(*m_leaf, path));
        Nest<U> result;
        result.m_kind = static_cast<typename Nest<U>::Kind>(m_kind);
        result.m_keys = m_keys;
        for (size_t i = 0; i < m_children.size(); ++i)
            result.m_children.push_back(m_children[i].transformed(change, childPath(path, i)));
        return result;
    }

    bool operator==(const Nest &) const = default;

private:
    template <class>
    friend class Nest;

    Kind m_kind = Kind::List;
    std::optional<T> m_leaf;
    std::vector<std::string> m_keys;
    std::vector<Nest> m_children;
};

/// The leaves, in order.
template <class T>
std::vector<T> flatten(const Nest<T> &nest)
{
    std::vector<T> leaves;
    nest.transformed([&leaves](const T &leaf, const std::string &) { return leaves.push_back(leaf), 0; });
    return leaves;
}

/// "i", "state.c", "state.h"; a lone leaf has the path "".
template <class T>
std::vector<std::string> leafPaths(const Nest<T> &nest)
{
    return flatten(nest.transformed([](const T &, const std::string &path) { return path; }));
}

/// Gives `leaves` the structure of `prototype`. Throws Error if they differ in number.
template <class P, class T>
Nest<T> unflattenLike(const Nest<P> &prototype, const std::vector<T> &leaves)
{
    if (const size_t wanted = flatten(prototype).size(); wanted != leaves.size())
        throw Error("The structure holds " + std::to_string(wanted) + " values, but " + std::to_string(leaves.size())
                    + " were given.");
    size_t next = 0;
    return prototype.transformed([&](const P &, const std::string &) -> T { return leaves[next++]; });
}

/// A structure alone; its leaves do not matter.
using Prototype = Nest<int>;

} // namespace switchyard::api
