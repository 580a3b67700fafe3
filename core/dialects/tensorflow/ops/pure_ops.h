#pragma once

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/pure_op.h"

/// The families of TensorFlow's pure ops.
namespace switchyard::tensorflow_ops {

using namespace math;

/// Adds ops of one category.
class Family {
public:
    Family(OpRegistry &ops, Category category) : m_ops(ops), m_category(category) {}

    void add(std::initializer_list<std::string_view> names, const Callback<InferCall> &infer,
             const Callback<KernelCall> &evaluate, std::optional<InputRange> copiesFrom = {}) const;

private:
    OpRegistry &m_ops;
    Category m_category;
};

/// Whether the attribute "data_format" puts the channels right after the batch.
bool hasChannelsFirst(const Node &node);

/// The type rule of Sum and its kin.
void inferReduction(InferCall &call);

void addElementwiseOps(OpRegistry &ops);
void addReductionOps(OpRegistry &ops);
void addShapeOps(OpRegistry &ops);
void addIndexOps(OpRegistry &ops);
void addMatrixOps(OpRegistry &ops);
void addWindowOps(OpRegistry &ops);
void addLayerOps(OpRegistry &ops);
void addLayoutOps(OpRegistry &ops);
void addSearchOps(OpRegistry &ops);
void addSparseOps(OpRegistry &ops);
void addRaggedOps(OpRegistry &ops);
void addSignalOps(OpRegistry &ops);
void addStringOps(OpRegistry &ops);
/// Describes ops that have all been added.
void addMeanings(OpRegistry &ops);
void addUnicodeOps(OpRegistry &ops);

} // namespace switchyard::tensorflow_ops
