"""Whether the language model is here or could be fetched, found out without downloading it."""

from contextlib import suppress
from pathlib import Path

from semaphone.errors import SetupError
from semaphone.meaning.language_model import DEFAULT_MODEL, find_model

_WAIT_S = 5


def describe_model(model: str | Path | None) -> str:
    """Say where the model is, or raise if a study could not get it."""
    import huggingface_hub as hub

    name = str(model or DEFAULT_MODEL)
    if (folder := Path(name).expanduser()).is_dir():
        find_model(folder).load("cpu")
        return f"loads from {folder}"
    with suppress(SetupError, ValueError):  # A download that was cut short, or no hub name at all.
        if isinstance(config := hub.try_to_load_from_cache(name, "config.json"), str):
            find_model(Path(config).parent).load("cpu")
            return f"{name}, loads from this machine"
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=_WAIT_S)
    except Exception as error:  # The hub's client has changed its HTTP library, and so its errors.
        raise SetupError(
            f"{name} is not on this machine and cannot be downloaded ({type(error).__name__}). "
            "Check the name and the connection, or download the model elsewhere and give "
            "its folder as the model (--model FOLDER)."
        ) from error
    return f"{name}; the first study will download it"
