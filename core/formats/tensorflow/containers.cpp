#include "core/formats/readers.h"
#include "core/formats/tensorflow/graph_importer.h"

namespace switchyard {

ModelFile readGraphDef(const ReadRequest &request)
{
    MessageParser parser;
    return importGraphDef(parser.parse<tf::GraphDef>(request.content), {}, parser, request.options, request.stop);
}

} // namespace switchyard
