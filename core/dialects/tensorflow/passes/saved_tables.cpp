#include "core/dialects/tensorflow/passes/saved_tables.h"

#include "core/analysis/effects.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/support/unique_names.h"

namespace switchyard {
namespace {

class TableFiller {
public:
    TableFiller(Graph &graph, GraphEdit &edit, Node &table) : m_graph(graph), m_edit(edit), m_table(table) {}

    /// Users take the handle from an Identity, which waits for the filling.
    void run(UniqueNames &sharedNames)
    {
        Node &table = m_edit.insertBefore(m_table, m_graph.copyNode(m_table));
        table.attributes.erase(savedEntriesAttribute);
        if (table.attribute<std::string>("shared_name").empty())
            table.attributes.set("shared_name", sharedNames.fresh(table.name));
        const auto &entries = m_table.attribute<Tensors>(savedEntriesAttribute);
        const Value keys = constant("saved_keys", entries[0]);
        const Value values = constant("saved_values", entries[1]);
        const bool isOldForm = isRef(table.output());
        // TensorFlow ignores a static table's second filling.
        Node &filled = isStaticTable(table) ? add(isOldForm ? "InitializeTable" : "InitializeTableV2", "fill",
                                                  {table.output(), keys, values})
                                            : insertOnce(table, keys, values, entries[0].dim(0));
        Node &ready = makeTensorFlowNode(m_graph, isOldForm ? "RefIdentity" : "Identity", table.name + "/filled",
                                         {table.output()});
        ready.controlInputs = {&filled};
        m_edit.replaceNode(m_table, ready);
    }

private:
    Node &add(std::string_view op, const char *name, const Values &inputs, Attributes attributes = {})
    {
        Node &node = makeTensorFlowNode(m_graph, op, m_table.name + "/" + name, inputs, std::move(attributes));
        return m_edit.insertBefore(m_table, node);
    }

    Value constant(const char *name, Tensor value)
    {
        return m_edit.insertBefore(m_table, makeConstant(m_graph, m_table.name + "/" + name, std::move(value)))
            .output();
    }

    /// A variable marks the table as filled, and from then on no row is inserted. That needs no If, which could not
    /// take TensorFlow 1's ref to a table.
    Node &insertOnce(const Node &table, Value keys, Value values, int64_t count)
    {
        const Value mark = add("VarHandleOp", "mark", {},
                               {{"dtype", DType::Bool},
                                {"shape", Shape::scalar()},
                                {"container", table.attribute<std::string>("container")},
                                {"shared_name", table.attribute<std::string>("shared_name") + "/is_filled"}})
                               .output();
        const Value isFilled = add("VarIsInitializedOp", "is_filled", {mark}).output();
        const Value end = constant("size", Tensor::scalar(count));
        const Value zero = constant("zero", Tensor::scalar<int64_t>(0));
        const Value first = add("Select", "first_row", {isFilled, end, zero}).output();
        const Value rows = add("Range", "rows", {first, end, constant("one", Tensor::scalar<int64_t>(1))}).output();
        const Value newKeys = add("GatherV2", "keys", {keys, rows, zero}).output();
        const Value newValues = add("GatherV2", "values", {values, rows, zero}).output();
        Node &insert = add(isRef(table.output()) ? "LookupTableInsert" : "LookupTableInsertV2", "fill",
                           {table.output(), newKeys, newValues});
        Node &setMark = add("AssignVariableOp", "set_mark", {mark, constant("true", Tensor::scalar(true))});
        setMark.controlInputs = {&insert};
        return setMark;
    }

    Graph &m_graph;
    GraphEdit &m_edit;
    Node &m_table;
};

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
            TableFiller(graph, edit, *table).run(sharedNames);
    }
    edit.commit();
}

} // namespace switchyard
