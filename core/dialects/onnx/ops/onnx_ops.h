#pragma once

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/ops/pure_op.h"

/// The families of ONNX's operators. A definition holds up to a newer one, or else up to lastCheckedOpset.
namespace switchyard::onnx_ops {

using namespace math;

/// For an op whose outputs have the dtype of input 0.
inline constexpr DType likeInput = DType::Unknown;

/// Adds operators of one category.
class Family {
public:
    Family(OpRegistry &ops, Category category) : m_ops(ops), m_category(category) {}

    /// ONNX nodes have no signatures, so every output is given the dtype `gives` before the rule runs.
    void add(std::initializer_list<std::string_view> names, int firstOpset, DType gives,
             const Callback<InferCall> &infer, const Callback<KernelCall> &evaluate,
             std::optional<InputRange> copiesFrom = {}) const;

private:
    OpRegistry &m_ops;
    Category m_category;
};

int64_t intOr(const Node &node, std::string_view name, int64_t fallback);
float floatOr(const Node &node, std::string_view name, float fallback);
std::string textOr(const Node &node, std::string_view name, std::string_view fallback);
Dims intsOr(const Node &node, std::string_view name, const Dims &fallback);
/// An attribute that must have `count` entries, such as a window's strides.
Dims settingsOf(const Node &node, std::string_view name, size_t count, int64_t fallback);
/// An attribute that holds ONNX's number for a dtype.
DType dtypeOr(const Node &node, std::string_view name, DType fallback);
/// The same for a type rule: Unknown if we have no such dtype, so that the file's word for it stands.
DType inferredDType(const Node &node, std::string_view name, DType fallback);

/// Integers that are an attribute in older opsets and an input in newer ones; empty if the node has neither.
Dims intsArgument(const KernelCall &call, int index, std::string_view name);
/// Nothing if they are not known.
std::optional<Dims> intsArgument(const InferCall &call, int index, std::string_view name);

/// No tensor if the input is left out.
Tensor optionalInput(const KernelCall &call, int index);

/// Float32 steps, rounded to even and added to the zero point, held within the integer `dtype`.
Tensor roundedInto(const Tensor &steps, const Tensor &zeroPoint, DType dtype);
/// The same, of x / scale. The `dtype` may also be a narrow float.
Tensor quantize(const Tensor &x, const Tensor &scale, const Tensor &zeroPoint, DType dtype);
/// As Int32, or as Float32 if `x` is a float. The zero point may be no tensor.
Tensor lessZeroPoint(const Tensor &x, const Tensor &zeroPoint);

void addControlOps(OpRegistry &ops);
void addElementwiseOps(OpRegistry &ops);
void addReductionOps(OpRegistry &ops);
void addShapeOps(OpRegistry &ops);
void addIndexOps(OpRegistry &ops);
void addWindowOps(OpRegistry &ops);
void addLayerOps(OpRegistry &ops);
void addSignalOps(OpRegistry &ops);
void addRandomOps(OpRegistry &ops);
void addCompositeOps(OpRegistry &ops);
void addAttentionOps(OpRegistry &ops);
void addImageOps(OpRegistry &ops);
void addTextOps(OpRegistry &ops);
void addSequenceMap(OpRegistry &ops);
void addMlOps(OpRegistry &ops);
/// These describe ops that the others have added.
void addMeanings(OpRegistry &ops);
void addSizeRules(OpRegistry &ops);
void addFoldingLimits(OpRegistry &ops);

} // namespace switchyard::onnx_ops
