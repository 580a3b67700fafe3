#pragma once

#include "core/ops/registry.h"
#include "core/ops/values/random_bits.h"

namespace switchyard {

enum class Distribution { Uniform, Normal, TruncatedNormal, UniformInt, FullInt };

Tensor drawFloats(Distribution distribution, DType dtype, const Dims &dims, RandomBits bits);
/// `count` classes for each row of logits.
Tensor drawClasses(const Tensor &logits, int64_t count, DType dtype, RandomBits bits);

/// An op with state takes its key from the run, so that every stage and every replay draws the same.
RandomBits bitsOfRun(const KernelCall &call);

Op randomOp(bool stateful, std::function<void(InferCall &)> infer, std::function<void(KernelCall &)> evaluate);

} // namespace switchyard
