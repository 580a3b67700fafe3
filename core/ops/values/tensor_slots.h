#pragma once

#include "core/tensor/tensor.h"

namespace switchyard {

class Footprint;

/// A vector of tensors whose copies share their pieces: a copy costs one pointer, and a write the logarithm of the
/// size. A slot that was never written holds no tensor, and takes no memory.
class TensorSlots {
public:
    TensorSlots() = default;
    explicit TensorSlots(std::span<const Tensor> tensors);

    int64_t size() const { return m_size; }
    const Tensor &operator[](int64_t index) const;
    /// Throws Error if the vector would pass the allocation limit.
    Tensors toVector() const;

    void set(int64_t index, Tensor value);
    void append(Tensor value);
    void resize(int64_t size);

    void measure(Footprint &footprint) const;

private:
    std::shared_ptr<void> m_root;
    int64_t m_size = 0;
    /// The levels of branches above the leaves.
    int m_height = 0;
};

} // namespace switchyard
