#pragma once

// The small records of torch/_export/serde/schema.py. All of this throws Error or Json::exception on a damaged one.

#include "core/dialects/pytorch/file/archive.h"
#include "core/graph/node.h"

namespace switchyard::pytorch {

/// An object with one key, which says what its value is: {"as_int": 3}.
struct Union {
    explicit Union(const Json &object);

    const std::string &kind;
    const Json &value;
};

/// The items of an array, where Json would also iterate over any other value.
inline const Json::array_t &itemsOf(const Json &array)
{
    return array.get_ref<const Json::array_t &>();
}

DType dtypeOfScalarType(const Json &number);

struct TensorMeta {
    ValueType type;
    bool isDense = true;
    std::string device;
    /// These are as in the example that the model was exported with, and -1 or false where they depend on data.
    Dims strides;
    int64_t offset = 0;
    bool isContiguous = false;
    /// The rest then describes its real and imaginary parts, which lie along one more axis.
    bool isComplex = false;
};

TensorMeta tensorMetaOf(const Json &meta);

/// factor * symbol + offset, which is all that a user can declare an input's size to be.
struct LinearSize {
    std::string symbol;
    int64_t factor = 1;
    int64_t offset = 0;

    /// As `range_constraints` spells it: "s27", "2*s27 + 1".
    std::string text() const;
    /// The symbol's value at which it is `size`; nothing if that is not whole.
    std::optional<int64_t> solve(int64_t size) const;
};

/// Nothing for a number, and for any other form.
std::optional<LinearSize> linearSizeOf(const Json &size);

/// An argument that needs no node: numbers, strings or a dtype. Floats are a tensor, which keeps their 64 bits.
std::optional<Attribute> literalOf(const Union &argument);

/// One of the things that an argument consists of. With neither field set, it is None.
struct Item {
    std::string name;
    Tensor number;
    /// Unknown for a tensor, and else the dtype that stands for this kind of Python number.
    DType numberDType = DType::Unknown;
};

/// Nothing if the argument holds anything but tensors, numbers and None.
std::optional<std::vector<Item>> flatten(const Union &argument);
/// None unless the argument is exactly one.
Item itemOf(const Json &argument);

} // namespace switchyard::pytorch
