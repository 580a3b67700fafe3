#pragma once

#include "core/tensor/tensor.h"

#include <unordered_set>

namespace switchyard {

/// Adds up the memory that some values keep alive, counting once whatever they share.
/// What has been added must outlive it, since sharing is told by address.
class Footprint {
public:
    size_t bytes() const { return m_bytes; }

    void add(size_t bytes) { m_bytes += bytes; }
    /// False if the object was counted before.
    bool addOnce(const void *object, size_t bytes);
    /// What the tensor points to, not the Tensor itself.
    void add(const Tensor &tensor);
    void add(const Tensors &tensors);

private:
    std::unordered_set<const void *> m_seen;
    size_t m_bytes = 0;
};

/// A handle that keeps tensors alive.
class Container : public Handle {
public:
    virtual void measure(Footprint &footprint) const = 0;

    /// Call it for each tensor that is put in. Containers are destroyed recursively, so it throws Error if they
    /// would nest too deeply.
    void noteContent(const Tensor &tensor);

private:
    int m_depth = 0;
};

} // namespace switchyard
