// Prints the seconds that one run takes once the model is loaded: the median of the runs after a first.

#include "core/debug/session.h"
#include "core/exec/run.h"
#include "core/pipeline/conversion.h"
#include "core/workspace/workspace_file.h"

#include <chrono>
#include <iostream>

namespace {

using namespace switchyard;

double medianSeconds(const std::function<void()> &work)
{
    using Clock = std::chrono::steady_clock;
    constexpr size_t minRuns = 5;
    work();
    std::vector<double> seconds;
    for (const auto end = Clock::now() + std::chrono::seconds(1); seconds.size() < minRuns || Clock::now() < end;) {
        const auto start = Clock::now();
        work();
        seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
}

double timeRun(const std::filesystem::path &path, bool records)
{
    const Workspace workspace = loadWorkspace(path);
    const auto conversion = convert(loadModel(workspace.model, workspace.options), workspace.options);
    const Feeds feeds = feedsOf(workspace, conversion->before());
    if (!records)
        return medianSeconds([&] { runGraph(conversion->after(), feeds); });
    return medianSeconds([&] {
        DebugSession session(conversion->stages.at(Stage::After), feeds);
        if (session.move(Move::Continue).reason != Stop::Reason::Finished)
            throw Error("The run did not finish.");
    });
}

} // namespace

int main(int argc, char **argv)
{
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() != 2 || (arguments[0] != "run" && arguments[0] != "record")) {
        std::cerr << "Usage: bench_run run|record WORKSPACE\n";
        return 2;
    }
    try {
        std::cout << timeRun(arguments[1], arguments[0] == "record") << '\n';
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
