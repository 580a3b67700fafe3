#pragma once

#include "core/tensor/dtype.h"

#include <algorithm>
#include <iterator>

namespace switchyard {

/// In the order of ONNX's TensorProto.DataType.
inline constexpr DType onnxElementTypes[] = {
    DType::Unknown,        DType::Float32,  DType::UInt8,        DType::Int8,           DType::UInt16,
    DType::Int16,          DType::Int32,    DType::Int64,        DType::String,         DType::Bool,
    DType::Float16,        DType::Float64,  DType::UInt32,       DType::UInt64,         DType::Complex64,
    DType::Complex128,     DType::BFloat16, DType::Float8E4M3FN, DType::Float8E4M3FNUZ, DType::Float8E5M2,
    DType::Float8E5M2FNUZ, DType::UInt4,    DType::Int4,         DType::Float4E2M1,     DType::Float8E8M0,
    DType::UInt2,          DType::Int2};

/// ONNX's number for a dtype, as in Cast's "to"; 0 if it has none.
inline int64_t onnxElementType(DType dtype)
{
    const auto *found = std::ranges::find(onnxElementTypes, dtype);
    return found == std::end(onnxElementTypes) ? 0 : found - onnxElementTypes;
}

/// Unknown if we have no such dtype.
inline DType dtypeOfOnnxElementType(int64_t elementType)
{
    return elementType >= 0 && elementType < std::ssize(onnxElementTypes) ? onnxElementTypes[elementType]
                                                                          : DType::Unknown;
}

} // namespace switchyard
