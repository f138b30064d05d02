"""The data fingerprint: a digest of what an input holds, made as cheaply as its store allows."""

from concurrent.futures import ThreadPoolExecutor
from os.path import commonprefix
from typing import Any

from data_prep.readers.hugging_face import HUB_PREFIX, hub_revision
from data_prep.readers.listing import file_details
from data_prep.readers.shards import dataset_source
from nhg_core.errors import InputError
from nhg_core.redaction import redact
from nhg_core.storage.digests import digest, stream_digest
from nhg_core.storage.folders import file_system
from nhg_core.storage.text_files import is_web_address

# As Google Cloud Storage, S3 and web servers, and Azure name them.
_CHECKSUMS = ("md5Hash", "crc32c", "ETag", "etag")


def data_fingerprint(source: str, format: str | None = None) -> str:
    """A digest of an input's files, or of the commit of a data set on the hub.

    It changes when a file is added, removed, renamed or changed, but not when one is only touched.
    """
    if (name := dataset_source(source, format)) and name.startswith(HUB_PREFIX):
        return digest([name, hub_revision(name)])
    return files_fingerprint(source)


def files_fingerprint(source: str) -> str:
    """A digest of the names and contents of the files that `source` stands for."""
    fs, _ = file_system(source)
    if not (files := file_details(source)):
        raise InputError(f"{source} does not exist, or holds no files")
    # Names say which split a file is, but the folder above them all says nothing.
    names = [redact(file) if is_web_address(file) else file for file in files]  # tokens rotate
    shared = len(commonprefix(names).rpartition("/")[0])  # noqa: RUF071 (URLs too)
    with ThreadPoolExecutor(8) as pool:  # a bucket answers slowly
        checksums = pool.map(lambda file: _checksum(fs, file, files[file]), files)
        return digest(dict(zip((name[shared:] for name in names), checksums, strict=True)))


def _checksum(fs: Any, file: str, listed: dict[str, Any]) -> str:
    try:
        info = listed or fs.info(file)
        given = next((str(info[key]) for key in _CHECKSUMS if info.get(key)), "")
        if given and not given.startswith("W/"):  # a weak tag may outlast a change
            return f"{given} {info.get('size')}"
        # Unlike ranges, one stream works with every web server.
        with fs.open(file, **({"block_size": 0} if is_web_address(file) else {})) as stream:
            return stream_digest(stream)
    except Exception as error:  # each store has errors of its own
        cause = "it is missing or unreachable" if isinstance(error, FileNotFoundError) else error
        raise InputError(f"cannot read {file}: {cause}") from None
