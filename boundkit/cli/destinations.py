"""Output files: checked before the work starts, and written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

_SUFFIXES = {"--report": (".html", ".htm"), "--save": (".skops",)}


def check_destinations(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output, keyed by its option, that would replace a file of another kind, or that cannot be written."""
    taken = [(f"the input {path}", path) for path in inputs if path is not None]
    for name, path in outputs.items():
        if path is None:
            continue
        real = _real(path)
        for owner, other in taken:
            if real == _real(other) or (real.exists() and other.exists() and real.samefile(other)):
                raise ValueError(f"{name} {path} would overwrite {owner}. Choose another path.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{name} {path} is not a regular file. Give a file's name.")
        if path.exists() and path.stat().st_size and path.suffix.lower() not in _SUFFIXES[name]:
            raise ValueError(
                f"{name} {path} would overwrite a file that is not {_SUFFIXES[name][0]}. Choose a new name."
            )
        if not real.parent.is_dir():
            raise ValueError(f"{name} {path} is in a folder that does not exist. Create {real.parent} first.")
        if not os.access(real.parent, os.W_OK) or (real.exists() and not os.access(real, os.W_OK)):
            raise ValueError(f"{name} {path} cannot be written. Choose a place where you may write.")
        taken.append((f"the output of {name}", path))


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file at `path`, or the one that it links to, in one step."""
    real = _real(path)
    draft = real.with_name(f".boundkit-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as stream:
            if real.exists():
                shutil.copymode(real, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError on a loop of links
