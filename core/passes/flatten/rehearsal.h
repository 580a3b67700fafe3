#pragma once

#include "core/passes/flatten/emitter.h"

#include <map>

namespace switchyard {

/// The numbers that some symbols have whenever a branch is not taken, by name.
using IdleSizes = std::map<std::string, int64_t>;

Size whenIdle(const Size &size, const IdleSizes &idle);

/// How much of a node's input may give way to something made up.
enum class Freedom {
    None,
    Shape,  ///< Its open dimensions. The op takes any elements.
    Filler, ///< Those and its elements, which all become one number.
    Sizes,  ///< Those and its elements, each of which may need a number of its own.
};

/// Inputs on which a node is seen to work.
struct StandIns {
    struct Input {
        Dims dims;
        /// A scalar that fills it, or all of its elements. No tensor if the input must stay.
        Tensor elements;
    };

    std::vector<Input> inputs;
    /// What the node then gives, as far as that is sure.
    std::vector<Shape> outputs;
};

/// Tries a node without regions on numbers in place of its open sizes.
class Rehearsal {
public:
    Rehearsal(const Emitter &emit, const Node &node, std::vector<Freedom> freedoms, const IdleSizes &idle);

    /// Whether the op's type rule takes sizes of 0, sizes of 1, and large ones that differ.
    bool takesOddSizes();
    /// Looks for small inputs that the type rule and the kernel both take. Open dimensions get at least `least`.
    std::optional<StandIns> findStandIns(int64_t least);

private:
    /// An input, with an unknown rank replaced by a given one.
    struct Form {
        Sizes dims;
        Sizes elements;
    };
    using NumberOf = std::function<std::optional<int64_t>(const Size &)>;

    bool hasOpenRank() const;
    void shapeForms(int rank, int otherRank);
    Sizes openSizes() const;
    Dims likelyNumbers() const;
    std::optional<StandIns> search(bool keepsIdle, int64_t least);
    std::optional<StandIns> inputsFor(const NumberOf &numberOf, int filler) const;
    bool passesRule(StandIns &made);
    bool passesKernel(const StandIns &made);

    const Emitter &m_emit;
    const Node &m_node;
    const std::vector<Freedom> m_freedoms;
    const IdleSizes &m_idle;
    std::vector<Form> m_forms;
    /// The rule is applied to a copy of the node, whose inputs are the outputs of `m_source`.
    Node m_source;
    Node m_copy;
};

} // namespace switchyard
