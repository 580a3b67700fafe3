#pragma once

#include "core/dialects/pytorch/ops/arguments.h"
#include "core/ops/idioms.h"
#include "core/ops/registry.h"

#include <deque>

namespace switchyard::pytorch {

inline constexpr std::string_view atenDomain = "aten";

/// How an op's results share memory with its first input, which decides what a later write in place changes.
enum class Sharing {
    None,
    Same,     ///< It is the input.
    Reshaped, ///< All of the input's elements, in their order.
    Selected,
    Sliced,
    Swapped,         ///< The op undoes itself.
    Picked,          ///< Any other view.
    SameOrCopy,      ///< It is the input, unless its dtype, device or strides differ.
    ReshapedOrCopy,  ///< Reshaped, if the input's strides allow.
    DoubtfulIfAlone, ///< It may be a view if the op has just one input.
    Doubtful,        ///< Any result may be a view of any input.
};

/// What ops are besides their results.
struct Traits {
    /// Each name also has a form that writes to its first argument, as add_.Tensor is to add.Tensor.
    bool hasInPlaceForm = false;
    Sharing sharing = Sharing::None;
    Meaning meaning = Meaning::None;
    void (*inferSizes)(SizeCall &) = nullptr;
    double (*arithmetic)(const Node &, std::span<const Dims>, std::span<const Dims>) = nullptr;
    /// As Idioms::hazardsOf().
    std::optional<Hazards> (*hazards)(const Node &) = nullptr;
    decltype(Op::subscript) subscript = nullptr;
    bool isSizedByValues = false;
    /// If not 0, the node keeps only so many outputs, and a use of any other is refused.
    size_t givenOutputs = 0;
    /// For a random op, the one of TensorFlow's that draws a number for each element of its result.
    std::string_view drawnBy;
    /// Its expansion is written for complex numbers too.
    bool takesComplex = false;
    /// Its results are right only if its first input is contiguous.
    bool needsContiguous = false;
};

inline constexpr Traits alsoInPlace = {.hasInPlaceForm = true};

/// One expansion, and the ops that it serves.
struct Definition {
    /// With spaces between. One of another domain than ATen's has that in front: "_operator:add".
    std::string_view names;
    /// With spaces between, in the order of the node's inputs. An argument that is not listed is refused.
    ///
    ///     self       always an input; a number becomes a constant
    ///     tensors*   a list of inputs
    ///     dim=-1     an attribute, unless it is computed; with nothing after the sign, its default is None
    std::string_view parameters;
    Category category;
    Traits traits;
    /// Its results are cast to the dtypes that the file declares, so a `dtype` argument often needs no more.
    std::function<Terms(A)> expand;
};

/// Gathers the definitions of one category.
struct Family {
    /// `expand` takes the Arguments and returns a Term or Terms.
    template <class Expand>
    void add(std::string_view names, std::string_view parameters, const Traits &traits, Expand expand) const
    {
        definitions.push_back({names, parameters, category, traits, [expand](A a) { return Terms{expand(a)}; }});
    }

    template <class Expand>
    void add(std::string_view names, std::string_view parameters, Expand expand) const
    {
        add(names, parameters, {}, expand);
    }

    Family of(Category other) const { return {definitions, other}; }

    std::deque<Definition> &definitions;
    Category category;
};

void defineElementwiseOps(const Family &ops);
void defineActivations(const Family &ops);
void defineShapeOps(const Family &ops);
void defineCreationOps(const Family &ops);
void defineIndexOps(const Family &ops);
void defineReductions(const Family &ops);
void defineLayers(const Family &ops);
void defineRecurrentLayers(const Family &ops);
void defineWindowOps(const Family &ops);
void defineResamplingOps(const Family &ops);
void defineCompositeOps(const Family &ops);
void defineRandomOps(const Family &ops);
void defineStrideOps(const Family &ops);
void defineOrderOps(const Family &ops);
void defineComplexOps(const Family &ops);
void defineFourierOps(const Family &ops);
void defineLosses(const Family &ops);
void defineGradientOps(const Family &ops);

void addDefinedOps(OpRegistry &ops);

/// Null if we lack the op.
const Definition *definitionOf(OpId id);
/// By PyTorch's naming, so also for an op that we lack.
bool worksInPlace(OpId id);

/// Whether the op can be used where its inputs or its outputs are complex.
bool allowsComplex(OpId id);

/// An operator such as `add` has its Meaning only on operands of one dtype, and with no `alpha`. No Meaning or rule for
/// sizes holds of complex numbers. This gives such a node a version of its op that lacks what does not hold.
void withdrawFalseMeaning(Node &node);

std::optional<Hazards> hazardsOf(const Node &node);

} // namespace switchyard::pytorch
