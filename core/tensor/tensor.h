#pragma once

#include "core/support/error.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

namespace switchyard {

class Tensor;
class TensorBuffer;

/// What a Resource or Variant scalar holds: a list, a dataset, the name of a variable. Immutable.
class Handle {
public:
    virtual ~Handle() = default;
    /// A few words for people, such as "list of 3".
    virtual std::string summary() const = 0;
};

/// An immutable row-major array, cheap to copy.
///
/// A small value lies inline, so a span of its elements lasts only as long as this very object. A larger one shares
/// its bytes with its copies, or borrows them from a file.
class Tensor {
public:
    /// No tensor at all: an absent optional input, an unwritten slot.
    Tensor() = default;

    /// To be filled through mutableValues() or mutableBytes() before it is copied. Strings start empty.
    /// Throws Error if it would pass the allocation limit.
    static Tensor uninitialized(DType dtype, Dims dims);
    static Tensor zeros(DType dtype, Dims dims);
    /// Both throw Error unless `bytes` is as long as the shape demands. Borrowed bytes need not be aligned.
    static Tensor fromBytes(DType dtype, Dims dims, std::string_view bytes);
    static Tensor borrowing(DType dtype, Dims dims, std::string_view bytes, std::shared_ptr<const void> owner);
    /// From elements of under 8 bits that share bytes, the first in the lowest bits. With an `owner` the bytes are
    /// borrowed, and unpacked only when read. Throws Error unless they are as many as the shape demands.
    static Tensor unpacking(DType dtype, Dims dims, std::string_view packed, std::shared_ptr<const void> owner = {});
    /// The elements of `head`, then its last one repeated (zeros if it is empty). Expanded only when read.
    static Tensor repeatingLast(Dims dims, Tensor head);
    static Tensor holding(DType dtype, std::shared_ptr<const Handle> handle);

    template <class T>
    static Tensor scalar(T value)
    {
        Tensor tensor = uninitialized(dtypeOf<T>, {});
        tensor.mutableValues<T>()[0] = std::move(value);
        return tensor;
    }

    template <class T>
    static Tensor of(Dims dims, const std::vector<T> &values)
    {
        Tensor tensor = uninitialized(dtypeOf<T>, std::move(dims));
        SWITCHYARD_ASSERT(tensor.size() == std::ssize(values));
        std::copy(values.begin(), values.end(), tensor.mutableValues<T>().begin());
        return tensor;
    }

    /// Integers stored as `dtype`, which is Int32 or Int64.
    static Tensor ofInts(DType dtype, Dims dims, std::span<const int64_t> values);

    explicit operator bool() const { return m_dtype != DType::Unknown; }
    DType dtype() const { return m_dtype; }
    const Dims &dims() const { return m_dims; }
    int rank() const { return static_cast<int>(m_dims.size()); }
    /// Counts from the end if `axis` is negative. Throws Error if there is no such axis.
    int64_t dim(int axis) const;
    /// The number of elements.
    int64_t size() const { return m_size; }
    /// The bytes that the elements take once expanded; for strings, their text.
    size_t byteSize() const;

    /// Throws Error if the elements are not Ts, since a model can cause that.
    template <class T>
    std::span<const T> values() const
    {
        static_assert(dtypeOf<T> != DType::Unknown);
        if (m_dtype != dtypeOf<T>)
            failDType(dtypeOf<T>);
        return {static_cast<const T *>(data()), static_cast<size_t>(m_size)};
    }

    template <class T>
    std::span<T> mutableValues()
    {
        return {const_cast<T *>(values<T>().data()), static_cast<size_t>(m_size)};
    }

    /// The aligned elements, whatever their type.
    const void *data() const { return m_buffer ? bufferData() : m_inline; }
    /// The elements as they are stored, perhaps unaligned, so that borrowed bytes are not copied.
    std::string_view bytes() const;
    std::span<char> mutableBytes();

    /// The bytes that unpacking() borrowed, or none. It lets a writer avoid unpacking.
    std::string_view borrowedPackedBytes() const;

    /// The `head` that repeatingLast() was given, or null. It lets a writer or a summary avoid expanding.
    const Tensor *repeatedHead() const;

    /// What a Resource or Variant holds; null for other tensors.
    const Handle *handle() const;
    template <class T>
    const T *handleAs() const
    {
        return dynamic_cast<const T *>(handle());
    }

    /// The elements of any integer or boolean tensor. toInt() wants exactly one. Both throw Error otherwise.
    Dims toInts() const;
    int64_t toInt() const;
    /// One element of any real, integer or boolean tensor. Convenient, not fast.
    double toDouble(int64_t index = 0) const;

    /// The same bytes. Throws Error if the sizes differ.
    Tensor reshaped(Dims dims) const;

    /// The same dtype, shape and bits, so NaN equals itself. Handles are equal if they are the same object.
    bool operator==(const Tensor &other) const;

private:
    Tensor(DType dtype, Dims dims);
    const void *bufferData() const;
    [[noreturn]] void failDType(DType wanted) const;

    alignas(8) char m_inline[16] = {};
    std::shared_ptr<const TensorBuffer> m_buffer;
    Dims m_dims;
    int64_t m_size = 0;
    DType m_dtype = DType::Unknown;
};

using Tensors = std::vector<Tensor>;

/// While it lives, no tensor made on this thread may take more than `bytes`, whatever the context allows.
class AllocationLimit {
public:
    explicit AllocationLimit(size_t bytes);
    AllocationLimit(const AllocationLimit &) = delete;
    AllocationLimit &operator=(const AllocationLimit &) = delete;
    ~AllocationLimit();

    /// Throws Error if `count` items of `itemSize` bytes pass the limit. For scratch space that a model sizes.
    static void check(int64_t count, size_t itemSize);

private:
    size_t m_previous;
};

} // namespace switchyard
