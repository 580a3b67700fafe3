// The ops that draw elements from a dataset.

#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/values/dataset.h"

#include <utility>

namespace switchyard {
namespace {

struct Iterator final : CopyableResource<Iterator> {
    static constexpr const char *kindName = "an iterator";

    /// Nothing until it is given a dataset.
    std::optional<Cursor> cursor;

    void measure(Footprint &footprint) const override
    {
        if (cursor)
            cursor->measure(footprint);
    }
};

Request returning(Tensors outputs)
{
    return {.kind = Request::Kind::Return, .values = std::move(outputs)};
}

/// A routine that is a cursor, some tensors, and a function of those.
struct Consumer final : Routine {
    using Resume = Request (*)(Consumer &, RunContext &, Exchange &);

    std::unique_ptr<Routine> clone() const override { return std::make_unique<Consumer>(*this); }

    void measure(Footprint &footprint) const override
    {
        cursor.measure(footprint);
        footprint.add(values);
        drawn.measure(footprint);
    }

    Request resume(RunContext &context, Tensors returned) override
    {
        Exchange exchange = {.returned = std::move(returned)};
        return resumeWith(*this, context, exchange);
    }

    Resume resumeWith = nullptr;
    const Node *node = nullptr;
    /// At first the node's inputs.
    Tensors values;
    Cursor cursor;
    bool isCalling = false;
    TensorSlots drawn;
    int64_t maxDrawn = 0;
};

std::unique_ptr<Consumer> makeConsumer(const KernelCall &call, Consumer::Resume resume)
{
    auto consumer = std::make_unique<Consumer>();
    consumer->resumeWith = resume;
    consumer->node = &call.node();
    consumer->values = inputsOf(call, 0, call.inputCount());
    return consumer;
}

template <Consumer::Resume resume>
std::unique_ptr<Routine> startOnDataset(KernelCall &call)
{
    auto consumer = makeConsumer(call, resume);
    consumer->cursor = Cursor(call.input(0));
    return consumer;
}

Request callOwnFunction(Consumer &consumer, Tensors arguments, int64_t index)
{
    if (consumer.node->regions.empty())
        throw Error("Its function is missing from the file.");
    consumer.isCalling = true;
    return {.kind = Request::Kind::Call,
            .values = std::move(arguments),
            .function = consumer.node->regions.front(),
            .index = index};
}

/// The values are the dataset, the state and the captured inputs.
Request reduce(Consumer &consumer, RunContext &, Exchange &exchange)
{
    const auto state = consumer.values.begin() + 1;
    const auto captured = state + std::ssize(consumer.node->attribute<std::vector<DType>>("Tstate"));
    if (std::exchange(consumer.isCalling, false)) {
        if (std::ssize(exchange.returned) != captured - state)
            throw Error("Its function must give as many values as the state has.");
        std::ranges::move(exchange.returned, state);
    }
    const Pull pulled = consumer.cursor.pull(exchange);
    if (pulled != Pull::Element)
        return pulled == Pull::End ? returning(Tensors(state, captured)) : std::move(exchange.request);
    Tensors arguments(state, captured);
    arguments.insert(arguments.end(), exchange.element.begin(), exchange.element.end());
    arguments.insert(arguments.end(), captured, consumer.values.end());
    return callOwnFunction(consumer, std::move(arguments), consumer.cursor.given - 1);
}

Request takeSingle(Consumer &consumer, RunContext &, Exchange &exchange)
{
    Pull pulled = consumer.cursor.pull(exchange);
    if (pulled == Pull::Element && consumer.cursor.given == 1) {
        consumer.values = std::move(exchange.element);
        pulled = consumer.cursor.pull(exchange);
    }
    if (pulled == Pull::Suspended)
        return std::move(exchange.request);
    if (consumer.cursor.given != 1)
        throw Error(consumer.cursor.given == 0 ? "The dataset is empty." : "The dataset has more than one element.");
    return returning(consumer.values);
}

Request drawAll(Consumer &consumer, RunContext &, Exchange &exchange)
{
    while (consumer.drawn.size() < consumer.maxDrawn && !consumer.cursor.ending) {
        if (consumer.cursor.pull(exchange) == Pull::Suspended)
            return std::move(exchange.request);
        consumer.drawn.append(plainList(TensorSlots(exchange.element)));
    }
    const auto drawn = std::make_shared<DrawnDataset>();
    drawn->elements = consumer.drawn;
    drawn->ending = consumer.cursor.ending;
    return returning({Tensor::holding(DType::Variant, drawn)});
}

Request takeNext(Consumer &consumer, RunContext &context, Exchange &exchange)
{
    const Pull pulled = consumer.cursor.pull(exchange);
    if (pulled == Pull::Suspended)
        return std::move(exchange.request);
    context.resources().write<Iterator>(consumer.values[0]).cursor = consumer.cursor;
    if (consumer.node->op.name() == "IteratorGetNextAsOptional")
        return returning({plainList(pulled == Pull::Element ? TensorSlots(exchange.element) : TensorSlots())});
    if (pulled == Pull::End)
        throw Error("The dataset has no more elements: " + std::string(endingText(exchange.ending)) + ".");
    return returning(std::move(exchange.element));
}

std::unique_ptr<Routine> startTakingNext(KernelCall &call)
{
    const std::optional<Cursor> &cursor = call.context().resources().read<Iterator>(call.input(0)).cursor;
    if (!cursor)
        throw Error("The " + call.input(0).handle()->summary() + " has not been given a dataset.",
                    Remedy("Ask for the dataset itself with {}", Setting::Outputs)
                        + Remedy(", or cut the graph here with {}.", Setting::Inputs));
    auto consumer = makeConsumer(call, takeNext);
    consumer->cursor = *cursor;
    return consumer;
}

Tensor newIterator(Resources &resources, const Node &node)
{
    return resources.add(std::make_shared<Iterator>(), "iterator '" + node.name + "'");
}

Tensor sharedIterator(Resources &resources, const Node &node)
{
    return sharedHandle(resources, "iterator", node, [&] { return newIterator(resources, node); });
}

/// Its function makes the dataset, the first time.
Request openOneShot(Consumer &consumer, RunContext &context, Exchange &exchange)
{
    const Tensor handle = sharedIterator(context.resources(), *consumer.node);
    if (consumer.isCalling) {
        if (exchange.returned.size() != 1)
            throw Error("Its function must give one dataset.");
        context.resources().write<Iterator>(handle).cursor = Cursor(exchange.returned[0]);
    }
    return context.resources().read<Iterator>(handle).cursor ? returning({handle}) : callOwnFunction(consumer, {}, 0);
}

} // namespace

std::unique_ptr<Routine> drawDataset(const Tensor &dataset, int64_t maxElements)
{
    auto consumer = std::make_unique<Consumer>();
    consumer->resumeWith = drawAll;
    consumer->cursor = Cursor(dataset);
    consumer->maxDrawn = maxElements;
    return consumer;
}

void addIteratorOps(OpRegistry &ops)
{
    const auto addRoutine = [&ops](OpNames names, void (*infer)(InferCall &), decltype(Op::start) start) {
        addOps(ops, names, {.category = Category::Data, .stateful = true, .infer = infer, .start = start});
    };
    addRoutine({"ReduceDataset"}, inferOutputShapes, startOnDataset<reduce>);
    addRoutine({"DatasetToSingleElement"}, inferOutputShapes, startOnDataset<takeSingle>);
    addRoutine({"IteratorGetNext", "IteratorGetNextSync"}, inferOutputShapes, startTakingNext);
    addRoutine({"IteratorGetNextAsOptional"}, inferScalars, startTakingNext);
    addRoutine({"OneShotIterator"}, inferScalars,
               [](KernelCall &call) -> std::unique_ptr<Routine> { return makeConsumer(call, openOneShot); });

    const Family family(ops, {.category = Category::Data, .stateful = true});
    family.add({"Iterator", "IteratorV2"}, inferScalars,
               [](KernelCall &call) { return sharedIterator(call.context().resources(), call.node()); });
    family.add({"AnonymousIterator", "AnonymousIteratorV2", "AnonymousIteratorV3"}, inferScalars, [](KernelCall &call) {
        call.setOutput(0, newIterator(call.context().resources(), call.node()));
        call.setOutput(1, plainList({})); // The deleter, which we do not need.
    });
    family.add({"MakeIterator"}, inferScalars, [](KernelCall &call) {
        call.context().resources().write<Iterator>(call.input(1)).cursor = Cursor(call.input(0));
    });
    family.add({"DeleteIterator"}, inferScalars, [](KernelCall &) {});
}

} // namespace switchyard
