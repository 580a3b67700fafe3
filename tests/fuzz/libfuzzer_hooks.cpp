// Run it from the top of the checkout, as `fuzzer --target=NAME` with libFuzzer's own flags.

#include "tests/fuzz/mutators.h"
#include "tests/fuzz/targets.h"

#include <cstdio>

using namespace switchyard::fuzz;

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

namespace {

std::string_view chosenTarget;

void scrambleBytes(std::string &bytes)
{
    const size_t size = bytes.size();
    bytes.resize(size + 32);
    bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
}

size_t mutateInto(std::string bytes, std::string_view donor, char *out, size_t room, unsigned seed)
{
    Mutation mutation{std::minstd_rand(seed), scrambleBytes};
    if (mutation.below(6) == 0 || !(mutateJson(bytes, donor, mutation) || mutateMessage(bytes, donor, mutation)))
        scrambleBytes(bytes);
    return bytes.copy(out, room);
}

} // namespace

extern "C" int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    constexpr std::string_view flag = "--target=";
    for (int i = 1; i < *count; ++i) {
        if (const std::string_view argument = (*arguments)[i]; argument.starts_with(flag))
            chosenTarget = argument.substr(flag.size());
    }
    if (chosenTarget.empty()) {
        std::fputs("Give --target=model, data, workspace, convert, run, tflite or pytorch.\n", stderr);
        std::exit(2);
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static const Targets targets(".");
    targets.feed(chosenTarget, {data, size});
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room, unsigned seed)
{
    return mutateInto({data, size}, {data, size}, data, room, seed);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const char *data, size_t size, const char *donor, size_t donorSize,
                                            char *out, size_t room, unsigned seed)
{
    return mutateInto({data, size}, {donor, donorSize}, out, room, seed);
}
