#pragma once

#include <switchyard/error.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace switchyard::api {

/// Numbered as TensorFlow's DataType. A model may hold one that has no name here.
enum class DType : uint8_t {
    // clang-format off
    Unknown = 0, Bool = 10, String = 7,
    Float16 = 19, BFloat16 = 14, Float32 = 1, Float64 = 2, Complex64 = 8, Complex128 = 18,
    Int8 = 6, Int16 = 5, Int32 = 3, Int64 = 9, UInt8 = 4, UInt16 = 17, UInt32 = 22, UInt64 = 23,
    Float8E4M3FN = 25, Float8E4M3FNUZ = 26, Float8E5M2 = 24, Float8E5M2FNUZ = 28, Float8E8M0 = 64, Float4E2M1 = 33,
    Int4 = 29, UInt4 = 30, Int2 = 31, UInt2 = 32,
    Resource = 20, Variant = 21,
    // clang-format on
};

/// As in the command line's JSON: NumPy's names, and "string", "bfloat16", "variant" and so on.
SWITCHYARD_API std::string dtypeName(DType dtype);
SWITCHYARD_API std::optional<DType> dtypeFromName(const std::string &name);

/// The dtype whose elements are a T. The others travel as bytes, and an element of under 8 bits in the lowest bits of a
/// byte of its own.
template <class T>
inline constexpr DType dtypeOf = std::same_as<T, bool>          ? DType::Bool
                                 : std::same_as<T, std::string> ? DType::String
                                 : std::same_as<T, float>       ? DType::Float32
                                 : std::same_as<T, double>      ? DType::Float64
                                 : std::same_as<T, int8_t>      ? DType::Int8
                                 : std::same_as<T, int16_t>     ? DType::Int16
                                 : std::same_as<T, int32_t>     ? DType::Int32
                                 : std::same_as<T, int64_t>     ? DType::Int64
                                 : std::same_as<T, uint8_t>     ? DType::UInt8
                                 : std::same_as<T, uint16_t>    ? DType::UInt16
                                 : std::same_as<T, uint32_t>    ? DType::UInt32
                                 : std::same_as<T, uint64_t>    ? DType::UInt64
                                                                : DType::Unknown;

template <class T>
concept Element = dtypeOf<T> != DType::Unknown;

using Dims = std::vector<int64_t>;

/// What is known of a tensor's dimensions before a run. `{}` is a scalar's, and -1 is an open dimension.
struct Shape {
    Shape() = default;
    Shape(std::initializer_list<int64_t> sizes) : dims(sizes) {}
    Shape(Dims sizes) : dims(std::move(sizes)) {}

    static Shape unknownRank()
    {
        Shape shape;
        shape.hasRank = false;
        return shape;
    }

    Dims dims;
    bool hasRank = true;

    bool operator==(const Shape &) const = default;
};

/// An immutable row-major array. Copies share it.
class SWITCHYARD_API Tensor {
public:
    /// No tensor at all, such as an item of a list that was never written. Its dtype is Unknown.
    Tensor() = default;

    template <Element T>
    Tensor(T scalar) : Tensor(Dims(), {std::move(scalar)})
    {
    }

    /// Throws Error unless there are as many values as `dims` demands.
    template <Element T>
    Tensor(const Dims &dims, const std::vector<T> &values)
    {
        std::copy(values.begin(), values.end(), static_cast<T *>(allocate(dtypeOf<T>, dims, values.size())));
    }

    template <Element T>
    Tensor(const Dims &dims, std::initializer_list<T> values) : Tensor(dims, std::vector<T>(values))
    {
    }

    /// Copies elements of any dtype but String, in the machine's byte order.
    static Tensor fromBytes(DType dtype, const Dims &dims, std::span<const std::byte> bytes);

    /// The same with no copy, unless they are booleans, few or unaligned. The bytes must not change for as long as
    /// `owner` is held, which is while any tensor refers to them. That may be a run's output, if it is just its input.
    static Tensor borrowing(DType dtype, const Dims &dims, std::span<const std::byte> bytes,
                            std::shared_ptr<const void> owner);
    /// Reads a VALUE of the command line, such as "[1, 2]". As a feed, a pin, a change or an expected value, it takes
    /// the dtype that is wanted there, so 1 may be a float or true. Elsewhere it has `dtype`, or one that suits the
    /// text.
    static Tensor fromText(const std::string &text, DType dtype = DType::Unknown);
    /// A list, such as an ONNX sequence. Throws Error unless the items have one dtype.
    static Tensor fromItems(const std::vector<Tensor> &items);

    DType dtype() const;
    Dims dims() const;
    /// The number of elements.
    size_t size() const;

    /// Both last for as long as the tensor or a copy does. They throw Error if the elements are of another kind.
    template <Element T>
    std::span<const T> values() const
    {
        return {static_cast<const T *>(elements(dtypeOf<T>)), size()};
    }
    std::span<const std::byte> bytes() const;

    /// The items of a list, or the elements of a dataset that a run gave, each a list of its components.
    /// Throws Error for any other tensor.
    std::vector<Tensor> items() const;

    /// For people: the value, such as "[[1, 2], [3, 4]]", or the type if it has more elements than this.
    std::string text(int64_t mostElements = 16) const;

    /// The same dtype, dimensions and bits, so NaN equals itself.
    bool operator==(const Tensor &other) const;

private:
    friend Bridge;
    struct Impl;

    void *allocate(DType dtype, const Dims &dims, size_t count);
    const void *elements(DType wanted) const;

    std::shared_ptr<const Impl> m_impl;
};

/// The whole beams that a beam search's steps spell, traced back from the last step through their parents.
///
/// `stepIds` and `parentIds` are integers of shape [time, batch, beam], and `maxSequenceLengths` is [batch]. All after
/// a beam's length or its first `endToken` is `endToken`.
SWITCHYARD_API Tensor gatherTree(const Tensor &stepIds, const Tensor &parentIds, const Tensor &maxSequenceLengths,
                                 int64_t endToken);

/// Reorders what was recorded at each step, such as states, to follow the final beams.
///
/// `array` is [time, batch, beam, ...] or [time, batch * beam, ...], and `sequenceLength` is [batch, beam]. Past its
/// length, a beam keeps its own values.
SWITCHYARD_API Tensor gatherTreeFromArray(const Tensor &array, const Tensor &parentIds, const Tensor &sequenceLength);

} // namespace switchyard::api
