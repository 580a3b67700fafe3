// Lookup tables: static, mutable and dense, each either named or made anew whenever its node runs.

#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/values/dataset.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/strided.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {
namespace {

/// The keys and the values of one insertion, which its entries share.
struct Batch {
    Tensor keys;
    Tensor values;
};

struct Entry {
    std::shared_ptr<const Batch> batch;
    int64_t row = 0;
};

/// Equal rows of `width` elements, and no others, give equal text.
std::string spellRow(const Tensor &rows, int64_t row, int64_t width)
{
    if (rows.dtype() != DType::String) {
        const size_t size = width * elementSize(rows.dtype());
        return std::string(rows.bytes().substr(row * size, size));
    }
    std::string text;
    for (const std::string &part : rows.values<std::string>().subspan(row * width, width))
        text.append(width > 1 ? std::to_string(part.size()) + ':' : "").append(part);
    return text;
}

struct Table final : CopyableResource<Table> {
    static constexpr const char *kindName = "a lookup table";

    DType keyDType = DType::Unknown;
    DType valueDType = DType::Unknown;
    /// Of one key and of one value.
    Dims keyDims;
    Dims valueDims;
    bool isStatic = false;
    bool isFilled = false;
    /// Only a dense table has any: the keys that mark its empty and its deleted buckets.
    std::vector<std::string> reservedKeys;
    std::map<std::string, Entry> entries;

    void measure(Footprint &footprint) const override
    {
        constexpr size_t entryBytes = 160;
        footprint.add(entries.size() * entryBytes);
    }

    /// The dimensions along which `keys` lists its keys.
    Dims batchDims(const Tensor &keys) const
    {
        requireElement(keys, keyDType, {}, "table's index");
        const int64_t rank = keys.rank() - std::ssize(keyDims);
        if (rank < 0 || math::dimsFrom(keys.dims(), rank) != keyDims)
            math::fail("Each key must have the shape {}, but the keys have {}.", keyDims, keys.dims());
        return math::subDims(keys.dims(), 0, rank);
    }

    bool isReserved(const std::string &key) const { return std::ranges::count(reservedKeys, key) > 0; }

    std::string keyAt(const Tensor &keys, int64_t row) const
    {
        std::string key = spellRow(keys, row, elementCount(keyDims));
        if (isReserved(key))
            throw Error("A dense table's empty key and its deleted key cannot be used as keys.");
        return key;
    }

    /// What a dense table `imports` is its buckets, a matrix even of scalars, and with unused ones among them.
    void insert(const Tensor &keys, const Tensor &values, bool imports = false)
    {
        const int64_t count = elementCount(batchDims(keys));
        const int64_t width = elementCount(valueDims);
        requireElement(values, valueDType, {}, "table");
        if (values.size() != elementCount(math::joinDims({count}, valueDims)))
            math::fail("There must be one value of shape {} for each key.", valueDims);
        const auto batch = std::make_shared<const Batch>(Batch{keys, values});
        for (int64_t row = 0; row < count; ++row) {
            if (imports && isReserved(spellRow(keys, row, elementCount(keyDims))))
                continue;
            Entry &entry = entries[keyAt(keys, row)];
            if (isStatic && entry.batch
                && spellRow(entry.batch->values, entry.row, width) != spellRow(values, row, width))
                math::fail("The table is given two values for the key {}.", elementText(keys, row));
            entry = {batch, row};
        }
    }

    /// As in TensorFlow, a static table ignores a second filling of the same size.
    void fill(const Tensor &keys, const Tensor &values)
    {
        if (isStatic && isFilled && keys.size() == std::ssize(entries))
            return;
        if (isStatic && isFilled)
            throw Error("The table was already filled with other entries.");
        entries.clear();
        insert(keys, values, true);
        isFilled = true;
    }
};

Tensor newTable(KernelCall &call)
{
    const Node &node = call.node();
    requireLoaded(node);
    const auto table = std::make_shared<Table>();
    table->keyDType = call.attribute<DType>("key_dtype");
    table->valueDType = call.attribute<DType>("value_dtype");
    const Shape valueShape = node.attributeOr("value_shape", Shape::scalar());
    if (!valueShape.isFullyKnown())
        math::fail("The shape of the table's values must be known, but is {}.", toString(valueShape));
    table->valueDims = valueShape.dims();
    table->isStatic = isStaticTable(node);
    table->isFilled = !table->isStatic;
    for (int index = 0; index < call.inputCount(); ++index) {
        table->keyDims = call.input(0).dims();
        table->reservedKeys.push_back(spellRow(call.input(index), 0, call.input(index).size()));
    }
    if (const Tensors saved = node.attributeOr(savedEntriesAttribute, Tensors()); !saved.empty())
        table->fill(saved[0], saved[1]);
    return call.context().resources().add(table, "table '" + node.name + "'");
}

Tensor openTable(KernelCall &call)
{
    return sharedHandle(call.context().resources(), "table", call.node(), [&] { return newTable(call); });
}

const Table &filledTable(const KernelCall &call)
{
    const Table &table = call.context().resources().read<Table>(call.input(0));
    if (!table.isFilled)
        throw Inability("The " + call.input(0).handle()->summary() + " has not been filled.",
                        Remedy("Cut the graph after the look-up with {}.", Setting::Inputs));
    return table;
}

Table &mutableTable(const KernelCall &call)
{
    Table &table = call.context().resources().write<Table>(call.input(0));
    if (table.isStatic)
        throw Error("The " + call.input(0).handle()->summary() + " is static, so its entries cannot change.");
    return table;
}

void remove(KernelCall &call)
{
    Table &table = mutableTable(call);
    const int64_t count = elementCount(table.batchDims(call.input(1)));
    for (int64_t row = 0; row < count; ++row)
        table.entries.erase(table.keyAt(call.input(1), row));
}

Tensor find(KernelCall &call)
{
    const Table &table = filledTable(call);
    const Tensor &keys = call.input(1);
    const Dims batchDims = table.batchDims(keys);
    requireElement(call.input(2), table.valueDType, {}, "table");
    Tensor values = math::mutableCopy(math::broadcastTo(call.input(2), math::joinDims(batchDims, table.valueDims)));
    const int64_t width = elementCount(table.valueDims);
    for (int64_t row = 0, count = elementCount(batchDims); row < count; ++row) {
        if (const auto found = table.entries.find(table.keyAt(keys, row)); found != table.entries.end())
            math::ElementCopier(values, found->second.batch->values)
                .copy(row * width, found->second.row * width, width);
    }
    return values;
}

/// TensorFlow promises no order.
void exportEntries(KernelCall &call)
{
    const Table &table = filledTable(call);
    if (!table.reservedKeys.empty() && !call.node().attributes.find(exportsEntriesAttribute))
        throw Inability("Switchyard cannot lay out the buckets that a dense table exports.",
                        Remedy("Cut the graph after it with {}.", Setting::Inputs));
    const auto gather = [&table](Tensor Batch::*part, DType dtype, const Dims &dims) {
        Tensor rows = Tensor::zeros(dtype, math::joinDims({std::ssize(table.entries)}, dims));
        const int64_t width = elementCount(dims);
        for (int64_t row = 0; const auto &[key, entry] : table.entries)
            math::ElementCopier(rows, (*entry.batch).*part).copy(row++ * width, entry.row * width, width);
        return rows;
    };
    call.setOutput(0, gather(&Batch::keys, table.keyDType, table.keyDims));
    call.setOutput(1, gather(&Batch::values, table.valueDType, table.valueDims));
}

/// Draws a dataset of pairs to its end, and fills a table with them.
class DatasetFiller final : public Routine {
public:
    DatasetFiller(Tensor table, std::unique_ptr<Routine> drawing)
        : m_table(std::move(table)), m_drawing(std::move(drawing))
    {
    }

    std::unique_ptr<Routine> clone() const override
    {
        return std::make_unique<DatasetFiller>(m_table, m_drawing->clone());
    }

    void measure(Footprint &footprint) const override { m_drawing->measure(footprint); }

    Request resume(RunContext &context, Tensors returned) override
    {
        Request request = m_drawing->resume(context, std::move(returned));
        if (request.kind != Request::Kind::Return)
            return request;
        Tensors keys;
        Tensors values;
        for (const Tensor &element : request.values[0].handleAs<DrawnDataset>()->elements.toVector()) {
            const TensorSlots &pair = listOf(element).items;
            if (pair.size() != 2)
                throw Error("Each element of the dataset must be a key and a value.");
            keys.push_back(pair[0]);
            values.push_back(pair[1]);
        }
        if (keys.empty())
            throw Error("The dataset that is to fill the table is empty.");
        context.resources().write<Table>(m_table).fill(math::stack(keys), math::stack(values));
        return {.kind = Request::Kind::Return};
    }

private:
    Tensor m_table;
    std::unique_ptr<Routine> m_drawing;
};

std::unique_ptr<Routine> startFilling(KernelCall &call)
{
    return std::make_unique<DatasetFiller>(call.input(0), drawDataset(call.input(1), INT64_MAX));
}

void inferFound(InferCall &call)
{
    // A dense table takes inputs, and may have vectors for keys.
    const Node &table = *call.node().inputs.at(0).node;
    if (!isTable(table) || !table.inputs.empty() || !call.shape(1).hasRank())
        return;
    if (const Shape valueShape = table.attributeOr("value_shape", Shape::scalar()); valueShape.hasRank())
        call.setShape(0, math::joinDims(call.shape(1).dims(), valueShape.dims()));
}

} // namespace

void addTableOps(OpRegistry &ops)
{
    const Family family = stateFamily(ops);
    family.add({"HashTable", "HashTableV2", "MutableHashTable", "MutableHashTableV2", "MutableHashTableOfTensors",
                "MutableHashTableOfTensorsV2", "MutableDenseHashTable", "MutableDenseHashTableV2"},
               {}, openTable);
    family.add({"AnonymousHashTable", "AnonymousMutableHashTable", "AnonymousMutableHashTableOfTensors",
                "AnonymousMutableDenseHashTable"},
               {}, newTable);
    family.add({"InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2"}, {},
               [](KernelCall &call) {
                   call.context().resources().write<Table>(call.input(0)).fill(call.input(1), call.input(2));
               });
    addOps(ops, {"InitializeTableFromDataset"}, {.category = Category::State, .stateful = true, .start = startFilling});
    family.add({"LookupTableInsert", "LookupTableInsertV2"}, {},
               [](KernelCall &call) { mutableTable(call).insert(call.input(1), call.input(2)); });
    family.add({"LookupTableRemoveV2"}, {}, remove);
    family.add({"LookupTableFind", "LookupTableFindV2"}, inferFound, find);
    family.add({"LookupTableExport", "LookupTableExportV2"}, {}, exportEntries);
    family.add({"LookupTableSize", "LookupTableSizeV2"}, inferScalars, [](KernelCall &call) {
        const Table &table = call.context().resources().read<Table>(call.input(0));
        return Tensor::scalar<int64_t>(std::ssize(table.entries));
    });
}

} // namespace switchyard
