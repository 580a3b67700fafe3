#pragma once

#include "core/graph/node.h"
#include "core/ops/values/resources.h"

namespace switchyard {

struct BeamSearch;

/// What a stateful kernel may ask of the run that calls it.
class RunContext {
public:
    virtual Resources &resources() = 0;
    /// Depends only on the run's seed, the node's origin and the iteration of each enclosing loop.
    virtual uint64_t randomKey(const Node &node) const = 0;
    virtual void print(const std::string &line) const = 0;

protected:
    ~RunContext() = default;
};

/// Why a dataset gave no more elements, or a search took no more steps.
enum class StreamEnding { SourceExhausted, PredicateFalse, CountReached };

/// "source exhausted", "predicate false", "count reached".
inline std::string_view endingText(StreamEnding ending)
{
    return ending == StreamEnding::SourceExhausted  ? "source exhausted"
           : ending == StreamEnding::PredicateFalse ? "predicate false"
                                                    : "count reached";
}

/// What a Routine wants of the run next.
struct Request {
    enum class Kind {
        Call,      ///< Run `function` on `values`, for element `index`.
        Iteration, ///< The same, as iteration `index` of an op that iterates(). Its Calls lie outside all iterations.
        Element,   ///< Report that element `index` of `node` is `values`, and whether it is kept.
        StreamEnd, ///< Report that `node` ended after `index` elements.
        Return,    ///< The op's outputs are `values`. If it iterates, it did so `index` times.
    };

    Kind kind = Kind::Return;
    Tensors values;
    const Region *function = nullptr;
    const Node *node = nullptr;
    int64_t index = 0;
    bool kept = true;
    StreamEnding ending = StreamEnding::SourceExhausted;
    /// What a search has chosen so far.
    std::shared_ptr<const BeamSearch> beams;
};

/// The evaluation of an op that calls regions. It is plain data between requests, so a run can pause inside it.
class Routine {
public:
    virtual ~Routine() = default;
    virtual std::unique_ptr<Routine> clone() const = 0;
    virtual void measure(Footprint &footprint) const = 0;
    /// `returned` holds the function's results if the last request ran one. Throws Error as a kernel does.
    virtual Request resume(RunContext &context, Tensors returned) = 0;
};

} // namespace switchyard
