"""A scripted DAP adapter, which notes the requests that it gets in the file `requests`."""

import json
import os
import sys
from pathlib import Path
from typing import Any

STOPS = {"configurationDone": "pause", "continue": "breakpoint", "next": "step"}


def send(message: dict[str, Any]) -> None:
    body = json.dumps(message).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def main() -> None:
    frame: dict[str, Any] = {"id": 1, "name": "N.C.Adds()"}
    bodies = {
        "stackTrace": {"stackFrames": [frame, {"id": 2, "name": "Main()"}]},
        "scopes": {"scopes": [{"name": "Locals", "variablesReference": 7}]},
        "variables": {"variables": [{"name": "sum", "value": "3"}]},
        "evaluate": {"result": "6"},
    }
    while header := sys.stdin.buffer.readline():
        sys.stdin.buffer.readline()
        request = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
        command, arguments = request["command"], request["arguments"]
        note = command
        if command == "attach":
            os.kill(arguments["processId"], 0)
            note += "(justMyCode)" if arguments["justMyCode"] else ""
        elif command == "setBreakpoints":
            frame.update(source=arguments["source"], line=arguments["breakpoints"][0]["line"])
            note += f"({Path(frame['source']['path']).name}:{frame['line']})"
        with open("requests", "a") as requests:
            requests.write(note + " ")
        reply = {"type": "response", "request_seq": request["seq"], "command": command}
        if arguments.get("expression") == "oops":
            send({**reply, "success": False, "message": "no such name"})
        else:
            send({**reply, "success": True, "body": bodies.get(command, {})})
        if command in STOPS:
            stop = {"reason": STOPS[command], "threadId": 1}
            send({"type": "event", "event": "stopped", "body": stop})


main()
