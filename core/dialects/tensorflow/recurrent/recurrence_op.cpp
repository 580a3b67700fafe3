#include "core/dialects/tensorflow/recurrent/recurrence_op.h"

#include "core/ops/pure_op.h"

namespace switchyard::recurrent {
namespace {

void inferRecurrence(InferCall &call)
{
    const Dims x = dimsAtRank(call, InputPlace, 3);
    const int64_t units = call.attribute<int64_t>("hidden_size");
    const Ints &places = call.attribute<Ints>(placesAttribute);
    Dims batch = {x[1]};
    const bool broadcasts = call.node().findAttribute(broadcastsAttribute) != nullptr;
    for (int index = 0; index < call.inputCount(); ++index) {
        if (places[index] == WeightsPlace)
            math::sameDim(x[2], dimsAtRank(call, index, 3)[2]);
        if (places[index] < StatesPlace || places[index] >= PeepholesPlace)
            continue;
        const Dims state = dimsAtRank(call, index, 2);
        math::sameDim(state[1], units);
        batch = broadcasts ? math::broadcastDims(batch, {state[0]}) : math::sameDims(batch, {state[0]});
    }
    for (int index = 0; index < call.inputCount(); ++index) {
        if (places[index] == LengthsPlace)
            math::broadcastDims(batch, call.shape(index).dims());
    }
    for (int index = 0; index < call.outputCount(); ++index)
        call.output(index) = {DType::Float32, index == 0 ? Dims{x[0], batch[0], units} : Dims{batch[0], units}};
}

} // namespace

void addRecurrenceOp(OpRegistry &ops)
{
    ops.add({.id = recurrenceOp(), .category = Category::Network, .infer = inferRecurrence});
}

} // namespace switchyard::recurrent
