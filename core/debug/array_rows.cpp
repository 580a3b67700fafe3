#include "core/debug/array_rows.h"

#include "core/analysis/value_names.h"
#include "core/exec/frame_plan.h"
#include "core/ops/control_flow.h"
#include "core/ops/dialect.h"
#include "core/ops/idioms.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/text.h"
#include "core/tensor/rearrange.h"

#include <absl/strings/str_join.h>

namespace switchyard {
namespace {

constexpr int maxChainLength = 64;
/// A table spells each of its cells often, so a longer list is not looked through.
constexpr int64_t maxRowsCounted = 10'000;

/// What a loop's variable or result began as, or what a call gives; null for any other value.
Value earlierFormOf(Value value)
{
    const Node &node = *value.node;
    if (roleOf(node) == Role::Exit)
        return node.inputs[0];
    if (roleOf(node) == Role::Call)
        return node.regions[0]->results[value.index];
    if (isLoopMerge(node))
        return node.inputs[roleOf(*node.inputs[0].node) == Role::NextIteration ? 1 : 0];
    const LoopForm form = loopForm(node.isParameter() ? *node.parent->owner : node);
    const int index = node.isParameter() ? parameterIndex(node) - form.firstParameter : value.index;
    return index >= 0 && index < form.carriedCount ? form.first(index) : Value();
}

} // namespace

Value arrayBehind(Value flow)
{
    if (flow.type().dtype != DType::Float32 || flow.type().shape.rank() > 0)
        return {};
    for (int step = 0; flow && step < maxChainLength; ++step) {
        flow = sourceOf(flow);
        const Op &op = opOf(*flow.node);
        if (op.effect == Effect::Chained) {
            const std::optional<ListAccess> access = op.dialect->idioms().listAccessOf(*flow.node);
            return !access || flow.index >= access->listOutputs ? Value()
                   : access->handle                             ? access->handle
                                                                : flow.node->output();
        }
        flow = earlierFormOf(flow);
    }
    return {};
}

Tensor shownValue(const Machine &machine, Value value)
{
    const Tensor &own = machine.value(value);
    const Value array = own ? arrayBehind(value) : Value();
    return machine.contentOf(array && machine.value(array) ? machine.value(array) : own);
}

Tensor stackedRows(const Tensor &tensor)
{
    const auto *list = tensor.handleAs<TensorList>();
    if (!list)
        return tensor;
    Tensors rows = list->items.toVector();
    std::erase(rows, Tensor());
    return rows.empty() ? Tensor() : math::stack(rows);
}

std::string rowsText(const Tensor &tensor)
{
    const auto *list = tensor.handleAs<TensorList>();
    if (!list)
        return {};
    const int64_t size = list->items.size();
    if (size > maxRowsCounted)
        return counted(size, "slot");
    int64_t written = 0;
    std::optional<Dims> dims;
    for (int64_t index = 0; index < size; ++index) {
        if (const Tensor &row = list->items[index]) {
            ++written;
            dims = !dims || *dims == row.dims() ? row.dims() : Dims();
        }
    }
    return (written < size ? std::to_string(written) + " of " : "") + counted(size, "row")
           + (dims && !dims->empty() ? ", " + absl::StrJoin(*dims, "×") : "");
}

} // namespace switchyard
