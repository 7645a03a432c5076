"""What a file's name says that it holds."""

import os

PICTURES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".ppm", ".pgm", ".webp", ".tif", ".tiff"}
    | {".avif", ".heic", ".heif"}
)
MAPS = PICTURES | {".mat", ".npy"}
# Those that can be written, with FFmpeg's name for each.
VIDEO_CONTAINERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
}
VIDEOS = frozenset({*VIDEO_CONTAINERS, ".3gp", ".flv", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".wmv"})


def suffix_of(path: str) -> str:
    """In lower case, with its dot."""
    return os.path.splitext(path)[1].lower()
