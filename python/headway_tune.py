"""The Python half of `headway tune`: a request from src/cli/tune.cpp on stdin, and one JSON answer on stdout."""

import json
import sys

from headway import Error, UserError
from headway._tune.request import Request
from headway._tune.search import Search


def main() -> None:
    try:
        answer = Search(Request(**json.load(sys.stdin))).run()
    except Error as error:
        answer = {"exit": 2 if isinstance(error, UserError) else 1, "error": vars(error)}
    except OSError as error:
        hint = "check --model_dir and its disk, and run the same command again"
        answer = {"exit": 1, "error": vars(Error(error.strerror or str(error), error.filename or "", hint))}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
