"""A TOML file that people edit, with errors that name the line."""

import codecs
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NoReturn

from rapidfuzz import fuzz

from coordinator.cli.exits import CommandError
from coordinator.files import MIB, TooLarge, read_limited


class TomlFile:
    def __init__(self, path: Path, limit: int = MIB) -> None:
        self.path = path
        try:
            content = read_limited(path, limit)
            # Windows PowerShell's `>` writes UTF-16.
            wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text = content.decode("utf-16" if wide else "utf-8-sig")
            self.newline = "\r\n" if "\r\n" in text else "\n"
            self.text = text.replace("\r\n", "\n")
            self.values: dict[str, Any] = tomllib.loads(self.text)
        except OSError as error:
            remedy = "Is it the right file?" if isinstance(error, TooLarge) else "Check the path."
            raise CommandError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise CommandError(f"{path}, line {line}: save the file as UTF-8.") from error
        except tomllib.TOMLDecodeError as error:
            # As a repr, the line shows a no-break space or a stray carriage return.
            place = re.search(r"at line (\d+)", str(error))
            lines = self.text.split("\n")
            shown = f" The line is {lines[int(place[1]) - 1][:120]!r}." if place else ""
            raise CommandError(f"{path} is not valid TOML: {error}.{shown}") from error
        except (ValueError, RecursionError) as error:
            raise CommandError(f"{path} has a value that is too long or too deep.") from error

    def line_of(self, key: str, start: int = 0, occurrence: int = 0) -> int:
        """Where a key is set or a table opens, from line `start` on; `start` if it is not found."""
        written = re.compile(rf"""^(?:[^#]*[\[{{,.])?\s*["']?{re.escape(key)}["']?\s*[=\].]""")
        lines = enumerate(self.text.split("\n"), 1)
        found = [number for number, line in lines if number >= start and written.match(line)]
        return found[occurrence] if occurrence < len(found) else start

    def refuse(self, key: str, problem: str, start: int = 0) -> NoReturn:
        raise CommandError(f"{self.path}, line {self.line_of(key, start) or 1}: {problem}")

    def check_keys(self, table: Mapping[str, Any], known: Collection[str], start: int = 0) -> None:
        for key in table:
            if key not in known:
                nearest = max(sorted(known), key=lambda name: fuzz.ratio(key.lower(), name))
                self.refuse(key, f"there is no key {key!r}. Did you mean {nearest!r}?", start)
