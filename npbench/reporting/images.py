"""PNG files that record which description and which numbers they were drawn from."""

import hashlib
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from npbench.figures import Figure

_SOURCE = "Drawn from"


def fingerprint(figure: Figure, tables: Mapping[str, pd.DataFrame]) -> str:
    parts = [figure.model_dump_json(exclude_defaults=True)]
    parts += [tables[name].to_csv(lineterminator="\n") for name in sorted(tables)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def encode(pixels: np.ndarray, dpi: int, source: str) -> bytes:
    file, info = io.BytesIO(), PngInfo()
    info.add_text(_SOURCE, source)
    Image.fromarray(pixels).convert("RGB").save(file, "png", pnginfo=info, dpi=(dpi, dpi))
    return file.getvalue()


def up_to_date(path: Path, source: str) -> bytes | None:
    """The file's content, if it is a whole PNG with this fingerprint."""
    with suppress(OSError, SyntaxError), Image.open(path, formats=["png"]) as image:
        if image.info.get(_SOURCE) == source:
            image.verify()
            return path.read_bytes()
    return None


def inches(png: bytes) -> tuple[float, float]:
    with Image.open(io.BytesIO(png)) as image:
        dpi, _ = image.info["dpi"]
        return image.width / dpi, image.height / dpi
