"""SeaweedFS as an S3 server. It checks signatures, listens on loopback alone and reports to nobody."""
import hashlib
import hmac
import http.client
import json
import re
import time
from pathlib import Path
from urllib.parse import quote, urlencode

from drivers import DEPS
from servers import HOST, Server, free_port

BUCKET = "bucket"
# Each secret has "hunter2" in it, for tests to look for.
USERS = {"owner": ["Admin", "Read", "Write", "List"], "writer": ["Read", "Write"], "reader": ["Read"],
         "stranger": ["Read:elsewhere"]}
ROLE = "arn:aws:iam::role/node"
ROLES = {
    "sts": {"tokenDuration": "1h", "maxSessionLength": "2h", "issuer": "test", "signingKey": "k" * 44},
    "roles": [{"roleName": "node", "roleArn": ROLE, "attachedPolicies": ["cache"], "trustPolicy": {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Principal": "*", "Action": ["sts:AssumeRole"]}]}}],
    "policies": [{"name": "cache", "document": {"Version": "2012-10-17", "Statement": [
        {"Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject"], "Resource": ["*"]}]}}],
}


def credentials(user):
    return {"AWS_ACCESS_KEY_ID": f"ID{user.upper()}", "AWS_SECRET_ACCESS_KEY": f"hunter2/+:@%41{user}"}


def authorization(keys, region, method, path, headers, query="", service="s3"):
    """Signature Version 4 over all of `headers`, whose names are in lower case, made without libcurl."""
    names, moment = sorted(headers), headers["x-amz-date"]
    request = [method, path, query, *(f"{name}:{headers[name]}" for name in names), "", ";".join(names),
               headers["x-amz-content-sha256"]]
    scope = [moment[:8], region, service, "aws4_request"]
    text = ["AWS4-HMAC-SHA256", moment, "/".join(scope),
            hashlib.sha256("\n".join(request).encode()).hexdigest()]
    key = b"AWS4" + keys["AWS_SECRET_ACCESS_KEY"].encode()
    for part in *scope, "\n".join(text):
        key = hmac.digest(key, part.encode(), "sha256")
    return (f"AWS4-HMAC-SHA256 Credential={keys['AWS_ACCESS_KEY_ID']}/{'/'.join(scope)}, "
            f"SignedHeaders={';'.join(names)}, Signature={key.hex()}")


class S3(Server):
    """It is slow to start, so tests share one and each takes a Prefix."""

    def __init__(self, folder):
        super().__init__(folder, tls=True)
        users = [{"name": user, "actions": actions,
                  "credentials": [dict(zip(("accessKey", "secretKey"), credentials(user).values()))]}
                 for user, actions in USERS.items()]
        (folder / "users.json").write_text(json.dumps({"identities": users}))
        (folder / "roles.json").write_text(json.dumps(ROLES))

    def command(self):
        self.ports = {name: free_port() for part in ("master", "volume", "filer")
                      for name in (f"{part}.port", f"{part}.port.grpc")}
        self.ports |= {"s3.port": self.port, "s3.port.grpc": free_port(), "s3.port.https": free_port()}
        return ["env", "-i", f"HOME={self.folder}", DEPS / "s3/bin/weed", "server", "-dir=.", f"-ip={HOST}",
                f"-ip.bind={HOST}", "-master.telemetry=false", "-master.peers=none",
                *(f"-{name}={port}" for name, port in self.ports.items()), "-s3", "-s3.port.iceberg=0",
                "-s3.config=users.json", "-s3.iam.config=roles.json", "-s3.cert.file=certificate.pem",
                "-s3.key.file=key.pem", "-filer.localSocket=filer", "-s3.localSocket=s3",
                "-master.volumeSizeLimitMB=512", "-volume.max=100", "-volume.minFreeSpace=0"]

    def is_ready(self):
        if f"at http port {self.port}" not in self.output.read_text():
            return False
        try:
            self.request("PUT", f"/{BUCKET}")
            # A new server takes one upload, and then holds up the next until it is 15 s old.
            return all(self.request("PUT", f"/{BUCKET}/first", b"x")[0] == 200 for _ in range(2))
        except ConnectionError:
            return False

    def stop(self):
        super().stop()
        for name, port in self.ports.items():
            Path(f"/tmp/seaweedfs-{name.split('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    def request(self, method, path, body=b"", query="", keys=credentials("owner"), service="s3", headers={}):
        """The status and the body."""
        path = quote(path)
        headers = headers | {"host": f"{HOST}:{self.port}",
                             "x-amz-content-sha256": hashlib.sha256(body).hexdigest(),
                             "x-amz-date": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())}
        if keys:
            headers["authorization"] = authorization(keys, "us-east-1", method, path, headers, query, service)
        connection = http.client.HTTPConnection(HOST, self.port, timeout=120)
        try:
            connection.request(method, f"{path}?{query}".rstrip("?"), body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def temporary_credentials(self):
        form = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "RoleArn": ROLE,
                          "RoleSessionName": "test"}).encode()
        status, answer = self.request("POST", "/", form, service="sts",
                                      headers={"content-type": "application/x-www-form-urlencoded"})
        assert status == 200, answer
        return {name: re.search(f"<{tag}>(.*?)<", answer.decode())[1] for name, tag in [
            ("AWS_ACCESS_KEY_ID", "AccessKeyId"), ("AWS_SECRET_ACCESS_KEY", "SecretAccessKey"),
            ("AWS_SESSION_TOKEN", "SessionToken")]}


class Prefix:
    """A part of the server's bucket, with the same view as the servers of servers.py."""

    def __init__(self, server, prefix, tls=False):
        self.server, self.prefix = server, prefix
        self.variables = credentials("writer") | {"AWS_ENDPOINT_URL": f"http://{HOST}:{server.port}"}
        if tls:
            self.variables |= {"AWS_ENDPOINT_URL": f"https://{HOST}:{server.ports['s3.port.https']}",
                               "AWS_CA_BUNDLE": server.certificate}

    def url(self):
        return f"s3://{BUCKET}/{self.prefix}"

    def request(self, method, path, **options):
        status, body = self.server.request(method, f"/{BUCKET}{path}", **options)
        assert status == 200, body
        return body

    def names(self):
        listing = self.request("GET", "", query=f"prefix={quote(self.prefix, safe='')}%2F").decode()
        return sorted(key.rpartition("/")[2] for key in re.findall("<Key>(.*?)</Key>", listing))

    def get(self, name):
        return self.request("GET", f"/{self.prefix}/{name}")

    def put(self, name, value):
        self.request("PUT", f"/{self.prefix}/{name}", body=value)

    def inflate(self, name, size):
        self.put(name, bytes(size))
