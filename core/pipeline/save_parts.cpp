#include "core/pipeline/save_parts.h"

#include "core/analysis/infer_types.h"
#include "core/compare/driven_parts.h"
#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/pipeline/save_model.h"
#include "core/pipeline/split_model.h"
#include "core/support/atomic_file.h"
#include "core/support/failure.h"
#include "core/support/text.h"

#include <set>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view driverName = "drive.py";

constexpr std::string_view driver = R"python("""Drives the three parts beside this file in ONNX Runtime.

run({"x": array, ...}) takes the inputs of the model that was split, and gives its outputs by name.
"""
from copy import deepcopy
from pathlib import Path

import numpy as np
import onnxruntime

start, step, finish = (onnxruntime.InferenceSession(str(Path(__file__).with_name(name + ".onnx")))
                       for name in ("start", "step", "finish"))


def call(part, values):
    taken = {item.name for item in part.get_inputs() + part.get_overridable_initializers()}
    results = part.run(None, {name: values[name] for name in taken if name in values})
    # The items of a sequence may lie in the memory of inputs that are about to be freed.
    return {item.name: deepcopy(result) if isinstance(result, list) else result
            for item, result in zip(part.get_outputs(), results)}


def run(feed):
    values, rows = feed | call(start, feed), {}
    while values["continue"]:
        for name, value in call(step, values).items():
            if name.endswith("_next"):
                values[name.removesuffix("_next")] = value
            else:  # NAME_row is one more of NAME_rows.
                rows.setdefault(name + "s", []).append(value)
    return call(finish, values | {name: np.stack(items) for name, items in rows.items()})
)python";

fs::path pathOfPart(const fs::path &folder, size_t part)
{
    return folder / (std::string(loopPartNames[part]) + ".onnx");
}

class PartWriter {
public:
    PartWriter(const Conversion &conversion, const fs::path &folder, const SplitOptions &options)
        : m_conversion(conversion), m_folder(folder), m_options(options), m_split(splitModel(conversion, options.loop))
    {
    }

    Diagnostics run()
    {
        announcePhase(Phase::Writing);
        warnOfUnknownRanks();
        writeFrom(0);
        return std::move(m_split.warnings);
    }

private:
    /// The writer would say so of each, and advise a setting that only the model's own inputs take.
    void warnOfUnknownRanks()
    {
        const auto note = [this](const std::string &name, Value value) {
            if (!value.type().shape.hasRank() && !isHandle(value.type().dtype))
                m_rankless.insert(name);
        };
        for (const Graph &part : m_split.parts) {
            for (const GraphInput &input : part.inputs) {
                if (!inputNamed(m_conversion.before(), input.name))
                    note(input.name, input.node->output());
            }
            for (size_t i = 0; i < part.outputNames.size(); ++i)
                note(part.outputNames[i], part.root().results[i]);
        }
        if (!m_rankless.empty())
            warn({{.cause = "ONNX's checker demands a rank of each input and output, and none is known for "
                            + quotedList(std::vector(m_rankless.begin(), m_rankless.end())) + ".",
                   .remedy = Remedy("ONNX Runtime accepts that. Pin the inputs' shapes with {} if that decides it.",
                                    Setting::Shape)}});
    }

    /// Each part writes the next before it is put in place, so none is until all are whole and checked.
    void writeFrom(size_t part)
    {
        const auto writeRest = [&](const fs::path &written) {
            inferTypes(m_written.emplace_back(readModelFile(written, {}).graph));
            if (part + 1 < m_split.parts.size())
                return writeFrom(part + 1);
            check();
            AtomicFile file(m_folder / driverName);
            file.write(driver);
            file.flushedPath();
            // No call replaces several files at once. The first part comes last, and without it nothing runs.
            std::error_code ignored;
            fs::remove(fs::canonical(pathOfPart(m_folder, 0), ignored), ignored);
            file.commit();
        };
        Diagnostics warnings = writeOnnx(m_split.parts[part], pathOfPart(m_folder, part), {writeRest});
        std::erase_if(warnings, [this](const Diagnostic &warning) { return m_rankless.contains(warning.node); });
        warn(warnings);
    }

    void check()
    {
        announcePhase(Phase::Verifying);
        try {
            warn(checkDrivenParts(m_conversion.before(), {m_written[0], m_written[1], m_written[2]}, m_options.trials));
        } catch (const Error &error) {
            Diagnostic problem = error.diagnostic();
            problem.remedy += problem.remedy.empty() ? "Nothing was written." : " Nothing was written.";
            throw Error(problem);
        }
    }

    void warn(const Diagnostics &warnings)
    {
        for (const Diagnostic &warning : warnings) {
            if (std::ranges::count(m_split.warnings, warning) == 0)
                m_split.warnings.push_back(warning);
        }
    }

    const Conversion &m_conversion;
    const fs::path &m_folder;
    const SplitOptions &m_options;
    SplitModel m_split;
    std::vector<Graph> m_written;
    std::set<std::string> m_rankless;
};

} // namespace

Paths partFilesIn(const fs::path &folder)
{
    Paths files = {folder / driverName};
    for (size_t part = 0; part < loopPartNames.size(); ++part)
        std::ranges::move(filesWrittenAt(pathOfPart(folder, part), OutputFormat::Onnx), std::back_inserter(files));
    return files;
}

Diagnostics saveParts(const Conversion &conversion, const fs::path &folder, const SplitOptions &options)
{
    if (std::error_code ignored; fs::exists(folder, ignored) && !fs::is_directory(folder, ignored))
        throw Error({.file = folder.string(), .cause = "It is no folder.", .remedy = "Name a folder for the parts."});
    for (const fs::path &file : partFilesIn(folder))
        requireNoInputAt(file, filesReadFor(conversion));
    const std::string source = conversion.model->path.string();
    Diagnostics warnings = namingFile(source, [&] { return PartWriter(conversion, folder, options).run(); });
    for (Diagnostic &warning : warnings)
        warning.file = source;
    return warnings;
}

} // namespace switchyard
