"""A pretrained model of Hugging Face's Transformers, which turns texts or images into vectors."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io.images import decoded

_MOST_TOKENS = 256  # more would read further into a long text, at a cost that grows faster
# Above the size that image models usually take, and quicker than whole photos.
_DECODED_PIXELS = 512


class Pretrained:
    def __init__(self, name: str) -> None:
        try:
            import PIL  # noqa: F401
            import torch  # noqa: F401
            import transformers
        except ImportError as error:
            raise InputError(
                '--embed needs the embed extra. In a clone of labelsieve: pip install ".[embed]"'
            ) from error
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            # Neither option can run code that comes with the model.
            model, loading = transformers.AutoModel.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
            self._name, self._model = name, model.eval()
            self.sees_images = self._model.main_input_name == "pixel_values"
            kind = (
                transformers.AutoImageProcessor if self.sees_images else transformers.AutoTokenizer
            )
            self._prepare = kind.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError, ImportError) as error:
            raise InputError(
                f"The model {name!r} could not be loaded. Name a folder or a Hugging Face model "
                f"with safetensors weights. {str(error).strip().splitlines()[0]}"
            ) from error
        if not self.sees_images and (
            self._model.config.is_encoder_decoder or self._prepare.pad_token is None
        ):
            raise InputError(
                f"{name!r} is no encoder. Try sentence-transformers/all-MiniLM-L6-v2 for text."
            )
        # Weights that the files lack are drawn afresh at each loading. Most are a pooler's, which
        # the vectors do not pass through. As NaN they are always the same, and show if they count.
        self._untrained = []
        for key, weights in self._model.named_parameters():
            if key in loading["missing_keys"] and weights.min() != weights.max():
                weights.data.fill_(np.nan)
                self._untrained.append(key)
        # Retrained weights under the same name must not be served from the cache.
        digest = hashlib.sha256(type(self._model).__name__.encode())
        for weights in self._model.parameters():
            digest.update(weights.detach().flatten()[:256].float().numpy().tobytes())
        self.fingerprint = digest.hexdigest()[:20]

    def vectors(self, batch: Sequence[tuple[str, bytes]]) -> NDArray[np.float32]:
        """For pairs of a name and the content: an image file, or a text in UTF-8."""
        import torch

        with torch.inference_mode():
            if self.sees_images:
                images = [decoded(name, content, _DECODED_PIXELS) for name, content in batch]
                output = self._model(**self._prepare(images, return_tensors="pt"))
                states = output.last_hidden_state
                # A convolutional network gives a map; a transformer's first token sums it up.
                pooled = states.mean(dim=(2, 3)) if states.ndim == 4 else states[:, 0]
            else:
                tokens = self._prepare(
                    [content.decode() for _, content in batch],
                    padding=True,
                    truncation=True,
                    max_length=min(_MOST_TOKENS, self._prepare.model_max_length),
                    return_tensors="pt",
                )
                mask: Any = tokens["attention_mask"][..., None]
                pooled = (self._model(**tokens).last_hidden_state * mask).sum(dim=1)
            if self._untrained and pooled.isnan().any():
                raise InputError(
                    f"The files of {self._name!r} lack weights that it needs, such as "
                    f"{self._untrained[0]}. Name another model."
                )
            return torch.nn.functional.normalize(pooled.float()).numpy()


pretrained = lru_cache(maxsize=2)(Pretrained)


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("LABELSIEVE_CACHE") or user_cache_path("labelsieve"))
