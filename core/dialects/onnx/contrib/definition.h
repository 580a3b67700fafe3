#pragma once

// What the families of ONNX Runtime's own ops are written with. Their meaning is that of its CPU kernels in 1.24.

#include "core/dialects/onnx/building/expansion_call.h"
#include "core/dialects/onnx/contrib/contrib_ops.h"
#include "core/dialects/onnx/ops/attention.h"
#include "core/dialects/onnx/ops/onnx_ops.h"

namespace switchyard::contrib {

using namespace lowering;
using namespace onnx_ops;

/// In a shape that an input must have, a size that may be any.
inline constexpr int64_t anySize = unknownDim;

class Call : public ExpansionCall {
public:
    using ExpansionCall::ExpansionCall;

    /// An input that must have these dimensions. It has their rank even if its own is not known.
    Term shaped(int index, const Dims &dims) const;
    /// An input that must be there, with 16-bit floats widened, so that a formula rounds only once.
    Term wide(int index) const { return widened(input(index)); }
    /// A result of such a formula, in the dtype of input 0.
    Term narrowed(Term result) const { return cast(result, input(0).dtype()); }
    /// `x` plus an input, if the node has that.
    Term plus(Term x, int index) const { return (*this)[index] ? x + wide(index) : x; }
    /// Throws Error if an integer input is known to have an element outside [first, end). `end` may be unknown.
    void requireWithin(int index, int64_t first, int64_t end) const;

    bool flag(std::string_view name) const { return intOr(node(), name, 0) != 0; }
    /// Those of the named attributes that the node has.
    Attributes passedOn(std::initializer_list<std::string_view> names) const;
    /// Throws Inability if the node sets this integer attribute.
    void refuseFlag(std::string_view name) const;

private:
    std::string inputName(int index) const;
};

/// An attribute that must be positive. With no fallback it must also be there.
int64_t countOf(const Node &node, std::string_view name, std::optional<int64_t> fallback = {});

struct Definition {
    std::string_view name;
    Category category;
    /// Names, with spaces between. A node that has any other input or attribute is refused, since a later version of
    /// the op may have given that a meaning. A last input that ends in "..." may repeat.
    std::string_view inputs;
    std::string_view attributes;
    Terms (*expand)(const Call &);
    /// The input whose dtype all outputs have, for when the expansion needs a rank that is not known.
    int typedBy = 0;
    /// A faster way than running the expansion.
    void (*kernel)(KernelCall &) = nullptr;
    std::string_view domain = microsoftDomain;
};

using Definitions = std::vector<Definition>;

Definitions activationOps();
Definitions attentionOps();
Definitions blockQuantizedOps();
Definitions expertOps();
Definitions fusedOps();
Definitions groupQueryOps();
Definitions integerProductOps();
Definitions normalizationOps();
Definitions qLinearOps();

/// A convolution's attributes, for Call::passedOn().
inline const std::initializer_list<std::string_view> convolutionAttributes = {"auto_pad",     "dilations", "group",
                                                                              "kernel_shape", "pads",      "strides"};

/// The product of two integer matrices less their zero points, which may be null, times `scale` and in its dtype.
Term scaledIntegerProduct(Term a, Term zeroA, Term b, Term zeroB, Term scale);
/// Of queries and keys in heads, times the node's `scale`, or else over the root of the size of a head.
Term scaledScores(const Call &call, Term query, Term key);

} // namespace switchyard::contrib
