"""A Python index, a conda channel and a folder of archives, served on loopback."""

import base64
import hashlib
import http.server
import io
import json
import shutil
import ssl
import stat
import subprocess
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def as_bytes(content):
    if isinstance(content, str):
        return content.encode()
    return content


def mode_of(data):
    """A file that starts with #! is executable."""
    if data.startswith(b"#!"):
        return 0o755
    return 0o644


def tarball(files, links=None, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            data = as_bytes(content)
            info = tarfile.TarInfo(name)
            info.size = len(data)
            info.mode = mode_of(data)
            archive.addfile(info, io.BytesIO(data))
        for name, target in (links or {}).items():
            info = tarfile.TarInfo(name)
            info.type = tarfile.SYMTYPE
            info.linkname = target
            archive.addfile(info)
    return buffer.getvalue()


def wheel(name, version, files, requires=()):
    """Returns the name and the bytes of a wheel."""
    stem = f"{name.replace('-', '_')}-{version}"
    contents = {path: as_bytes(content) for path, content in files.items()}
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    contents[f"{stem}.dist-info/METADATA"] = metadata.encode()
    contents[f"{stem}.dist-info/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    record = ""
    for path, data in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{path},sha256={digest},{len(data)}\n"
    contents[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in contents.items():
            info = zipfile.ZipInfo(path)
            info.external_attr = (stat.S_IFREG | mode_of(data)) << 16
            archive.writestr(info, data)
    return f"{stem}-py3-none-any.whl", buffer.getvalue()


def certificate(folder):
    """Makes a certificate for loopback that nobody trusts. Returns a server's context and it."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH, and the server needs a certificate")
    key = folder / "key.pem"
    public = folder / "company.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=mirror"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-addext", "basicConstraints=critical,CA:FALSE"]
    subprocess.run([*command, "-keyout", key, "-out", public], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, key)
    return context, public


class Server:
    """`faults` maps a part of a path to a function that answers in the server's place.

    `requests` lists the paths that were asked for, and `logins` each `name:password` that came.
    """

    def __init__(self, tls=None):
        self.files = {}
        self.faults = {}
        self.requests = []
        self.logins = []
        self._conda = {}
        self._publish_conda()
        server = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                path = self.path.partition("?")[0]
                server.requests.append(path)
                if login := self.headers.get("Authorization", "").partition("Basic ")[2]:
                    server.logins.append(base64.b64decode(login).decode())
                faults = [answer for part, answer in server.faults.items() if part in path]
                if faults:
                    faults[0](self, server.files.get(path))
                elif path not in server.files:
                    self.send_error(404)
                elif path.endswith("/"):
                    self.answer(server.files[path], "text/html")
                else:
                    self.answer(server.files[path])

            do_HEAD = do_GET

            def answer(self, data, kind="application/octet-stream"):
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._http = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.handle_error = lambda *_: None
        scheme = "http"
        if tls:
            scheme = "https"
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{scheme}://127.0.0.1:{self._http.server_port}"
        self.index = f"{self.url}/simple"
        self.channel = f"{self.url}/channel"
        threading.Thread(
            target=self._http.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True
        ).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def add_wheel(self, name, version, files, requires=()):
        file, data = wheel(name, version, files, requires)
        self.files[f"/wheels/{name}/{file}"] = data
        links = [
            f'<a href="{path}#sha256={sha256(content)}">{Path(path).name}</a>'
            for path, content in self.files.items()
            if path.startswith(f"/wheels/{name}/")
        ]
        self.files[f"/simple/{name}/"] = "\n".join(links).encode()

    def add_conda(self, name, version, files, links=None):
        index = {
            "name": name,
            "version": version,
            "build": "0",
            "build_number": 0,
            "depends": [],
            "subdir": "linux-64",
        }
        files = {path: as_bytes(content) for path, content in files.items()}
        paths = [
            {
                "_path": path,
                "path_type": "hardlink",
                "size_in_bytes": len(data),
                "sha256": sha256(data),
            }
            for path, data in files.items()
        ]
        paths += [
            {"_path": path, "path_type": "softlink", "size_in_bytes": 0} for path in links or {}
        ]
        info = {
            "info/index.json": json.dumps(index),
            "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}),
        }
        data = tarball({**info, **files}, links, "w:bz2")
        file = f"{name}-{version}-0.tar.bz2"
        self.files[f"/channel/linux-64/{file}"] = data
        self._conda[file] = {
            **index,
            "sha256": sha256(data),
            "md5": hashlib.md5(data).hexdigest(),
            "size": len(data),
        }
        self._publish_conda()

    def add_archive(self, file, data):
        """Serves an archive, and returns its entry for the matrix."""
        self.files[f"/archives/{file}"] = data
        return {"url": f"{self.url}/archives/{file}", "sha256": sha256(data), "source": "measured"}

    def _publish_conda(self):
        for subdir, packages in (("linux-64", self._conda), ("noarch", {})):
            repodata = {"info": {"subdir": subdir}, "packages": packages, "packages.conda": {}}
            self.files[f"/channel/{subdir}/repodata.json"] = json.dumps(repodata).encode()
