// A buffer holds zeros where nothing was written. A sequence holds a marker there, since the shape of those zeros
// may only follow from what is written later.

#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/ops/state_ops.h"

namespace switchyard::lowering {
namespace {

/// The marker has the shape [0, markerWidth].
constexpr int64_t markerWidth = 0x7ffffff1;

bool encloses(const Region *outer, const Region *inner)
{
    while (inner && inner != outer)
        inner = inner->enclosing();
    return inner != nullptr;
}

/// One op on a list, in the form that the list's family has.
class ListCall {
public:
    explicit ListCall(const Call &call)
        : m_call(call), m_op(*listOpOf(call.node())), m_family(*call.surroundings().lists.familyOf(call.node())),
          m_builder(call.builder()), m_zero(m_builder.constant(Tensor::zeros(m_family.dtype, {})))
    {
    }

    Term blank() const
    {
        if (isBuffer())
            return expand(m_zero, {initialSize(), declaredShape()});
        return grown(m_builder.emit({"SequenceEmpty", {}, {{"dtype", onnxElementType(m_family.dtype)}}})[0],
                     initialSize());
    }

    Term startingWith(Term rows, Term count) const
    {
        if (!isBuffer())
            return appended(blank(), count, [&](Term index) { return gather(rows, index); });
        if (m_op.writes == ListOp::Nothing)
            rows = withNamedRows(rows);
        const Term size = initialSize();
        const bool isFull = size.isSameAs(count) || (size.constant() && size.constant()->toInt() == 0);
        if (isFull)
            return rows;
        return withZeroRows(rows, size - (count.constant() ? maximum(count, 0) : dimOf(rows, 0)));
    }

    Term length() const { return lengthOf(list()); }

    Term pushed() const
    {
        return isBuffer() ? concat({list(), unsqueeze(data(), {0})}, 0) : op("SequenceInsert", {list(), data()});
    }

    Term written() const
    {
        if (m_family.isSingle)
            return unsqueeze(data(), {0});
        const Term index = asScalar(indices());
        const bool grows = m_family.grows || m_call.node().attributeOr("resize_if_index_out_of_bounds", false);
        return withItem(grows ? grown(list(), index + 1) : list(), index, data());
    }

    Term scattered() const
    {
        const Node &source = m_op.list == ListOp::none ? m_call.node() : *m_call.node().inputs[m_op.list].node;
        const ListOp *sourceOp = listOpOf(source);
        const bool isNew = sourceOp && sourceOp->list == ListOp::none
                           && (&source == &m_call.node() || sourceOp->writes == ListOp::Nothing);
        const Call sourceCall(source, m_call.surroundings());
        const Term count = dimOf(data(), 0);
        if (isNew && isBuffer() && countsFromZero(m_call.node().inputs[m_op.indices]))
            return ListCall(sourceCall).startingWith(data(), count);
        Term target = !isNew       ? list()
                      : isBuffer() ? expand(m_zero, {ListCall(sourceCall).initialSize(), dimsOf(data(), 1)})
                                   : ListCall(sourceCall).blank();
        if (m_family.grows || m_op.name.starts_with("TensorList"))
            target = grown(target, reduceAll("ReduceMax", joined(target, {indices(), -1})) + 1);
        if (isBuffer())
            return scatterRows(target, indices(), data(), "none");
        return repeated(target, count, [&](Term index, Term items) {
            return withItem(items, gather(indices(), index), gather(data(), index));
        });
    }

    Term splitUp() const
    {
        const Term lengths = indices();
        const Term count = dimOf(lengths, 0);
        if (isBuffer())
            return reshape(data(), {count, declaredShape()});
        const Term ends = op("CumSum", {lengths, lengths.integer(0)});
        return repeated(grown(m_op.list == ListOp::none ? blank() : list(), count), count, [&](Term index, Term items) {
            const Term end = gather(ends, index);
            return withItem(items, index, slice(data(), 0, end - gather(lengths, index), end));
        });
    }

    Term resized() const
    {
        const Term size = asInt64(asScalar(m_call[m_op.size]));
        if (isBuffer())
            return slice(grown(list(), size), 0, 0, size);
        return repeated(grown(list(), size), length() - size,
                        [](Term, Term items) { return op("SequenceErase", {items}); });
    }

    Term joinedLists() const
    {
        const Term other = m_call[1];
        if (isBuffer())
            return concat({list(), other}, 0);
        return appended(list(), lengthOf(other), [&](Term index) { return op("SequenceAt", {other, index}); });
    }

    Terms popped() const
    {
        return {isBuffer() ? slice(list(), 0, 0, -1) : op("SequenceErase", {list()}), itemAt(list().integer(-1))};
    }

    Term item() const { return itemAt(asScalar(indices())); }

    Term gathered() const
    {
        const bool isWhole = stacksWholeList(m_call.node());
        if (isBuffer())
            return isWhole ? bufferToRead() : gather(bufferToRead(), indices());
        const Term places = isWhole ? iota(length()) : indices();
        const Term common = shapeAmong(iota(length()), declaredShape());
        const Term shape = isWhole ? common : shapeAmong(places, common);
        const Term count = dimOf(places, 0);
        const auto rowAt = [&](Term index) { return itemOrZeros(gather(places, index), [&] { return shape; }); };
        const auto scan = [&](Term index, const Terms &) { return Trip{.rows = {rowAt(index)}}; };
        const auto append = [&](Term index, Term all) { return concat({all, flattened(rowAt(index))}, 0); };
        // ONNX Runtime crashes on a scan output of strings.
        const Term rows = m_family.dtype == DType::String ? repeated(expand(m_zero, {0}), count, append)
                                                          : m_builder.loop(count, {}, {}, scan)[0];
        return reshape(rows, {count, shape});
    }

    /// The elements end to end, and the length of each.
    Terms concatenated() const
    {
        if (m_call[2] && m_call[2].shape().dim(0) != 0)
            throw Error("it gives the lengths of elements that were not written");
        if (isBuffer()) {
            const Term rows = bufferToRead();
            return {reshape(rows, {length() * dimOf(rows, 1), dimsOf(rows, 2)}), expand(dimOf(rows, 1), {length()})};
        }
        const Term shape = shapeAmong(iota(length()), declaredShape());
        // ConcatFromSequence needs at least one element.
        const Term start = op("SequenceConstruct", {expand(m_zero, {0, slice(shape, 0, 1)})});
        const Terms parts = m_builder.loop(length(), {}, {start}, [&](Term index, const Terms &carried) -> Trip {
            const Term part = itemOrZeros(index, [&] { return shape; });
            return {{op("SequenceInsert", {carried[0], part})}, {dimOf(part, 0)}};
        });
        const Term whole = op("ConcatFromSequence", {parts[0]}, {{"axis", 0}});
        if (m_family.elementShape.rank() > 0)
            m_builder.refine(whole, math::withDim(m_family.elementShape.dims(), 0, unknownDim));
        return {whole, parts[1]};
    }

private:
    bool isBuffer() const { return m_family.form == ListFamily::Form::Buffer; }
    Term list() const { return m_call[m_op.list]; }
    Term data() const { return m_call[m_op.data]; }
    Term indices() const { return asInt64(m_call[m_op.indices]); }
    Term lengthOf(Term items) const { return isBuffer() ? dimOf(items, 0) : op("SequenceLength", {items}); }

    Term initialSize() const
    {
        if (m_op.size == ListOp::none)
            return m_zero.integer(0);
        const Term size = asInt64(asScalar(m_call[m_op.size]));
        return m_op.name == "TensorListScatterV2" ? maximum(size, 0) : size;
    }

    /// What this op's type rule or attribute says of an element's shape.
    Shape staticShape() const
    {
        const Node &node = m_call.node();
        if (m_op.name == "TensorArrayV3")
            return node.outputs[0].elementShape;
        const Shape &read = node.outputs.back().shape;
        if (m_op.name.ends_with("Stack") || m_op.name.find("Gather") != std::string_view::npos)
            return read.rank() > 0 ? withoutLeadingDim(read) : Shape();
        if (m_op.name.find("Concat") != std::string_view::npos && m_op.output == ListOp::none)
            return node.outputs[0].shape.rank() > 0 ? math::withDim(node.outputs[0].shape.dims(), 0, unknownDim)
                                                    : Shape();
        const bool readsItem =
            m_op.name == "TensorListPopBack" || (m_op.output == ListOp::none && m_op.indices != ListOp::none);
        return readsItem ? read : Shape();
    }

    /// All that the list's maker and this op say of an element's shape, with -1 for what they leave open. Null if they
    /// do not say its rank.
    Term namedShape() const
    {
        const Shape known = meetShapes(m_family.elementShape, staticShape()).value_or(m_family.elementShape);
        Term shape = known.hasRank() ? m_zero.ints(known.dims()) : Term();
        const Node *maker = m_family.makers.size() == 1 ? m_family.makers[0] : nullptr;
        for (const Node *node : {&m_call.node(), maker}) {
            if (known.isFullyKnown() || !node || listOpOf(*node)->elementShape == ListOp::none
                || !encloses(node->parent, m_call.node().parent))
                continue;
            const Term spelled = m_call.surroundings().lowered(node->inputs[listOpOf(*node)->elementShape]);
            if (spelled.shape().rank() == 1)
                shape = shape ? maximum(shape, asInt64(spelled)) : asInt64(spelled);
        }
        return shape;
    }

    /// The same with 0 for what is open.
    Term declaredShape() const
    {
        const Term named = namedShape();
        return named ? maximum(named, 0) : m_zero.ints({0});
    }

    /// Whether a named shape tells a dimension or a rank that the type of a buffer does not.
    static bool saysMoreThan(Term named, Term rows)
    {
        if (!named.constant() || rows.shape().rank() != named.constant()->size() + 1)
            return true;
        for (int axis = 1; const int64_t dim : named.constant()->toInts()) {
            if (dim > std::max<int64_t>(rows.shape().dim(axis++), 0))
                return true;
        }
        return false;
    }

    /// Until a row is written, a buffer or a scan output has 0 for each dimension that was open when it was made, and
    /// may lack its rank. It is then empty, and is replaced by zeros of the shape that is named here.
    Term withNamedRows(Term rows) const
    {
        const Term named = namedShape();
        if (!named || !saysMoreThan(named, rows))
            return rows;
        const Term wanted = joined(rows, {0, named});
        const Term own = slice(joined(rows, {shapeOf(rows), wanted * 0}), 0, 0, sizeOf(wanted));
        const auto makeZeros = [&] { return Terms{expand(m_zero, {maximum(own, wanted)})}; };
        const Term isEmpty = equal(sizeOf(rows), 0);
        if (isEmpty.constant())
            return isEmpty.constant()->toInt() != 0 ? makeZeros()[0] : rows;
        return m_builder.branch(isEmpty, makeZeros, [&] { return Terms{rows}; })[0];
    }

    /// The buffer, for an op that reads it. One that was made from rows has their shape already.
    Term bufferToRead() const
    {
        const auto isMadeFromRows = [](const Node *maker) { return listOpOf(*maker)->writes == ListOp::Rows; };
        return std::ranges::all_of(m_family.makers, isMadeFromRows) ? list() : withNamedRows(list());
    }

    Term repeated(Term first, Term count, const std::function<Term(Term index, Term value)> &change) const
    {
        if (count.constant() && count.constant()->toInt() <= 0)
            return first;
        return m_builder.loop(count, {}, {first}, [&](Term index, const Terms &carried) -> Trip {
            return {{change(index, carried[0])}};
        })[0];
    }

    Term appended(Term sequence, Term count, const std::function<Term(Term index)> &makeItem) const
    {
        return repeated(sequence, count,
                        [&](Term index, Term items) { return op("SequenceInsert", {items, makeItem(index)}); });
    }

    Term grown(Term items, Term size) const
    {
        if (isBuffer())
            return withZeroRows(items, size - lengthOf(items));
        return appended(items, items.madeBy("SequenceEmpty") ? size : size - lengthOf(items),
                        [this](Term) { return m_builder.constant(Tensor::zeros(m_family.dtype, {0, markerWidth})); });
    }

    Term withItem(Term items, Term index, Term item) const
    {
        if (isBuffer())
            return op("ScatterND", {items, asVector(index), item});
        return op("SequenceErase", {op("SequenceInsert", {items, item, index}), index + 1});
    }

    static Term isMarker(Term item) { return equal(reduceAll("ReduceSum", shapeOf(item)), markerWidth); }

    /// The shape of the last of these elements that was written.
    Term shapeAmong(Term places, Term otherwise) const
    {
        const Term shape = repeated(otherwise, dimOf(places, 0), [&](Term index, Term found) {
            const Term item = op("SequenceAt", {list(), gather(places, index)});
            return m_builder.branch(
                isMarker(item), [&] { return Terms{found}; }, [&] { return Terms{shapeOf(item)}; })[0];
        });
        if (m_family.elementShape.hasRank())
            m_builder.refine(shape, Dims{m_family.elementShape.rank()});
        return shape;
    }

    Term itemOrZeros(Term index, const std::function<Term()> &makeShape) const
    {
        const Term stored = op("SequenceAt", {list(), index});
        const Term item = m_builder.branch(
            isMarker(stored), [&] { return Terms{expand(m_zero, {makeShape()})}; }, [&] { return Terms{stored}; })[0];
        m_builder.refine(item, m_family.elementShape);
        return item;
    }

    Term itemAt(Term index) const
    {
        if (isBuffer())
            return gather(bufferToRead(), index);
        // The other elements are asked only what the named shape leaves open.
        return itemOrZeros(index, [this] {
            return staticShape().isFullyKnown() ? m_zero.ints(staticShape().dims())
                                                : shapeAmong(iota(length()), declaredShape());
        });
    }

    const Call &m_call;
    const ListOp &m_op;
    const ListFamily &m_family;
    Builder &m_builder;
    Term m_zero;
};

} // namespace

Term bufferStartingWith(C maker, Term rows, Term count)
{
    return ListCall(maker).startingWith(rows, count);
}

void addListRules(Rules &rules)
{
    rules.add({"EmptyTensorList", "TensorListReserve"}, [](C c) { return ListCall(c).blank(); });
    // The flow stands for the array, so any value will do for the handle.
    rules.add({"TensorArrayV3"}, [](C c) { return Terms{c[0].integer(0), ListCall(c).blank()}; });
    rules.add({"TensorListFromTensor"}, [](C c) { return ListCall(c).startingWith(c[0], dimOf(c[0], 0)); });
    rules.add({"TensorListScatter", "TensorListScatterV2", "TensorListScatterIntoExistingList", "TensorArrayScatterV3"},
              [](C c) { return ListCall(c).scattered(); });
    rules.add({"TensorListSplit", "TensorArraySplitV3"}, [](C c) { return ListCall(c).splitUp(); });
    rules.add({"TensorListPushBack"}, [](C c) { return ListCall(c).pushed(); });
    rules.add({"TensorListPopBack"}, [](C c) { return ListCall(c).popped(); });
    rules.add({"TensorListSetItem", "TensorArrayWriteV3"}, [](C c) { return ListCall(c).written(); });
    rules.add({"TensorListResize"}, [](C c) { return ListCall(c).resized(); });
    rules.add({"TensorListConcatLists"}, [](C c) { return ListCall(c).joinedLists(); });
    rules.add({"TensorListGetItem", "TensorArrayReadV3"}, [](C c) { return ListCall(c).item(); });
    rules.add({"TensorListStack", "TensorListGather", "TensorArrayGatherV3"},
              [](C c) { return ListCall(c).gathered(); });
    rules.add({"TensorListConcat", "TensorListConcatV2", "TensorArrayConcatV3"},
              [](C c) { return ListCall(c).concatenated(); });
    rules.add({"TensorListLength", "TensorArraySizeV3"},
              [](C c) { return narrowed(ListCall(c).length(), DType::Int32); });
}

} // namespace switchyard::lowering
