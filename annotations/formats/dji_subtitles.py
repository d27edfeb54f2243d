"""Positions and times from the .SRT file that a DJI drone writes beside each video."""

import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from annotations.formats.image_io import validate_position

CUE_START = re.compile(r"(\d+):(\d\d):(\d\d)[,.](\d{3})\s*-->")
NUMBER = r"\s*([-+]?\d+\.?\d*)\s*"
LATITUDE = re.compile(rf"latitude\s*:{NUMBER}", re.IGNORECASE)
LONGITUDE = re.compile(rf"longt?itude\s*:{NUMBER}", re.IGNORECASE)
# Older drones write GPS(longitude, latitude, satellites). The Matrice writes GPS(latitude, longitude, altitudeM).
GPS_TUPLE = re.compile(rf"GPS\s*\({NUMBER},{NUMBER},{NUMBER}(M?)\)")
TIMESTAMP = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?)\s+(\d\d?):(\d\d):(\d\d)")


@dataclass(frozen=True)
class Telemetry:
    position: tuple[float, float] | None = None
    taken_at: datetime | None = None


class SubtitleTrack:
    def __init__(self, text: str = "") -> None:
        self._text = text
        self._cue_offsets = []
        self._cue_seconds = []
        for match in CUE_START.finditer(text):
            hours, minutes, seconds, milliseconds = map(int, match.groups())
            self._cue_offsets.append(match.end())
            self._cue_seconds.append(hours * 3600 + minutes * 60 + seconds + milliseconds / 1000)
        self._cue_offsets.append(len(text))

    def find_telemetry(self, time_seconds: float) -> Telemetry:
        """Return the values of the cue that is displayed at `time_seconds`."""
        if not self._cue_seconds:
            return Telemetry()
        index = max(0, bisect_right(self._cue_seconds, time_seconds) - 1)
        cue = self._text[self._cue_offsets[index] : self._cue_offsets[index + 1]]
        return Telemetry(_parse_position(cue), _parse_timestamp(cue))


def _parse_position(cue: str) -> tuple[float, float] | None:
    if (latitude := LATITUDE.search(cue)) and (longitude := LONGITUDE.search(cue)):
        return validate_position(float(latitude[1]), float(longitude[1]))
    if match := GPS_TUPLE.search(cue):
        first, second = float(match[1]), float(match[2])
        return validate_position(first, second) if match[4] else validate_position(second, first)
    return None


def _parse_timestamp(cue: str) -> datetime | None:
    if match := TIMESTAMP.search(cue):
        with suppress(ValueError):
            return datetime.strptime(" ".join(match.groups()), "%Y %m %d %H %M %S")
    return None
