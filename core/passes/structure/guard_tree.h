#pragma once

#include "core/graph/node.h"

#include <map>
#include <optional>
#include <unordered_map>

namespace switchyard {

/// The conditions under which a node runs: a path of choices, each one side of a predicate.
using Guard = int;

/// Interns guards as a tree, so that comparing two costs little however deep the conds nest.
class GuardTree {
public:
    static constexpr Guard always = 0;
    /// Of a node that needs both sides of one predicate.
    static constexpr Guard never = -1;

    /// What a Switch or a _SwitchN tests. One with no value stands for liveness that we cannot follow.
    struct Test {
        Value predicate;
        int sides = 2;
        bool isCase = false;
    };

    /// A test, made under a guard. Its sides are consecutive guards, in the order of the Switch's outputs.
    struct Fork {
        Guard parent;
        int test;
        Guard firstSide;
    };

    struct Choice {
        int test;
        int side;
        auto operator<=>(const Choice &) const = default;
    };

    int testOf(const Test &test);
    std::optional<int> findTest(const Test &test) const;
    int makeOpaqueTest();
    const Test &test(int index) const { return m_tests[index]; }

    int forkUnder(Guard guard, int test);
    const Fork &fork(int index) const { return m_forks[index]; }
    int forkCount() const { return static_cast<int>(m_forks.size()); }
    /// The fork that `guard` is a side of; -1 for `always`.
    int forkOf(Guard guard) const { return m_guards[guard].fork; }
    Guard parentOf(Guard guard) const { return m_forks[forkOf(guard)].parent; }
    Choice lastChoice(Guard guard) const;

    /// Whether the path of `inner` starts with that of `outer`.
    bool encloses(Guard outer, Guard inner) const;
    Guard commonAncestor(Guard a, Guard b) const;
    /// The choices from `outer`, which encloses it, down to `guard`.
    std::vector<Choice> choicesBelow(Guard outer, Guard guard) const;
    /// The side of `test` on the path of `guard`, if it has one.
    std::optional<int> sideTaken(Guard guard, int test) const;

    /// The conjunction of two guards: that of a node with an input under each.
    Guard both(Guard a, Guard b);
    Guard with(Guard guard, Choice choice);

private:
    struct Entry {
        int fork = -1;
        int depth = 0;
        /// A jump pointer to a far ancestor, by which any ancestor is a logarithmic number of steps away.
        Guard jump = always;
    };

    Guard ancestorAt(Guard guard, int depth) const;

    std::vector<Entry> m_guards = {{}};
    std::vector<Fork> m_forks;
    std::vector<Test> m_tests;
    std::vector<std::vector<int>> m_forksOfTest;
    std::map<std::tuple<uint64_t, int, bool>, int> m_testIndex;
    std::unordered_map<uint64_t, int> m_forkIndex;
};

} // namespace switchyard
