#include "core/dialects/tensorflow/passes/tensorflow_passes.h"

#include "core/analysis/effects.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/support/unique_names.h"

namespace switchyard {
namespace {

/// Users take the handle from an Identity, which waits for the filling.
void fillOnFirstUse(Graph &graph, GraphEdit &edit, Node &old, UniqueNames &sharedNames)
{
    const auto add = [&](std::string_view op, const char *name, const Values &inputs,
                         const Attributes &attributes = {}) {
        return edit.insertBefore(old, makeTensorFlowNode(graph, op, old.name + "/" + name, inputs, attributes))
            .output();
    };
    const auto constant = [&](const char *name, const Tensor &value) {
        return edit.insertBefore(old, makeConstant(graph, old.name + "/" + name, value)).output();
    };
    Node &table = edit.insertBefore(old, graph.copyNode(old));
    table.attributes.erase(savedEntriesAttribute);
    if (table.attribute<std::string>("shared_name").empty())
        table.attributes.set("shared_name", sharedNames.fresh(table.name));
    const auto &entries = old.attribute<Tensors>(savedEntriesAttribute);
    const Value keys = constant("saved_keys", entries[0]);
    const Value values = constant("saved_values", entries[1]);
    const Value handle = table.output();

    // A variable marks the table as filled, and from then on no row is inserted. That needs no If, which could not
    // take TensorFlow 1's ref to a table.
    const auto insertOnce = [&] {
        const Value mark = add("VarHandleOp", "mark", {},
                               {{"dtype", DType::Bool},
                                {"shape", Shape::scalar()},
                                {"container", table.attribute<std::string>("container")},
                                {"shared_name", table.attribute<std::string>("shared_name") + "/is_filled"}});
        const Value isFilled = add("VarIsInitializedOp", "is_filled", {mark});
        const Value end = constant("size", Tensor::scalar(entries[0].dim(0)));
        const Value zero = constant("zero", Tensor::scalar<int64_t>(0));
        const Value first = add("Select", "first_row", {isFilled, end, zero});
        const Value rows = add("Range", "rows", {first, end, constant("one", Tensor::scalar<int64_t>(1))});
        const Values inputs = {handle, add("GatherV2", "keys", {keys, rows, zero}),
                               add("GatherV2", "values", {values, rows, zero})};
        Node *insert = add(isRef(handle) ? "LookupTableInsert" : "LookupTableInsertV2", "fill", inputs).node;
        Node *setMark = add("AssignVariableOp", "set_mark", {mark, constant("true", Tensor::scalar(true))}).node;
        setMark->controlInputs = {insert};
        return setMark;
    };
    // TensorFlow ignores a static table's second filling.
    const char *initialize = isRef(handle) ? "InitializeTable" : "InitializeTableV2";
    Node *filled = isStaticTable(table) ? add(initialize, "fill", {handle, keys, values}).node : insertOnce();
    Node &ready =
        makeTensorFlowNode(graph, isRef(handle) ? "RefIdentity" : "Identity", table.name + "/filled", {handle});
    ready.controlInputs = {filled};
    edit.replaceNode(old, ready);
}

} // namespace

void fillTablesOnFirstUse(Graph &graph)
{
    std::vector<Node *> tables = nodesWithin(graph.root());
    std::erase_if(tables, [](const Node *node) { return !isTable(*node); });
    UniqueNames sharedNames;
    for (const Node *table : tables)
        sharedNames.claim(table->attributeOr<std::string>("shared_name", ""));
    GraphEdit edit(graph);
    for (Node *table : tables) {
        if (table->attributes.find(savedEntriesAttribute))
            fillOnFirstUse(graph, edit, *table, sharedNames);
    }
    edit.commit();
}

} // namespace switchyard
