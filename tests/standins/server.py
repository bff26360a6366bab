"""A Python index, a conda channel and a folder of archives, served on loopback."""

import base64
import hashlib
import http.server
import io
import json
import tarfile
import threading
import zipfile
from pathlib import Path


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def tarball(files, links=None, mode="w:gz"):
    """A file that starts with #! is executable."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            info = tarfile.TarInfo(name)
            info.size, info.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
            archive.addfile(info, io.BytesIO(data))
        for name, target in (links or {}).items():
            info = tarfile.TarInfo(name)
            info.type, info.linkname = tarfile.SYMTYPE, target
            archive.addfile(info)
    return buffer.getvalue()


def wheel(name, version, files, requires=()):
    """The file's name and its bytes."""
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    contents = {
        **files,
        f"{stem}.dist-info/METADATA": metadata
        + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    contents = {
        path: data.encode() if isinstance(data, str) else data for path, data in contents.items()
    }
    digests = {
        p: base64.urlsafe_b64encode(hashlib.sha256(d).digest()).rstrip(b"=").decode()
        for p, d in contents.items()
    }
    record = "".join(
        f"{path},sha256={digests[path]},{len(data)}\n" for path, data in contents.items()
    )
    contents[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in contents.items():
            info = zipfile.ZipInfo(path)
            info.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(info, data)
    return f"{stem}-py3-none-any.whl", buffer.getvalue()


class Server:
    """`requests` lists the paths asked for. `faults` maps part of a path to a function that answers in its place."""

    def __init__(self, tls=None):
        self.files, self.requests, self.faults = {}, [], {}
        self._conda = {}
        self._publish_conda()
        server = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                path = self.path.partition("?")[0]
                server.requests.append(path)
                fault = next(
                    (answer for part, answer in server.faults.items() if part in path), None
                )
                if fault:
                    fault(self, server.files.get(path))
                elif path in server.files:
                    self.answer(
                        server.files[path],
                        "text/html" if path.endswith("/") else "application/octet-stream",
                    )
                else:
                    self.send_error(404)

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
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._http.server_port}"
        self.index, self.channel = f"{self.url}/simple", f"{self.url}/channel"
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
        files = {
            path: data.encode() if isinstance(data, str) else data for path, data in files.items()
        }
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
        """Its entry for the matrix."""
        self.files[f"/archives/{file}"] = data
        return {"url": f"{self.url}/archives/{file}", "sha256": sha256(data), "source": "measured"}

    def _publish_conda(self):
        for subdir, packages in (("linux-64", self._conda), ("noarch", {})):
            repodata = {"info": {"subdir": subdir}, "packages": packages, "packages.conda": {}}
            self.files[f"/channel/{subdir}/repodata.json"] = json.dumps(repodata).encode()
