// Lookup tables with scalar keys and values.

#include "core/ops/run_context.h"
#include "core/ops/state/families.h"
#include "core/tensor/fail.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/strided.h"

namespace switchyard {
namespace {

struct Table final : CopyableResource<Table> {
    static constexpr const char *kindName = "a lookup table";

    bool isReady = false;
    std::map<std::string, Tensor, std::less<>> entries;

    void measure(Footprint &footprint) const override { footprint.add(entries.size() * 2 * sizeof(Tensor)); }
};

std::string_view keyAt(const Tensor &keys, int64_t index)
{
    if (keys.dtype() == DType::String)
        return keys.values<std::string>()[index];
    return keys.bytes().substr(index * elementSize(keys.dtype()), elementSize(keys.dtype()));
}

void openTable(KernelCall &call)
{
    Resources &resources = call.context().resources();
    const std::string key = "table" + sharedKey(call.node());
    if (!resources.findShared(key)) {
        const auto table = std::make_shared<Table>();
        table->isReady = call.node().op.name().starts_with("Mutable");
        resources.share(key, resources.add(table, "table '" + call.node().name + "'"));
    }
    call.setOutput(0, *resources.findShared(key));
}

void insert(KernelCall &call)
{
    Table &table = call.context().resources().write<Table>(call.input(0));
    const Tensor &keys = call.input(1);
    if (keys.dims() != call.input(2).dims())
        throw Error("There must be one value for each key.");
    if (call.node().op.name() != "LookupTableInsertV2")
        table.entries.clear();
    const Tensor values = call.input(2).reshaped({keys.size()});
    for (int64_t index = 0; index < keys.size(); ++index)
        table.entries[std::string(keyAt(keys, index))] = math::rowOf(values, index);
    table.isReady = true;
}

void remove(KernelCall &call)
{
    Table &table = call.context().resources().write<Table>(call.input(0));
    for (int64_t index = 0; index < call.input(1).size(); ++index)
        table.entries.erase(std::string(keyAt(call.input(1), index)));
}

void find(KernelCall &call)
{
    const Table &table = call.context().resources().read<Table>(call.input(0));
    if (!table.isReady)
        throw Error("The " + call.input(0).handle()->summary() + " has not been filled.",
                    "Cut the graph after the look-up with --inputs.");
    const Tensor &keys = call.input(1);
    Tensor values = math::mutableCopy(math::broadcastTo(call.input(2), keys.dims()));
    for (int64_t index = 0; index < keys.size(); ++index) {
        const auto found = table.entries.find(keyAt(keys, index));
        if (found == table.entries.end())
            continue;
        math::requireSameDType(values, found->second);
        math::ElementCopier(values, found->second).copy(index, 0, 1);
    }
    call.setOutput(0, std::move(values));
}

} // namespace

void addTableOps(OpRegistry &ops)
{
    ops.addTensorFlow({"HashTable", "HashTableV2", "MutableHashTableV2"}, stateOp({}, openTable));
    ops.addTensorFlow({"InitializeTable", "InitializeTableV2", "LookupTableImportV2", "LookupTableInsertV2"},
                      stateOp({}, insert));
    ops.addTensorFlow({"LookupTableRemoveV2"}, stateOp({}, remove));
    const auto inferFound = [](InferCall &call) {
        // Other kinds of table have vectors for keys or values.
        const OpId maker = call.node().inputs.at(0).node->op;
        if (maker.isTensorFlow("HashTableV2") || maker.isTensorFlow("MutableHashTableV2"))
            call.setShape(0, call.shape(1));
    };
    ops.addTensorFlow({"LookupTableFind", "LookupTableFindV2"}, stateOp(inferFound, find));
    ops.addTensorFlow({"LookupTableSize", "LookupTableSizeV2"}, stateOp(inferScalars, [](KernelCall &call) {
                          const Table &table = call.context().resources().read<Table>(call.input(0));
                          call.setOutput(0, Tensor::scalar<int64_t>(std::ssize(table.entries)));
                      }));
}

} // namespace switchyard
