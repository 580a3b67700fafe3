#pragma once

#include "core/tensor/narrow.h"

#include <atomic>
#include <mutex>

namespace switchyard {

/// The elements of a tensor too large to lie inline. Only tensor.cpp uses it.
class TensorBuffer {
public:
    virtual ~TensorBuffer() = default;
    virtual const void *data() const = 0;
    /// As stored, perhaps unaligned.
    virtual const void *storedData() const { return data(); }
    virtual std::string_view packedBytes() const { return {}; }
    virtual const Tensor *repeatedHead() const { return nullptr; }
    virtual const Handle *handle() const { return nullptr; }
};

template <class T>
class OwnedBuffer final : public TensorBuffer {
public:
    explicit OwnedBuffer(size_t count) : m_items(std::make_unique_for_overwrite<T[]>(count)) {}
    const void *data() const override { return m_items.get(); }

private:
    std::unique_ptr<T[]> m_items;
};

class HandleBuffer final : public TensorBuffer {
public:
    explicit HandleBuffer(std::shared_ptr<const Handle> handle) : m_handle(std::move(handle)) {}
    const void *data() const override { return nullptr; }
    const Handle *handle() const override { return m_handle.get(); }

private:
    std::shared_ptr<const Handle> m_handle;
};

/// Makes its elements the first time that any thread reads them.
class LazyBuffer : public TensorBuffer {
public:
    const void *data() const override
    {
        if (!m_ready.load(std::memory_order_acquire)) {
            const std::lock_guard lock(m_mutex);
            if (!m_elements)
                m_elements = makeElements();
            m_ready.store(true, std::memory_order_release);
        }
        return m_elements.data();
    }

private:
    virtual Tensor makeElements() const = 0;

    mutable std::mutex m_mutex;
    mutable std::atomic<bool> m_ready = false;
    mutable Tensor m_elements;
};

/// Bytes inside a file. A protobuf aligns nothing, so they are copied if they are read as numbers and lie askew.
class BorrowedBuffer final : public LazyBuffer {
public:
    BorrowedBuffer(std::string_view bytes, size_t alignment, std::shared_ptr<const void> owner)
        : m_bytes(bytes), m_aligned(reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0),
          m_owner(std::move(owner))
    {
    }
    const void *data() const override { return m_aligned ? m_bytes.data() : LazyBuffer::data(); }
    const void *storedData() const override { return m_bytes.data(); }

private:
    Tensor makeElements() const override
    {
        const AllocationLimit asLargeAsInTheFile(m_bytes.size());
        return Tensor::fromBytes(DType::UInt8, {std::ssize(m_bytes)}, m_bytes);
    }

    std::string_view m_bytes;
    bool m_aligned;
    std::shared_ptr<const void> m_owner;
};

/// Elements of under 8 bits inside a file.
class PackedBuffer final : public LazyBuffer {
public:
    PackedBuffer(DType dtype, int64_t count, std::string_view bytes, std::shared_ptr<const void> owner)
        : m_dtype(dtype), m_count(count), m_bytes(bytes), m_owner(std::move(owner))
    {
    }
    std::string_view packedBytes() const override { return m_bytes; }

private:
    Tensor makeElements() const override
    {
        const AllocationLimit aByteEach(m_count);
        return unpackBits(m_dtype, m_count, m_bytes);
    }

    DType m_dtype;
    int64_t m_count;
    std::string_view m_bytes;
    std::shared_ptr<const void> m_owner;
};

class RepeatedBuffer final : public LazyBuffer {
public:
    RepeatedBuffer(Tensor head, int64_t count) : m_head(std::move(head)), m_count(count) {}
    const Tensor *repeatedHead() const override { return &m_head; }

    static Tensor expand(const Tensor &head, int64_t count)
    {
        Tensor all = Tensor::zeros(head.dtype(), {count});
        if (head.size() == 0)
            return all;
        if (head.dtype() == DType::String) {
            const auto given = head.values<std::string>();
            const auto texts = all.mutableValues<std::string>();
            AllocationLimit::check(count, given.back().size());
            std::fill(std::copy(given.begin(), given.end(), texts.begin()), texts.end(), given.back());
            return all;
        }
        const std::string_view given = head.bytes();
        const std::string_view last = given.substr(given.size() - elementSize(head.dtype()));
        const std::span<char> bytes = all.mutableBytes();
        for (auto at = std::copy(given.begin(), given.end(), bytes.begin()); at != bytes.end();)
            at = std::copy(last.begin(), last.end(), at);
        return all;
    }

private:
    Tensor makeElements() const override { return expand(m_head, m_count); }

    Tensor m_head;
    int64_t m_count;
};

} // namespace switchyard
