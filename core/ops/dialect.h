#pragma once

#include "core/graph/graph.h"
#include "core/ops/op.h"

namespace switchyard {

class Idioms;
class OpRegistry;
struct Pass;

/// What a pass asks a dialect to make, since it cannot name an op.
using OpKind = std::variant<Role, Meaning>;

/// A family of ops, such as TensorFlow's or ONNX's, with all that neutral code must ask of it.
class Dialect {
public:
    /// How its graphs differ, where a pass must respect that.
    struct Rules {
        /// For people: "TensorFlow".
        std::string_view name;
        /// A value has a name of its own. Otherwise it is called "node:1", and a function's names are its own.
        bool namesValues = false;
        /// An optional input may be left out.
        bool allowsAbsentInputs = false;
        /// The last version of its ops that the definitions were checked against. A later one may mean anything, so
        /// such an op counts as unknown: it is kept, but never run, folded or inferred.
        int lastCheckedVersion = 0;
    };

    /// Where in the pipeline a dialect may add passes.
    enum class PassSlot {
        EachRound, ///< Of simplifying, before constants are folded.
        Finishing, ///< Once nothing more can be simplified.
        /// These two are part of fitting a graph to a runtime.
        BeforeFlattening,
        AfterFlattening,
        ToOnnx, ///< These make the stage `onnx`. A dialect with none is ONNX already.
    };

    explicit Dialect(Rules ownRules) : rules(ownRules) {}
    virtual ~Dialect() = default;

    virtual void addOps(OpRegistry &ops) const = 0;

    /// Gives a node the op of this kind, and its signature if there is one. It has every kind that a pass can need on
    /// its graphs: only one with Switches is asked for a Case.
    virtual void setOp(const Graph &graph, Node &node, OpKind kind) const = 0;
    virtual const Idioms &idioms() const = 0;
    /// How its If reads a predicate. Throws Error if that is unfit.
    virtual bool isTrue(const Tensor &predicate) const = 0;
    /// Appends a handle that nothing will read, to a branch that has no real one to give.
    virtual Value appendUnusedHandle(Graph &graph, Region &region, Value real) const;

    /// For a file that does not say what its outputs are. Needs inferred types. Throws Error if there are none.
    virtual void chooseDefaultOutputs(Graph &graph) const;
    virtual const std::vector<Pass> &passes(PassSlot slot) const = 0;
    /// What its format calls an input or an output of an op with no OpSignature; "" if it has no name for it.
    virtual std::string argumentName(OpId, bool /*isOutput*/, int /*index*/) const { return {}; }
    /// Whether a model that uses this op of the dialect can be written as ONNX, though some uses may be refused.
    virtual bool lowersToOnnx(OpId op) const = 0;

    const Rules rules;
};

/// The folder dialects/ defines this list, and nothing else knows what is on it.
std::span<const Dialect *const> allDialects();

} // namespace switchyard
