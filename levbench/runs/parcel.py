"""A job with the files that it needs, for a machine that shares no disk with this one."""

from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from levbench.io.files import cache_dir, write_atomically
from levbench.keys import key_of
from levbench.keys.named import named_files
from levbench.runs.choice import ByName, Choice
from levbench.runs.fitting import model_path
from levbench.runs.job import Job

Files = dict[str, bytes]  # by their paths from one folder


@dataclass(frozen=True)
class Parcel:
    """A job, each folder of its `--plugin` files, and its model if that is fitted already."""

    job: Job
    folders: dict[Path, Files]
    model: bytes

    @classmethod
    def of(cls, job: Job) -> Parcel:
        """Pack each plugin file, the modules beside it, and the files there that they name."""
        folders: dict[Path, Files] = {}
        for choice in job.plugins.values():
            if file := _file_of(choice):
                needed = [*choice.code.files, *named_files(choice.code)]
                beside = [path for path in needed if path.is_relative_to(file.parent)]
                folders.setdefault(file.parent, {}).update(
                    (str(path.relative_to(file.parent)), path.read_bytes())
                    for path in beside
                    if ".." not in path.parts
                )
        cached = model_path(job.fit_key)
        return cls(job, folders, cached.read_bytes() if cached.exists() and not job.refit else b"")

    def unpack(self) -> Job:
        """Put the files into this machine's cache, and give the job as it runs from there."""
        if self.model:
            write_atomically(model_path(self.job.fit_key), self.model)
        places = {folder: _written(files) for folder, files in self.folders.items()}
        plugins = dict(self.job.plugins)
        for kind, choice in plugins.items():
            if (file := _file_of(choice)) and isinstance(choice.origin, ByName):
                entry = replace(choice.origin.entry, file=str(places[file.parent] / file.name))
                plugins[kind] = replace(choice, origin=replace(choice.origin, entry=entry))
        return replace(self.job, plugins=plugins)


def _file_of(choice: Choice) -> Path | None:
    if isinstance(choice.origin, ByName) and choice.origin.entry.file:
        return Path(choice.origin.entry.file)
    return None


def _written(files: Files) -> Path:
    folder = cache_dir() / "plugins" / key_of({k: sha256(v).hexdigest() for k, v in files.items()})
    for name, content in files.items():
        if not (folder / name).exists():  # another job may be reading it
            write_atomically(folder / name, content)
    return folder
