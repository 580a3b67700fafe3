#include "core/pipeline/with_stage.h"

namespace switchyard {

std::shared_ptr<const Conversion> withStage(std::shared_ptr<const Conversion> conversion, Stage stage,
                                            const std::stop_token &stop)
{
    if (conversion->stages.contains(stage))
        return conversion;
    if (stage == Stage::Onnx)
        return withOnnxStage(*conversion, stop);
    // The passes give the same ids each time.
    const auto again = convert(conversion->model, conversion->options, settingsFor(stage), stop);
    auto wider = std::make_shared<Conversion>(*conversion);
    wider->stages.insert(again->stages.begin(), again->stages.end());
    return wider;
}

} // namespace switchyard
