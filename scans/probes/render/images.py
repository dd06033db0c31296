"""Makes a screenshot's thumbnail and its perceptual hash."""

import io

import numpy as np
from PIL import Image

THUMBNAIL = (320, 200)

_SIDE = 64  # pixels, of the grey picture that is hashed
_FREQUENCIES = 16  # along each side, which gives 256 bits
_LEAST_CONTRAST = 2.0  # a picture whose greys vary less is as good as blank, and resembles all others that are


def _open(screenshot: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(screenshot), formats=["JPEG"])
    image.draft("RGB", THUMBNAIL)  # decodes no more than is needed
    return image


def thumbnail(screenshot: bytes) -> bytes:
    small = io.BytesIO()
    _open(screenshot).resize(THUMBNAIL, Image.Resampling.LANCZOS).save(small, "JPEG", quality=80)
    return small.getvalue()


def image_hash(screenshot: bytes) -> str:
    """Gives the pHash in hexadecimal, with the coarsest features first. It is empty for a blank picture."""
    grey = np.asarray(_open(screenshot).convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX), dtype=float)
    if grey.std() < _LEAST_CONTRAST:
        return ""
    frequencies = np.arange(_FREQUENCIES)
    cosines = np.cos(np.pi * np.outer(frequencies, np.arange(_SIDE) + 0.5) / _SIDE)
    spectrum = (cosines @ grey @ cosines.T).ravel()
    coarsest_first = np.argsort(np.maximum.outer(frequencies, frequencies).ravel(), kind="stable")
    # Half of a symmetrical page's terms are noise around zero, so only those that stand out set a bit.
    bits = spectrum > np.median(np.abs(spectrum)) / 2
    return np.packbits(bits[coarsest_first]).tobytes().hex()
