import bz2
import gzip
import io
import lzma
import random
import tarfile
import threading
import traceback
import unicodedata
import zipfile
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pyarrow as pa
import pytest

from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io import download
from tfwv.io.opening import open_file, open_files
from tfwv.io.sources import find_sources
from tfwv.vectors.evaluation_files import read_evaluation_file
from tfwv.vectors.readers import read_vectors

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
    "padded.xz": lzma.compress(BYTES[:9]) + bytes(8) + lzma.compress(BYTES[9:]) + bytes(4),
    "a.zst": pa.compress(BYTES, "zstd", asbytes=True),
    "gzip.txt": gzip.compress(BYTES),
    "wiki_00": f'<doc id="1" url="u" title="T">\n{TEXT}</doc>\n<doc id="2">\n</doc>\n'.encode(),
    "a.conllu": "".join(
        line.replace(" ", "\t", 1) + "\t_" * 8 * line[:1].isdigit() + "\n"
        for part in ("# sent_id=1|1 Le|2 café|3 est|3.1 x|4 fini|5 .|", "1-2 Don't|1 Do|2 n't|3 stop")
        for line in part.split("|")
    ).encode(),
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
    "between.tar": (tarred({"a": BYTES, "b": BYTES})[:1024], "truncated"),
    "header.tar": (tarred({"a": BYTES, "b": BYTES})[:1100], "truncated"),
    "cut.zst": (pa.compress(LONG, "zstd", asbytes=True)[:-99], "[Tt]runcated"),
    "empty.gz": (b"", "damaged"),
    "sheet.xlsx": (zipped({"[Content_Types].xml": BYTES}), "CSV"),
    "dump.xml": (b'<mediawiki xmlns="x">\n<page>', "wikiextractor"),
    "page.txt": (b"<!DOCTYPE html>\n<p>Please log in", "HTML"),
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


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, lambda data: tarred({"a": data})]
)
def test_joined_files_are_read_whole_or_refused_wherever_they_are_damaged(tmp_path, pack):
    first, second = pack(b"one two\n"), pack(b"three four\n")
    path = tmp_path / "joined"

    def content(data):
        path.write_bytes(data)
        return b"".join(file.stream.read() for file in open_files(find_sources([path])))

    assert content(first + second) == b"one two\nthree four\n"
    for cut in range(1, min(len(second), 1024), len(second) // 100 + 1):
        with pytest.raises(InputError, match="joined"):
            content(first + second[:cut])
    with pytest.raises(InputError, match="joined"):
        content(first + b"?" + second[1:])


def test_a_folder_in_an_archive(tmp_path):
    (tmp_path / "a.tgz").write_bytes(gzip.compress(tarred(MEMBERS | {"dd/3": b"left out"})))
    assert read(tmp_path / "a.tgz" / "d") == EXPECTED
    with pytest.raises(InputError, match="several files"), open_file(tmp_path / "a.tgz"):
        pass


def test_a_compressed_file_is_mapped(tmp_path):
    for name in ("crlf.txt", "a.xz"):
        (tmp_path / name).write_bytes(SAME[name])
        with open_file(tmp_path / name) as file:
            mapped = file.mapped()
        assert mapped[:].replace(b"\r", b"") == BYTES


SIGNED = "X-Sig=a%2Fb%2bc%7E%3D&e=1,2:3"
GZIP = {"Content-Encoding": "gzip"}
RESPONSES = {
    **{f"/{name}": (200, {}, SAME[name]) for name in ("bom.txt", "a.txt.gz", "a.zip", "a.tgz")},
    "/latest": (302, {"Location": f"/blob?{SIGNED}"}, b""),
    f"/blob?{SIGNED}": (200, {}, SAME["a.txt.gz"]),
    "/encoded.txt": (200, GZIP, SAME["a.txt.gz"]),
    "/encoded.txt.gz": (200, GZIP, SAME["a.txt.gz"]),
    "/twice.txt.gz": (200, GZIP, gzip.compress(SAME["a.txt.gz"])),
    "/cut.txt": (200, {"Content-Length": 500}, BYTES),
    "/cut-encoded.txt": (200, GZIP, gzip.compress(LONG)[:-99]),
    "/cut-chunked.txt": (200, {"Transfer-Encoding": "chunked"}, b"4\r\na b \r\n9\r\nc"),
    "/stalled.txt": (200, {"Content-Length": 500}, BYTES),
    "/vectors.zip": (200, {}, zipped({"a": b"a 1 2", "b": b"b 3 4"})),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = RESPONSES.get(self.path, (404, {}, b""))
        if self.path == "/private":
            is_known = self.headers["Authorization"] == "Basic " + b64encode(b"me:p@ss").decode()
            status, body = (200, BYTES) if is_known else (403, b"")
        self.send_response(status)
        for header in ({"Content-Length": len(body)} | headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)
        if "stalled" in self.path:
            self.rfile.read()  # until the client gives up

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def host():
    with pytest.MonkeyPatch.context() as patch, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("path", list(RESPONSES)[:9])
def test_urls(host, path):
    assert read(f"http://{host}{path}") == EXPECTED


def test_a_password_and_vectors_by_url(host):
    assert read(f"http://me:p%40ss@{host}/private") == EXPECTED
    assert read_vectors(f"http://{host}/vectors.zip#b")[0] == ["b"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cut", "truncated"),
        ("cut-encoded", "truncated"),
        ("cut-chunked", "truncated"),
        ("stalled", "stalled"),
    ],
)
def test_broken_downloads(host, monkeypatch, name, cause):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.2 if name == "stalled" else 30)
    with pytest.raises(InputError, match=rf"{name}\.txt' .*{cause}|{name}\.txt': .*{cause}"):
        read(f"http://{host}/{name}.txt")


@pytest.mark.parametrize("reader", [read, read_vectors, read_evaluation_file])
@pytest.mark.parametrize(
    "url",
    [
        "http://me:hunter2@{}/missing.txt?token=hunter3",
        "http://me:hunter2@{}/cut.txt#hunter3",
        "http://me:hunter2/hunter3@{}/missing.txt",
        "memory://me:hunter2@bucket/missing.txt?token=hunter3",
        "nothing://me:hunter2@bucket/missing.txt?token=hunter3",
    ],
)
def test_no_message_shows_a_secret(host, reader, url):
    for path in (url.format(host), Path(url.format(host))):
        with pytest.raises(InputError) as caught:
            reader(path)
        assert "hunter" not in "".join(traceback.format_exception(caught.value))
