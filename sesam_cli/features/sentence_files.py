"""Finding a sentence model's files: in a folder, in Hugging Face's cache, or on its hub."""

import re
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Thread

from sesam_cli.errors import InputError, listing

TOKENIZER, CONFIG = "tokenizer.json", "config.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")
PATIENCE = 5  # Seconds until the first bytes of a model must arrive.
LONGEST_TIMEOUT = 86_400  # Seconds. The hub's client cannot connect with one of over 24 days.


class HubUnreachableError(InputError):
    """The model may well exist, but this machine cannot get it now."""


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    weights: str
    revision: str | None  # The hub's commit; None for a user's folder.


def find_model(name: str, revision: str | None) -> ModelFiles:
    """`name` is a folder or a model on the hub. What is in the cache costs no request."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return ModelFiles(folder, _best_weights(name, _files_in(folder)), None)
    import huggingface_hub as hub
    from huggingface_hub import constants

    for key in "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT":  # Mirrors ask for huge ones.
        setattr(constants, key, min(getattr(constants, key), LONGEST_TIMEOUT))
    try:
        cached = hub.try_to_load_from_cache(name, TOKENIZER, revision=revision)
        if isinstance(cached, str) and set(WEIGHTS) & set(_files_in(Path(cached).parent)):
            folder = Path(cached).parent
            return ModelFiles(folder, _best_weights(name, _files_in(folder)), folder.name)
        weights = _probe(name, revision, time.time() // 60).result(0)
        for file in (CONFIG, weights, TOKENIZER):  # The last one shows that all have arrived.
            fetched = hub.hf_hub_download(name, file, revision=revision)
    except InputError:
        raise
    except (hub.errors.RepositoryNotFoundError, hub.errors.HFValidationError) as error:
        raise InputError(
            f"The text model '{name}' is neither a folder nor a public model on Hugging Face."
        ) from error
    except Exception as error:  # Sockets, proxies, TLS and a full disk each fail in their own way.
        reason = re.sub(r"( for url)? '?https?://\S+|\n.*", "", str(error))[:160].rstrip(". ")
        raise HubUnreachableError(
            f"The text model {name} could not be fetched ({reason or 'no answer'})."
        ) from error
    return ModelFiles(Path(fetched).parent, weights, Path(fetched).parent.name)


def _files_in(folder: Path) -> list[str]:
    return [name for name in (TOKENIZER, CONFIG, *WEIGHTS) if (folder / name).is_file()]


@lru_cache(maxsize=1)
def _probe(name: str, revision: str | None, minute: float) -> Future[str]:
    """The weights to fetch, once they have begun to arrive: a firewall may block just their host.

    The client's own timeouts cover no DNS look-up, and start anew for each address and retry. The
    answer lasts for its `minute`, so that a silent hub does not hold up each column in turn.
    """
    import huggingface_hub as hub

    answer: Future[str] = Future()

    def ask() -> None:
        try:
            files = hub.model_info(name, revision=revision, timeout=2 * PATIENCE).siblings or []
            weights = _best_weights(name, [file.rfilename for file in files])
            url, headers = (
                hub.hf_hub_url(name, weights, revision=revision),
                hub.utils.build_hf_headers(),
            )
            with hub.get_session().stream(
                "GET", url, headers=headers, timeout=2 * PATIENCE
            ) as reply:
                reply.raise_for_status()
            answer.set_result(weights)
        except Exception as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()
    wait([answer], PATIENCE)
    return answer


def _best_weights(name: str, files: list[str]) -> str:
    weights = [file for file in WEIGHTS if file in files]
    if TOKENIZER not in files or not weights:
        raise InputError(
            f"The text model '{name}' needs a {TOKENIZER} and one of {listing(WEIGHTS)}."
        )
    return weights[0]
