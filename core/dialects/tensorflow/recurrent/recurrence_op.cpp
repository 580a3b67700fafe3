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
    for (int index = 0; index < call.inputCount() && call.node().findAttribute(broadcastsAttribute); ++index) {
        if (places[index] >= StatesPlace && places[index] < PeepholesPlace)
            batch = math::broadcastDims(batch, {dimsAtRank(call, index, 2)[0]});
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
