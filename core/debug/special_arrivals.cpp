#include "core/debug/special_arrivals.h"

#include "core/analysis/value_names.h"
#include "core/graph/op_signature.h"
#include "core/ops/control_flow.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/cast.h"
#include "core/tensor/mask.h"

#include <fmt/format.h>

#include <cmath>

namespace switchyard {
namespace {

using Way = SpecialArrival::Way;
using Found = std::optional<SpecialArrival>;

class ArrivalFinder {
public:
    ArrivalFinder(const Machine &machine, Special special) : m_machine(machine), m_special(special) {}

    Found find() const
    {
        const Event &event = m_machine.event();
        if (event.kind == Event::Kind::Finished)
            return amongConstants(m_machine.program().graph->root().results);
        if (event.isOfLoop())
            return isLoop(*event.node) ? atLoop(*event.node) : Found();
        if (event.kind != Event::Kind::Evaluated)
            return {};
        const Node &node = *event.node;
        switch (roleOf(node)) {
        case Role::Plain:
            return atOp(node);
        case Role::Input:
            return atInput(node);
        case Role::Variable:
            return storedIn(node, node.attributeOr(savedValueAttribute, Tensor()), Way::Saved);
        case Role::Merge:
            return inConstant(node.inputs[event.index]);
        case Role::NextIteration:
            return inConstant(node.inputs[0]);
        case Role::If:
        case Role::Case:
            return amongResults(node, *node.regions[chosenBranch(node, m_machine.value(node.inputs[0]))]);
        case Role::Call:
            return amongResults(node, *node.regions[0]);
        default:
            return {};
        }
    }

private:
    bool has(Value value) const { return holds(m_machine.value(value), m_special); }

    Found storedIn(const Node &node, const Tensor &tensor, Way way) const
    {
        const auto *list = tensor.handleAs<TensorList>();
        for (int64_t item = 0; list && item < list->items.size(); ++item) {
            if (const Found found = storedIn(node, list->items[item], way))
                return found;
        }
        return holds(tensor, m_special)
                   ? Found({&node, way, isMask(tensor) && !node.attributes.find(falseMaskAttribute)})
                   : Found();
    }

    /// Identities, Switches and Enters are looked through, so that every stage names the same reader.
    static const Node *constantBehind(Value value)
    {
        const Node *source = value ? sourceOf(value).node : nullptr;
        return source && constantOf(*source) ? source : nullptr;
    }

    Found inConstant(Value value) const
    {
        const Node *constant = constantBehind(value);
        return constant ? storedIn(*constant, *constantOf(*constant), Way::Constant) : Found();
    }

    /// A mask is given only if nothing else is found.
    Found amongConstants(std::span<const Value> values) const
    {
        Found found;
        for (size_t i = 0; i < values.size() && (!found || found->isMask); ++i) {
            if (const Found next = inConstant(values[i]))
                found = next;
        }
        return found;
    }

    Found amongResults(const Node &owner, const Region &region) const
    {
        Values passed;
        for (int i = 0; i < owner.outputCount(); ++i) {
            if (constantBehind(region.results[i]) && m_machine.value(owner.output(i)))
                passed.push_back(region.results[i]);
        }
        return amongConstants(passed);
    }

    Found atLoop(const Node &loop) const
    {
        const LoopForm form = loopForm(loop);
        const bool isFirst = m_machine.event().index == 0;
        Values passed;
        for (const Value &variable : m_machine.loopVariables()) {
            const int index = parameterIndex(*variable.node) - form.firstParameter;
            passed.push_back(isFirst ? form.first(index) : form.next(index));
        }
        if (isFirst)
            passed.insert(passed.end(), loop.inputs.end() - form.scannedCount, loop.inputs.end());
        for (int row = form.carriedCount; !isFirst && row < loop.outputCount(); ++row)
            passed.push_back(form.next(row));
        return amongConstants(passed);
    }

    Found atInput(const Node &input) const
    {
        const Tensor &value = m_machine.value(input.output());
        Found found = storedIn(input, value, Way::Fed);
        if (found && !input.inputs.empty() && m_machine.value(input.inputs[0]) == value)
            return inConstant(input.inputs[0]);
        if (found && value.size() == 1) // One number that is fed masks nothing.
            found->isMask = false;
        return found;
    }

    Found atOp(const Node &node) const
    {
        const auto isHandleAt = [this](Value value) { return isHandle(m_machine.value(value).dtype()); };
        const bool takesRef = node.signature && !node.signature->inputs.empty() && node.signature->inputs[0].isRef;
        const bool isUpdate =
            !node.inputs.empty() && (takesRef || (node.outputs.empty() && isHandleAt(node.inputs[0])));
        Tensor tainted = isUpdate ? m_machine.contentOf(m_machine.value(node.inputs[0])) : Tensor();
        if (!holds(tainted, m_special))
            tainted = {};
        const bool hasTaintedVariable = bool(tainted);
        // What goes into a list, a table or a dataset cannot be seen among the outputs.
        bool mayStore = std::ranges::any_of(node.inputs, isHandleAt);
        for (int i = 0; i < node.outputCount() && !tainted; ++i) {
            mayStore = mayStore || isHandleAt(node.output(i));
            if (has(node.output(i)))
                tainted = m_machine.value(node.output(i));
        }
        if (!tainted && !mayStore)
            return {};

        const std::span operands = std::span(node.inputs.data(), node.inputs.size()).subspan(isUpdate ? 1 : 0);
        if (std::ranges::any_of(operands, [this](Value input) { return !constantBehind(input) && has(input); }))
            return {};
        if (const Found constant = amongConstants(operands); constant || !tainted)
            return constant;
        if (hasTaintedVariable)
            return Found({&node, Way::Written, isMask(tainted)});
        if (std::ranges::any_of(node.inputs, isHandleAt))
            return {};
        const auto isFloatAt = [this](Value value) { return isFloat(m_machine.value(value).dtype()); };
        return Found({&node, Way::Computed, std::ranges::none_of(operands, isFloatAt) && isMask(tainted)});
    }

    const Machine &m_machine;
    Special m_special;
};

} // namespace

bool holds(const Tensor &tensor, Special special)
{
    const Tensor &stored = tensor.repeatedHead() ? *tensor.repeatedHead() : tensor;
    if (isComplex(stored.dtype()))
        return holds(math::bitcast(stored, stored.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64),
                     special);
    const auto isSpecial = [special](auto value) {
        return special == Special::NaN ? std::isnan(value) : std::isinf(value);
    };
    if (stored.dtype() == DType::Float32)
        return std::ranges::any_of(stored.values<float>(), isSpecial);
    if (stored.dtype() == DType::Float64)
        return std::ranges::any_of(stored.values<double>(), isSpecial);
    for (int64_t index = 0; isFloat(stored.dtype()) && index < stored.size(); ++index) {
        if (isSpecial(stored.toDouble(index)))
            return true;
    }
    return false;
}

std::string SpecialArrival::text(Special special) const
{
    // In the order of Way.
    constexpr const char *sentences[] = {"'{}' made {} from inputs that have none", "The input '{}' was fed {}",
                                         "The constant '{}' holds {}", "The variable '{}' was saved with {}",
                                         "'{}' left {} in its variable, from operands that have none"};
    static_assert(std::size(sentences) == static_cast<size_t>(Way::Written) + 1);
    return fmt::format(fmt::runtime(sentences[static_cast<int>(way)]), node->name,
                       special == Special::NaN ? "a NaN" : "an infinity");
}

std::optional<SpecialArrival> findArrival(const Machine &machine, Special special)
{
    return ArrivalFinder(machine, special).find();
}

std::optional<SpecialArrival> findFaultyArrival(const Machine &machine, Special special)
{
    const Found found = findArrival(machine, special);
    return found && !found->isMask ? found : Found();
}

} // namespace switchyard
