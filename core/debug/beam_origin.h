#pragma once

#include "core/exec/machine.h"
#include "core/ops/beam_record.h"

namespace switchyard {

/// When a run made one step of a lattice. These are steps of the run.
struct BeamMoment {
    /// The first and the last of its iteration.
    int64_t first = 0;
    int64_t last = 0;
    /// Where the beams were ranked if that is known, and else `last`.
    int64_t chosen = 0;
};

/// Whether a node gives floats and their places, as a top-k does.
bool isRanking(const Node &node);

/// Watches a run, to tell afterwards where a beam search came from.
///
/// A search ranks all pairs of a beam and a word at once, so the place of each pair that it keeps is
/// `parent * words + token`. If that holds for a node in every step and beam, its floats are the search's scores.
class BeamOriginFinder {
public:
    /// Call it after every step.
    void observe(const Machine &machine);

    struct Origin {
        /// No tensor unless some node's places fit the search.
        Tensor scores;
        /// One for each step of the search, or none if they are not known.
        std::vector<BeamMoment> moments;
    };

    /// `loop` is the one that is known to have made the tokens, or null.
    Origin originOf(const BeamSearch &search, const Node *loop) const;

private:
    struct Ranked {
        Tensor scores;
        Tensor places;
        /// Among the iterations of its loop.
        size_t iteration = 0;
        int64_t step = 0;
    };
    struct Ranking {
        const Node *loop = nullptr;
        std::vector<Ranked> steps;
    };

    static bool explains(std::span<const Ranked> steps, const BeamSearch &search);

    std::unordered_map<const Node *, std::vector<BeamMoment>> m_iterations;
    std::map<NodeId, Ranking> m_rankings;
};

} // namespace switchyard
