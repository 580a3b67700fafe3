#include "core/dialects/tensorflow/lowering/rules.h"

#include "core/ops/signatures.h"

#include <fmt/format.h>

namespace switchyard::lowering {

Term Call::operator[](int index) const
{
    if (index >= inputCount() || !m_node.inputs[index])
        return {};
    const Term input = m_surroundings.lowered(m_node.inputs[index]);
    return m_part && isComplex(m_node.inputs[index].type().dtype) ? m_part(input) : input;
}

Terms Call::inputs(int first, int end) const
{
    Terms terms;
    for (int index = first; index < end; ++index)
        terms.push_back((*this)[index]);
    return terms;
}

Term Call::atRank(int index, int rank) const
{
    Term input = (*this)[index];
    if (!input.shape().hasRank()) {
        Pieces dims;
        for (int axis = 0; axis < rank; ++axis)
            dims.emplace_back(dimOf(input, axis));
        input = reshape(input, dims);
    }
    if (input.rank() != rank)
        throw Error(fmt::format("its input '{}' must have rank {}", inputLabel(m_node, index), rank));
    return input;
}

const Tensor &Call::constant(int index) const
{
    if (const Tensor *known = (*this)[index].constant())
        return *known;
    throw Error(fmt::format("its input '{}' is not constant", inputLabel(m_node, index)),
                Remedy("Pin what it depends on with {}", Setting::Pin) + Remedy(" or {}.", Setting::Shape));
}

const Rules &Rules::instance()
{
    static const Rules all = [] {
        Rules rules;
        for (const auto addFamily :
             {addElementwiseRules, addReductionRules, addProductRules, addShapeRules, addLayoutRules, addIndexRules,
              addSearchRules, addLayerRules, addWindowRules, addImageRules, addRandomRules, addListRules,
              addAlgebraRules, addRaggedRules, addTextRules})
            addFamily(rules);
        return rules;
    }();
    return all;
}

void Rules::add(Names names, Term (*rule)(C))
{
    for (const std::string_view name : names)
        m_rules.emplace(name, [rule](C c) { return Terms{rule(c)}; });
}

void Rules::add(Names names, Terms (*rule)(C))
{
    for (const std::string_view name : names)
        m_rules.emplace(name, rule);
}

} // namespace switchyard::lowering
