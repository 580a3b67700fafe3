#pragma once

#include "app/model_arguments.h"
#include "core/batch/batch.h"
#include "core/pipeline/save_model.h"

#include <nlohmann/json_fwd.hpp>

namespace switchyard::app {

/// What `convert` does with each of its models.
struct JobSettings {
    ModelArguments arguments;
    /// The arguments of --feed.
    std::vector<std::string> feeds;
    bool verify = false;
    double tolerance = SaveOptions().tolerance;
    bool partial = false;
    bool update = false;
    /// Whether a pin for an input that the model lacks is only a warning.
    bool toleratesPins = false;
    /// Whether the entry is to say what the conversion did.
    bool reports = false;
};

/// Converts and writes one model, prints its warnings and any error, and gives its entry in the report.
nlohmann::ordered_json runJob(const BatchJob &job, const JobSettings &settings);

/// Prints the error, and gives the entry of a job that did not come to its end.
nlohmann::ordered_json failedEntry(const BatchJob &job, Diagnostic error);

} // namespace switchyard::app
