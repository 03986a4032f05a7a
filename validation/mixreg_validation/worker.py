"""The child process that holds R. It needs rpy2 alone, so it runs under R's own Python too.

Each line of input is a JSON request, {"code": ..., "arguments": {name: node}}, and each line of
output is {"value": node, "seconds": ...} or {"error": ...}. A node is null or {"type", "values",
"attributes"}; the type "serialized" holds a whole object in R's own format, as hexadecimal.
Arguments become R values directly, so a user's text is never parsed as R code.
"""

import json
import os
import sys
import time
from typing import Any


def main() -> None:
    # R prints to standard output, so replies take that channel and R gets standard error.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from rpy2 import rinterface as r
    from rpy2.rinterface_lib import embedded

    # A saved workspace or a profile could change R's generator, options or functions.
    os.environ.pop("R_DEFAULT_PACKAGES", None)
    embedded.set_initoptions(("mixreg", "--quiet", "--vanilla"))
    r.initr()
    vectors = {
        "double": (r.FloatSexpVector, r.NA_Real),
        "integer": (r.IntSexpVector, r.NA_Integer),
        "logical": (r.BoolSexpVector, r.NA_Logical),
        "character": (r.StrSexpVector, r.NA_Character),
    }

    kinds = {"REALSXP": "double", "INTSXP": "integer", "LGLSXP": "logical"}
    kinds |= {"STRSXP": "character", "VECSXP": "list"}

    def to_r(node: Any) -> Any:
        if node is None:
            return r.NULL
        if node["type"] == "serialized":
            return r.baseenv["unserialize"](r.ByteSexpVector(bytes.fromhex(node["values"])))
        if node["type"] == "list":
            value = r.ListSexpVector([to_r(each) for each in node["values"]])
        else:
            vector, missing = vectors[node["type"]]
            value = vector([missing if each is None else each for each in node["values"]])
        for name, attribute in node["attributes"].items():
            value = r.baseenv["attr<-"](value, name, to_r(attribute))
        return value

    def from_r(value: Any) -> Any:
        kind = kinds.get(value.typeof.name, "")
        if kind == "list":
            values = [from_r(each) for each in value]
        elif kind in vectors:
            gaps = r.baseenv["is.na"](r.baseenv["as.vector"](r.baseenv["unclass"](value)))
            values = [None if gap else each for each, gap in zip(value, gaps, strict=True)]
        else:
            return None
        kept = {"names", "dim", "levels"}.intersection(value.list_attrs())
        attributes = {name: from_r(value.do_slot(name)) for name in kept}
        return {"type": kind, "values": values, "attributes": attributes}

    for line in sys.stdin:
        request = json.loads(line)
        try:
            arguments = {name: to_r(node) for name, node in request["arguments"].items()}
            function = r.evalr(f"function({', '.join(arguments)}) {{\n{request['code']}\n}}")
            start = time.perf_counter()
            value = function(**arguments)
            reply = {"seconds": time.perf_counter() - start, "value": from_r(value)}
        except Exception as error:
            reply = {"error": str(error).strip()}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
