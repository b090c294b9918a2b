"""Quick compression with a checksum, by Zstandard."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 3,
    zstd.CompressionParameter.checksum_flag: 1,
}


def pack(data: bytes) -> bytes:
    return zstd.compress(data, options=_OPTIONS)


def unpack(packed: bytes) -> bytes:
    """Raises `ValueError` if it is damaged."""
    unpacker = zstd.ZstdDecompressor()
    try:
        data = unpacker.decompress(packed)
    except zstd.ZstdError as error:
        raise ValueError(str(error)) from error
    if not unpacker.eof:
        raise ValueError("it is cut short")
    return data
