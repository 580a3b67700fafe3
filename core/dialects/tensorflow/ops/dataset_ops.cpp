// The sources and transformations of tf.data, evaluated lazily. Each `advance` function below may be suspended at
// any pull or call, so it keeps all that it must remember in its cursor.

#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/values/dataset.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/tensor_text.h"

#include <utility>

namespace switchyard {
namespace {

const Tensor &argument(const Cursor &cursor, size_t index)
{
    return cursor.dataset().arguments.at(index);
}

Pull end(Exchange &exchange, StreamEnding ending = StreamEnding::SourceExhausted)
{
    exchange.ending = ending;
    return Pull::End;
}

Pull give(Exchange &exchange, Tensors element)
{
    exchange.element = std::move(element);
    return Pull::Element;
}

/// Pulls from the dataset that is argument `index`.
Pull pullInput(Cursor &cursor, Exchange &exchange, size_t index = 0)
{
    while (cursor.inputs.size() <= index)
        cursor.inputs.emplace_back(argument(cursor, cursor.inputs.size()));
    return cursor.inputs[index].pull(exchange);
}

size_t listLength(const Cursor &cursor, std::string_view attributeName)
{
    return cursor.dataset().node->attribute<std::vector<DType>>(attributeName).size();
}

/// Pulls an element, and calls the node's function on `state`, that element and the captured inputs. Gives Element
/// once the function has returned, with the element in `cursor.held`.
Pull callOnNext(Cursor &cursor, Exchange &exchange, Tensors state = {})
{
    if (std::exchange(cursor.isCalling, false))
        return Pull::Element;
    if (const Pull pulled = pullInput(cursor, exchange); pulled != Pull::Element)
        return pulled;
    const Dataset &dataset = cursor.dataset();
    if (dataset.node->regions.empty())
        throw Error("Its function is missing from the file.");
    const auto captured = std::span(dataset.arguments).subspan(1 + state.size(), listLength(cursor, "Targuments"));
    cursor.held = std::move(exchange.element);
    cursor.isCalling = true;
    state.insert(state.end(), cursor.held.begin(), cursor.held.end());
    state.insert(state.end(), captured.begin(), captured.end());
    exchange.request = {.kind = Request::Kind::Call,
                        .values = std::move(state),
                        .function = dataset.node->regions.front(),
                        .index = cursor.inputs.front().given - 1};
    return Pull::Suspended;
}

Tensors rowsOf(std::span<const Tensor> components, int64_t index)
{
    Tensors rows;
    for (const Tensor &component : components) {
        if (component.dim(0) != components.front().dim(0))
            math::fail("The components differ in length: {} and {}.", components.front().dim(0), component.dim(0));
        rows.push_back(math::rowOf(component, index));
    }
    return rows;
}

Pull advanceRange(Cursor &cursor, Exchange &exchange)
{
    const int64_t stop = argument(cursor, 1).toInt();
    const int64_t step = argument(cursor, 2).toInt();
    if (step == 0)
        throw Error("The step must not be zero.");
    int64_t value = argument(cursor, 0).toInt();
    const bool overflows = cursor.given > 0 && __builtin_add_overflow(cursor.count, step, &value);
    if (overflows || (step > 0 ? value >= stop : value <= stop))
        return end(exchange);
    cursor.count = value;
    const auto &dtypes = cursor.dataset().node->attribute<std::vector<DType>>("output_types");
    return give(exchange, {math::cast(Tensor::scalar(value), dtypes.empty() ? DType::Int64 : dtypes.front())});
}

Pull advanceSlices(Cursor &cursor, Exchange &exchange)
{
    return cursor.given < argument(cursor, 0).dim(0) ? give(exchange, rowsOf(cursor.dataset().arguments, cursor.given))
                                                     : end(exchange);
}

Pull advanceTensors(Cursor &cursor, Exchange &exchange)
{
    return cursor.given == 0 ? give(exchange, cursor.dataset().arguments) : end(exchange);
}

Pull advanceMap(Cursor &cursor, Exchange &exchange)
{
    const Pull pulled = callOnNext(cursor, exchange);
    return pulled == Pull::Element ? give(exchange, std::move(exchange.returned)) : pulled;
}

Pull advanceFilter(Cursor &cursor, Exchange &exchange)
{
    if (const Pull pulled = callOnNext(cursor, exchange); pulled != Pull::Element)
        return pulled;
    const Tensors &verdict = exchange.returned;
    if (verdict.size() != 1 || verdict[0].dtype() != DType::Bool || verdict[0].rank() != 0)
        throw Error("The predicate must give one scalar boolean, but gave "
                        + (verdict.size() == 1 ? typeText(verdict[0].dtype(), verdict[0].dims())
                                               : std::to_string(verdict.size()) + " values")
                        + ".",
                    "End it with a comparison, and reduce that to one value.");
    if (verdict[0].values<bool>()[0])
        return give(exchange, std::move(cursor.held));
    exchange.request = {.kind = Request::Kind::Element,
                        .values = std::move(cursor.held),
                        .node = cursor.dataset().node,
                        .index = cursor.reported++,
                        .kept = false};
    return Pull::Suspended;
}

Pull advanceTakeWhile(Cursor &cursor, Exchange &exchange)
{
    if (cursor.reported > cursor.given)
        return end(exchange, StreamEnding::PredicateFalse);
    const Pull pulled = advanceFilter(cursor, exchange);
    return pulled == Pull::End ? end(exchange) : pulled;
}

Pull advanceTake(Cursor &cursor, Exchange &exchange)
{
    return cursor.given == argument(cursor, 1).toInt() ? end(exchange, StreamEnding::CountReached)
                                                       : pullInput(cursor, exchange);
}

Pull advanceSkip(Cursor &cursor, Exchange &exchange)
{
    const int64_t skipped = argument(cursor, 1).toInt();
    if (skipped < 0)
        return end(exchange);
    Pull pulled = pullInput(cursor, exchange);
    while (pulled == Pull::Element && cursor.inputs[0].given <= skipped)
        pulled = pullInput(cursor, exchange);
    return pulled;
}

Pull advanceShard(Cursor &cursor, Exchange &exchange)
{
    const int64_t shards = argument(cursor, 1).toInt();
    const int64_t own = argument(cursor, 2).toInt();
    if (own < 0 || own >= shards)
        math::fail("There is no shard {} among {}.", own, shards);
    Pull pulled = pullInput(cursor, exchange);
    while (pulled == Pull::Element && (cursor.inputs[0].given - 1) % shards != own)
        pulled = pullInput(cursor, exchange);
    return pulled;
}

Pull advanceRepeat(Cursor &cursor, Exchange &exchange)
{
    const int64_t rounds = argument(cursor, 1).toInt();
    for (; cursor.count != rounds; ++cursor.count) {
        const Pull pulled = pullInput(cursor, exchange);
        if (pulled != Pull::End || (rounds < 0 && cursor.inputs[0].given == 0))
            return pulled;
        cursor.inputs.clear();
    }
    return end(exchange);
}

Pull advanceBatch(Cursor &cursor, Exchange &exchange)
{
    const int64_t size = argument(cursor, 1).toInt();
    if (size <= 0)
        math::fail("The batch size must be positive, not {}.", size);
    for (; cursor.count < size; ++cursor.count) {
        const Pull pulled = pullInput(cursor, exchange);
        if (pulled == Pull::Suspended)
            return pulled;
        if (pulled == Pull::End)
            break;
        for (Tensor &component : exchange.element)
            cursor.buffer.append(std::move(component));
    }
    const int64_t rows = std::exchange(cursor.count, 0);
    const TensorSlots buffer = std::exchange(cursor.buffer, {});
    const bool dropsRemainder = cursor.dataset().arguments.size() > 2 && argument(cursor, 2).toInt() != 0;
    if (rows == 0 || (rows < size && dropsRemainder))
        return Pull::End;
    Tensors batch;
    for (int64_t component = 0, width = buffer.size() / rows; component < width; ++component) {
        Tensors column;
        for (int64_t row = 0; row < rows; ++row)
            column.push_back(buffer[row * width + component]);
        batch.push_back(math::stack(column));
    }
    return give(exchange, std::move(batch));
}

Pull advanceUnbatch(Cursor &cursor, Exchange &exchange)
{
    while (cursor.held.empty() || cursor.count == cursor.held.front().dim(0)) {
        if (const Pull pulled = pullInput(cursor, exchange); pulled != Pull::Element)
            return pulled;
        cursor.held = std::move(exchange.element);
        cursor.count = 0;
    }
    return give(exchange, rowsOf(cursor.held, cursor.count++));
}

Pull advanceZip(Cursor &cursor, Exchange &exchange)
{
    for (; cursor.count < std::ssize(cursor.dataset().arguments); ++cursor.count) {
        if (const Pull pulled = pullInput(cursor, exchange, cursor.count); pulled != Pull::Element)
            return pulled;
        cursor.held.insert(cursor.held.end(), exchange.element.begin(), exchange.element.end());
    }
    cursor.count = 0;
    return give(exchange, std::exchange(cursor.held, {}));
}

Pull advanceConcatenate(Cursor &cursor, Exchange &exchange)
{
    const Pull pulled = pullInput(cursor, exchange, 0);
    return pulled == Pull::End ? pullInput(cursor, exchange, 1) : pulled;
}

/// The second of the cursor's inputs is in the dataset that the function last gave.
Pull advanceFlatMap(Cursor &cursor, Exchange &exchange)
{
    while (true) {
        if (cursor.inputs.size() == 2) {
            if (const Pull pulled = cursor.inputs[1].pull(exchange); pulled != Pull::End)
                return pulled;
            cursor.inputs.pop_back();
        }
        if (const Pull pulled = callOnNext(cursor, exchange); pulled != Pull::Element)
            return pulled;
        if (exchange.returned.size() != 1)
            throw Error("Its function must give one dataset.");
        cursor.inputs.emplace_back(exchange.returned[0]);
    }
}

Pull advanceScan(Cursor &cursor, Exchange &exchange)
{
    const size_t stateSize = listLength(cursor, "Tstate");
    if (cursor.given == 0)
        cursor.buffer = TensorSlots(std::span(cursor.dataset().arguments).subspan(1, stateSize));
    if (const Pull pulled = callOnNext(cursor, exchange, cursor.buffer.toVector()); pulled != Pull::Element)
        return pulled;
    if (exchange.returned.size() < stateSize)
        throw Error("Its function must give the next state, and then an element.");
    cursor.buffer = TensorSlots(std::span(exchange.returned).first(stateSize));
    return give(exchange, Tensors(exchange.returned.begin() + stateSize, exchange.returned.end()));
}

} // namespace

Cursor::Cursor(Tensor datasetTensor) : source(std::move(datasetTensor))
{
    if (!source.handleAs<Dataset>())
        throw Error("A dataset is needed here, not " + summarize(source, 1) + ".");
}

Pull Cursor::pull(Exchange &exchange)
{
    if (ending)
        return end(exchange, *ending);
    if (ready) {
        ++given;
        return give(exchange, *std::exchange(ready, std::nullopt));
    }
    const Node *node = dataset().node;
    Pull pulled = Pull::End;
    try {
        pulled = dataset().advance(*this, exchange);
    } catch (const Inability &error) {
        throw Inability(error.atNode(node->name).diagnostic());
    } catch (const Error &error) {
        throw error.atNode(node->name);
    }
    if (pulled == Pull::Element) {
        ready = std::move(exchange.element);
        exchange.request = {.kind = Request::Kind::Element, .values = *ready, .node = node, .index = reported++};
    } else if (pulled == Pull::End) {
        ending = exchange.ending;
        exchange.request = {.kind = Request::Kind::StreamEnd, .node = node, .index = given, .ending = *ending};
    }
    return Pull::Suspended;
}

void Cursor::measure(Footprint &footprint) const
{
    footprint.add(sizeof(Cursor));
    footprint.add(source);
    footprint.add(held);
    if (ready)
        footprint.add(*ready);
    buffer.measure(footprint);
    for (const Cursor &input : inputs)
        input.measure(footprint);
}

void addDatasetOps(OpRegistry &ops)
{
    const auto add = [&ops](OpNames names, Pull (*advance)(Cursor &, Exchange &)) {
        const std::string_view title = names.begin()->substr(0, names.begin()->find("Dataset"));
        const Op traits = {
            .category = Category::Data, .meaning = Meaning::MakeDataset, .effect = Effect::Chained, .title = title};
        Family(ops, traits).add(names, inferScalars, [advance](KernelCall &call) {
            const auto dataset = std::make_shared<Dataset>();
            dataset->node = &call.node();
            dataset->advance = advance;
            for (int i = 0; i < call.inputCount(); ++i)
                dataset->noteContent(dataset->arguments.emplace_back(call.input(i)));
            return Tensor::holding(DType::Variant, dataset);
        });
    };
    add({"RangeDataset"}, advanceRange);
    add({"TensorSliceDataset"}, advanceSlices);
    add({"TensorDataset"}, advanceTensors);
    add({"MapDataset", "ExperimentalMapDataset", "ParallelMapDataset", "ParallelMapDatasetV2"}, advanceMap);
    add({"FilterDataset"}, advanceFilter);
    add({"TakeWhileDataset", "ExperimentalTakeWhileDataset"}, advanceTakeWhile);
    add({"TakeDataset"}, advanceTake);
    add({"SkipDataset"}, advanceSkip);
    add({"ShardDataset"}, advanceShard);
    add({"RepeatDataset"}, advanceRepeat);
    add({"BatchDataset", "BatchDatasetV2"}, advanceBatch);
    add({"UnbatchDataset", "ExperimentalUnbatchDataset"}, advanceUnbatch);
    add({"ZipDataset"}, advanceZip);
    add({"ConcatenateDataset"}, advanceConcatenate);
    add({"FlatMapDataset"}, advanceFlatMap);
    add({"ScanDataset", "ExperimentalScanDataset"}, advanceScan);
    // These only tune how TensorFlow runs a pipeline.
    add({"PrefetchDataset", "OptionsDataset", "ModelDataset", "OptimizeDataset", "OptimizeDatasetV2",
         "FinalizeDataset"},
        [](Cursor &cursor, Exchange &exchange) { return pullInput(cursor, exchange); });
}

} // namespace switchyard
