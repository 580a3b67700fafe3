#pragma once

// What the regressors and classifiers of ai.onnx.ml share. The specification leaves much of them open, so their
// meaning is that of ONNX Runtime 1.24.

#include "core/dialects/onnx/ops/onnx_ops.h"

namespace switchyard::onnx_ops {

inline constexpr std::string_view mlDomain = "ai.onnx.ml";

/// An attribute that lists floats, integers or strings, as a vector. No tensor if the node lacks it or it is empty.
Tensor listOf(const Node &node, std::string_view name);
/// An attribute that lists floats, in this shape.
Tensor floatsOf(const Node &node, std::string_view name, const Dims &dims);
/// A classifier's labels, as a vector.
Tensor labelsOf(const Node &node);

/// Input 0 as [batch, features]. A vector is one row.
Tensor featuresOf(const KernelCall &call, DType dtype = DType::Float32);

/// These are numbered as in TreeEnsemble's attribute.
enum class Transform : int64_t { None, Softmax, Logistic, SoftmaxOfNonZero, Probit };

/// Of an op whose "post_transform" is a word. Throws Inability for one that ONNX Runtime only approximates.
Transform transformOf(const Node &node);
/// Of [batch, scores].
Tensor transformed(const Tensor &scores, Transform transform);

/// A model that gives float32 [batch, targets], with as many targets as `countOf` says.
Op regressorOp(std::string_view name, int64_t (*countOf)(const Node &), void (*kernel)(KernelCall &));
/// One that gives a label for each row, and then such scores.
Op classifierOp(std::string_view name, int64_t (*countOf)(const Node &), void (*kernel)(KernelCall &));
/// `classes` has each row's place among the labels, as an integer or a boolean.
void setClassified(KernelCall &call, const Tensor &classes, const Tensor &scores);

void addLinearModels(OpRegistry &ops);
void addTreeEnsembles(OpRegistry &ops);

} // namespace switchyard::onnx_ops
