"""Packs a script and its working folder into the archive that Ray unpacks on each node."""

import hashlib
import io
import shlex
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from ray_operator.cli.errors import Failure

MAX_BYTES = 99 * 2**20  # Ray's dashboard takes 100 MiB
MAX_FILES = 50_000
_ALWAYS_IGNORED = (".git", ".venv", "venv", "__pycache__")  # as by `ray job submit`
_IGNORE_FILES = (".gitignore", ".rayignore")
Rules = list[tuple[Path, GitIgnoreSpec]]


@dataclass(frozen=True)
class Package:
    archive: bytes
    script: str  # its path in the archive

    @property
    def name(self) -> str:
        """Equal content has an equal name, so it is uploaded and unpacked once."""
        return f"_ray_pkg_{hashlib.sha256(self.archive).hexdigest()[:32]}.zip"

    def entrypoint(self, arguments: Sequence[str]) -> str:
        return shlex.join(["bash" if self.script.endswith(".sh") else "python", f"./{self.script}", *arguments])


def pack(script: Path, working_dir: Path | None) -> Package:
    if working_dir and not working_dir.is_dir():
        raise Failure(f"--working-dir {working_dir} is not a folder: check the path")
    if working_dir and (working_dir / script).is_file():
        script = working_dir / script
    if not script.is_file():
        raise Failure(f"there is no script {script}: check the path, or use `rayctl exec` for a command")
    files: dict[str, Path] = {}
    name = script.name
    if working_dir:
        root, located = working_dir.resolve(), script.parent.resolve() / script.name
        files = {file.relative_to(root).as_posix(): file for file in _within_limits(_files(root, []), working_dir)}
        if located.is_relative_to(root):
            name = located.relative_to(root).as_posix()
        elif name in files:
            raise Failure(f"{working_dir} has another {name}: rename the script, or run that one")
    files[name] = script  # even if it is ignored
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, file in zip(files, _within_limits(iter(files.values()), working_dir or script), strict=True):
            entry = zipfile.ZipInfo(path)  # with a fixed date
            entry.external_attr = file.stat().st_mode << 16
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
    return Package(content.getvalue(), name)


def _within_limits(files: Iterator[Path], origin: Path) -> Iterator[Path]:
    total = 0
    for number, file in enumerate(files, 1):
        total += file.stat().st_size
        if total > MAX_BYTES or number > MAX_FILES:
            raise Failure(
                f"{origin} is over the limit for a job, {MAX_BYTES // 2**20} MiB or {MAX_FILES:,} files: "
                "list data in .rayignore, and copy it with `rayctl rsync-up`"
            )
        yield file


def _files(folder: Path, rules: Rules, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        return  # a link to a folder that holds it
    lists = [folder / name for name in _IGNORE_FILES if (folder / name).is_file()]
    lines = [line for file in lists for line in file.read_text("utf-8-sig", errors="surrogateescape").splitlines()]
    rules = [*rules, (folder, GitIgnoreSpec.from_lines(lines))] if lines else rules
    for path in sorted(folder.iterdir()):
        if path.name in _ALWAYS_IGNORED or _is_ignored(path, rules):
            continue
        if path.is_dir():
            yield from _files(path, rules, (*above, real))
        elif path.is_file():
            yield path


def _is_ignored(path: Path, rules: Rules) -> bool:
    """As in git, the nearest list that mentions it decides."""
    suffix = "/" if path.is_dir() else ""
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + suffix).include for base, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
