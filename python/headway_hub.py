"""Fetches a model's weights from the Hugging Face hub for the worker: headway_hub.py OWNER/NAME.

Prints a dot whenever bytes arrive, so that a slow download is not taken for a stall. Then comes a line with the path of
the file in the hub's cache or, with exit code 1, the reason for failing.
"""

import sys
from typing import Any

from huggingface_hub import hf_hub_download
from tqdm import tqdm


class Dots(tqdm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(disable=True)

    def update(self, n: float | None = 1) -> None:
        print(".", end="", flush=True)


def main(name: str) -> int:
    try:
        path = hf_hub_download(name, "model.safetensors", tqdm_class=Dots)
    except Exception as error:  # The hub's errors share no base class, and each is the user's to read.
        print("\n" + " ".join(str(error).split())[:300])
        return 1
    print("\n" + path)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
