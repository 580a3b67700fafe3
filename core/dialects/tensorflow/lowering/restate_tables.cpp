#include "core/dialects/tensorflow/lowering/restatement.h"

#include "core/dialects/tensorflow/lowering/uses.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/tensor/indexing.h"
#include "core/tensor/sorting.h"

namespace switchyard::lowering {
namespace {

/// Unique numbers its elements in the order in which they first come. With the keys in front, the number of each
/// element that is sought is therefore the place of its key, or else past them all, where the default is put.
Value lookedUp(Restatement &with, const Node &find, Value keys, Value values, int64_t count)
{
    const Value sought = find.inputs[1];
    const auto followedBy = [&](Value first, Value rest) {
        return with.op("ConcatV2", {first, with.op("Reshape", {rest, with.single(-1)}), with.integer(0)});
    };
    const Value numbers = with.op("Unique", {followedBy(keys, sought)}, {{"out_idx", DType::Int64}}).node->output(1);
    const Value places = with.op(
        "Reshape", {with.rows(numbers, with.single(count), with.single(INT64_MAX)), with.op("Shape", {sought})});
    return with.op("Gather", {followedBy(values, find.inputs[2]), with.op("Minimum", {places, with.integer(count)})});
}

bool readsTable(const Use &use)
{
    return use.node && use.index == 0
           && isOneOf(*use.node, {"LookupTableFind", "LookupTableFindV2", "LookupTableSize", "LookupTableSizeV2"});
}

} // namespace

bool restateTables(Graph &graph, PassContext &context)
{
    std::vector<Node *> tables = nodesWithin(graph.root());
    std::erase_if(tables, [](const Node *node) {
        return !isTable(*node) || !isStaticTable(*node) || !node->attributes.find(savedEntriesAttribute);
    });
    if (tables.empty())
        return false;
    const std::string reason = "ONNX has no tables, and this one never changes.";
    const Uses uses(graph);
    GraphEdit edit(graph);
    for (Node *table : tables) {
        if (!std::ranges::all_of(uses.of(table->output()), readsTable))
            continue;
        const auto &entries = table->attribute<Tensors>(savedEntriesAttribute);
        // A key may be listed twice.
        const math::Distinct distinct = math::distinct(entries.at(0), 0);
        const int64_t count = distinct.values.dim(0);
        Restatement stored(graph, edit, *table);
        const Value keys = stored.constant(distinct.values);
        const Value values =
            stored.constant(math::gather(entries.at(1), Tensor::ofInts(DType::Int64, {count}, distinct.firstPlaces)));
        context.report.add(stored.finish({keys}, reason));
        for (const Use &use : uses.of(table->output())) {
            Node &reader = *graph.find(use.node->id);
            Restatement with(graph, edit, reader);
            const Value result =
                reader.inputs.size() == 1 ? with.integer(count) : lookedUp(with, reader, keys, values, count);
            context.report.add(with.finish({result}, reason));
        }
    }
    return edit.commit();
}

} // namespace switchyard::lowering
