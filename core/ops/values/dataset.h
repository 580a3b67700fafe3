#pragma once

#include "core/ops/run_context.h"
#include "core/ops/values/tensor_slots.h"

namespace switchyard {

struct Cursor;

/// How asking for an element turned out.
enum class Pull {
    Element,   ///< It is in Exchange::element.
    End,       ///< There are no more, for the reason in Exchange::ending.
    Suspended, ///< The run must first see to Exchange::request. Then ask again.
};

/// What passes up and down a pipeline between two requests.
struct Exchange {
    /// From the function that was last called.
    Tensors returned;
    Request request;
    Tensors element;
    StreamEnding ending = StreamEnding::SourceExhausted;
};

/// What a tf.data op gives: a recipe, with no position in it. It points to its node, so the graph must outlive it.
struct Dataset final : Container {
    const Node *node = nullptr;
    /// All of the node's inputs, datasets included.
    Tensors arguments;
    /// Makes the next element. After each suspension it is called anew, and finds its place from the cursor.
    Pull (*advance)(Cursor &, Exchange &) = nullptr;

    std::string summary() const override { return "dataset '" + node->name + "'"; }
    void measure(Footprint &footprint) const override { footprint.add(arguments); }
};

/// A position in a dataset, as plain data.
struct Cursor {
    Cursor() = default;
    /// Throws Error if the tensor holds no dataset.
    explicit Cursor(Tensor datasetTensor);

    const Dataset &dataset() const { return *static_cast<const Dataset *>(source.handle()); }
    /// Also reports each element, and the end, to the run.
    Pull pull(Exchange &exchange);
    void measure(Footprint &footprint) const;

    Tensor source;
    /// Those of the datasets that it reads.
    std::vector<Cursor> inputs;
    /// The elements that it has reported, kept or not, and those that it has given.
    int64_t reported = 0;
    int64_t given = 0;
    /// An element that was reported, and is to be given next.
    std::optional<Tensors> ready;
    std::optional<StreamEnding> ending;

    // For `advance` to use as it needs.
    int64_t count = 0;
    bool isCalling = false;
    Tensors held;
    TensorSlots buffer;
};

/// What a run gives for a dataset among its outputs.
struct DrawnDataset final : Container {
    /// A TensorList of components for each element.
    TensorSlots elements;
    /// Nothing if the drawing stopped first.
    std::optional<StreamEnding> ending;

    std::string summary() const override { return "dataset of " + std::to_string(elements.size()); }
    void measure(Footprint &footprint) const override { elements.measure(footprint); }
};

/// Returns a DrawnDataset of at most `maxElements`.
std::unique_ptr<Routine> drawDataset(const Tensor &dataset, int64_t maxElements);

} // namespace switchyard
