import bz2
import gzip
import io
import lzma
import random
import tarfile
import threading
import unicodedata
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError

TEXT = "Le café est fini.\nDon't stop\n"
BYTES = TEXT.encode()
EXPECTED = "<start> le café est fini . <end> <start> don't stop <end>"
NOISE = random.Random(0).randbytes(20_000)
LONG = NOISE.hex(" ").encode()


def read(paths, **options):
    corpus = Corpus.from_files(paths, min_count=1, **options)
    return " ".join(corpus.vocabulary.words[i] for i in corpus.read(0, corpus.size))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


MEMBERS = {
    "./d/1": "Le café est fini.".encode(),
    "./d/2.gz": gzip.compress(b"Don't stop"),
    "./d/_SUCCESS": b"done now",
    "./d/.DS_Store": NOISE,
    "__MACOSX/d/1": NOISE,
}
SAME = {
    "bom.txt": TEXT.encode("utf-8-sig"),
    "utf16.txt": TEXT.encode("utf-16"),
    "utf16be.txt": ("\ufeff" + TEXT).encode("utf-16-be"),
    "crlf.txt": BYTES.replace(b"\n", b"\r\n"),
    "cr.txt": BYTES.replace(b"\n", b"\r"),
    "blank.txt": b"\n \n" + BYTES.replace(b"\n", b"\n\n\t\n"),
    "unended.txt": BYTES.rstrip(),
    "nfd.txt": unicodedata.normalize("NFD", TEXT).encode(),
    "spaces.txt": "Le\xa0café\u3000est\tfini.\nDon't\0stop".encode(),
    "typeset.txt": "Le ca\xadfé est ﬁni.\nDon’t stop".encode(),
    "my notes [1].txt": BYTES,
    "a.txt.gz": gzip.compress(BYTES),
    "a.BZ2": bz2.compress(BYTES),
    "a.xz": lzma.compress(BYTES),
    "a.zip": zipped(MEMBERS),
    "a.tar.gz": gzip.compress(tarred(MEMBERS)),
    "a.tgz": gzip.compress(tarred(MEMBERS)),
}
REFUSED = {
    "latin.txt": (TEXT.encode("cp1252"), "--encoding"),
    "late.txt": (LONG * 20 + b"caf\xe9 ", "--encoding"),
    "no-bom.txt": ("plain words here".encode("utf-16-le"), "utf-16le"),
    "image.png": (NOISE, "binary"),
    "zeros.bin": (bytes(5000), "binary"),
    "cut.gz": (gzip.compress(LONG)[:-2000], "truncated"),
    "cut.bz2": (bz2.compress(LONG)[:-2000], "truncated"),
    "cut.xz": (lzma.compress(LONG)[:-2000], "truncated"),
    "cut.zip": (zipped({"a": LONG})[:-2000], "truncated"),
    "cut.tar": (tarred({"a": LONG})[:30_000], "truncated"),
    "cut.tgz": (gzip.compress(tarred({"a": LONG}))[:-4], "truncated"),
    "plain.gz": (BYTES, "wrongly named"),
    "nothing.txt": (b"", "empty"),
}


@pytest.mark.parametrize("name", SAME)
def test_same_text_however_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAME[name])
    reported = []
    assert read(tmp_path / name) == read(tmp_path / name, progress=reported.append) == EXPECTED
    assert name == "a.zip" or sum(reported) == len(SAME[name])


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_are_named(tmp_path, name):
    data, cause = REFUSED[name]
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{cause}|{cause}.*{name}"):
        read(tmp_path / name)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16le", "cp850"])
def test_encoding(tmp_path, encoding):
    (tmp_path / "a").write_bytes(TEXT.encode(encoding))
    assert read(tmp_path / "a", encoding=encoding) == EXPECTED
    with pytest.raises(InputError, match="Unknown encoding"):
        read(tmp_path / "a", encoding="hex")


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/[0-9]*"])
def test_folders_and_globs(tmp_path, pattern):
    root = tmp_path / ".cache"
    for name, data in {**MEMBERS, "run/1.json": b"{}"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    assert read(root / pattern, exclude=[root / "run"]) == EXPECTED


def test_brackets_before_a_wildcard_and_a_loop_of_links(tmp_path):
    folder = tmp_path / "notes [2024]"
    folder.mkdir()
    (folder / "a.txt").write_bytes(BYTES)
    (folder / "loop").symlink_to(folder)
    assert read(folder / "*.txt") == read(folder) == EXPECTED


@pytest.mark.parametrize(
    ("name", "cause"), [("no.txt", "does not exist"), ("*.md", "matches no files"), ("", "holds no files")]
)
def test_missing_files(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(BYTES)))
    assert read("-") == EXPECTED


def test_fsspec_stores():
    store = fsspec.filesystem("memory")
    store.pipe({f"/corpus/{name.removeprefix('./')}": data for name, data in MEMBERS.items()})
    try:
        assert read("memory://corpus") == read("memory://corpus/d/*") == EXPECTED
    finally:
        store.rm("/corpus", recursive=True)


class Handler(SimpleHTTPRequestHandler):
    def send_header(self, keyword, value):
        promises_more = keyword == "Content-Length" and "cut" in self.path
        super().send_header(keyword, str(int(value) + 100) if promises_more else value)

    def log_message(self, *_):
        pass


def test_urls(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    names = ["bom.txt", "a.txt.gz", "a.zip", "a.tgz"]
    for name in names:
        (tmp_path / name).write_bytes(SAME[name])
    (tmp_path / "cut.txt").write_bytes(BYTES)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            for name in names:
                assert read(f"{url}/{name}?download=1") == EXPECTED
            with pytest.raises(InputError, match=r"missing\.txt.*404"):
                read(f"{url}/missing.txt")
            with pytest.raises(InputError, match=r"Cannot read.*cut\.txt"):
                read(f"{url}/cut.txt")
        finally:
            server.shutdown()
