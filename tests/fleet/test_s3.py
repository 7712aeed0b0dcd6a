"""s3:// on a real server that checks signatures. tests/unit/bucket.c has Amazon's own addresses, as text."""
import base64
import hashlib
import http.client

import pytest

from fleet import impostor
from s3_server import BUCKET, Prefix, authorization, credentials

pytestmark = pytest.mark.needs("s3")


def test_the_server_takes_only_what_is_signed(s3):
    forged = credentials("owner") | {"AWS_SECRET_ACCESS_KEY": "guess"}
    for method in "GET", "PUT":
        statuses = [s3.request(method, f"/{BUCKET}/first", keys=keys)[0]
                    for keys in (None, forged, credentials("owner"))]
        assert statuses == [403, 403, 200]


def test_requests_are_signed_as_amazon_demands(fleet):
    """Amazon is stricter than the server: each x-amz header must be signed, and each signed one sent."""
    requests = []

    def record(connection, closing):
        with connection.makefile("rb") as stream:
            method, path, _ = stream.readline().decode().split()
            headers = {name.lower(): value for name, value in http.client.parse_headers(stream).items()}
            requests.append((method, path, headers, stream.read(int(headers.get("content-length", 0)))))
        connection.sendall(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % (200 if method == "PUT" else 404))

    with impostor("s3", record) as server:
        run = fleet.fresh("s3://bucket/a b+=é~", 1, AWS_SESSION_TOKEN="to+ken/=", AWS_REGION="eu-west-3",
                          **server.variables)
    assert "remote: uploaded" in run.log and [request[0] for request in requests] == ["GET", "GET", "PUT"]
    for method, path, headers, body in requests:
        signed = {name: value for name, value in headers.items()
                  if name.startswith(("host", "x-amz-", "content-md5"))}
        if method == "PUT":
            assert base64.b64decode(signed["content-md5"]) == hashlib.md5(body).digest(), "for Object Lock"
        assert path.startswith("/bucket/a%20b%2B%3D%C3%A9~/clshim-")
        assert signed["x-amz-content-sha256"] == hashlib.sha256(body).hexdigest()
        assert signed["x-amz-security-token"] == "to+ken/="
        assert headers["authorization"] == authorization(server.variables, "eu-west-3", method, path, signed)


def test_a_prefix_is_plain_text(fleet, s3):
    odd = fleet.use(Prefix(s3, "team a/100%41+é=$(x)#"))
    assert fleet.shares(f"S3://{BUCKET}//{odd.prefix}/", 1)
    assert len(odd.names()) == 2


def test_variables_as_a_file_of_them_leaves_them(fleet, bucket):
    assert fleet.shares(bucket.url(), 1, AWS_SESSION_TOKEN="", AWS_REGION=" US-East-1\r",
                        **{name: f'"{value}"\r' for name, value in bucket.variables.items()})


def test_temporary_credentials_work_and_leave_no_trace(fleet, s3, bucket):
    keys = s3.temporary_credentials()
    assert fleet.shares(bucket.url(), 1, **keys)
    assert fleet.refuses(bucket.url(), "AWS_SESSION_TOKEN", **keys | {"AWS_SESSION_TOKEN": None})
    assert fleet.traces_of_secrets(bucket.url(), *keys.values(), **keys, CLSHIM_KEY_ENV="AWS_*") == []


def test_credentials_come_from_the_variables_alone(fleet, bucket):
    keys = credentials("writer")
    node = fleet.node(bucket.url(), **dict.fromkeys(keys))
    (node.home / ".aws").mkdir()
    (node.home / ".aws/credentials").write_text(
        "[default]\n" + "".join(f"{name.lower()}={value}\n" for name, value in keys.items()))
    (node.home / ".netrc").write_text("default login {} password {}\n".format(*keys.values()))
    assert "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" in fleet.run(node, 1).log
    assert bucket.names() == []


def test_each_mistake_has_its_own_diagnosis(fleet, bucket):
    url = bucket.url()
    assert fleet.refuses(url, "wrong credentials: the server does not know", AWS_ACCESS_KEY_ID="hunter2")
    assert fleet.refuses(url, "wrong credentials: AWS_SECRET_ACCESS_KEY", AWS_SECRET_ACCESS_KEY="hunter2")
    assert fleet.refuses("s3://missing/prefix", "no such bucket")
    assert fleet.refuses("s3://me:hunter2/x@bucket", "write s3://BUCKET")
    assert fleet.refuses(f"{url}?token=hunter2", "write s3://BUCKET")
    assert fleet.refuses(url, "may not write there", **credentials("reader"))
    assert "may not read there" in fleet.doctor(url, **credentials("stranger"), CLSHIM_REMOTE_READONLY=1)[1]
    assert bucket.names() == []


@pytest.mark.parametrize("offset", ["-20m", "+20m"])
def test_a_wrong_clock(fleet, bucket, offset):
    node = fleet.node(bucket.url())
    done = node.alone("faketime", "-f", offset, node.command, "doctor", status=1)
    assert "clock is too far from the server's" in done.stdout


def test_a_node_that_may_only_read_still_fetches(fleet, bucket):
    fleet.fresh(bucket.url(), 3)
    run = fleet.fresh(bucket.url(), 1, 2, 3, **credentials("reader"))
    assert run.compiles == 2 and run.log.count("uploads are put off") == 1
    assert fleet.doctor(bucket.url(), **credentials("reader"), CLSHIM_REMOTE_READONLY=1)[0] == 0


def test_an_entry_reaches_a_bucket_that_is_made_later_and_has_object_lock(fleet, s3, bucket):
    node = fleet.node("s3://locked/prefix")
    assert "check its name in CLSHIM_REMOTE (NoSuchBucket: " in fleet.run(node, 1).log
    assert s3.request("PUT", "/locked", headers={"x-amz-bucket-object-lock-enabled": "true"})[0] == 200
    rule = (b"<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule><DefaultRetention>"
            b"<Mode>GOVERNANCE</Mode><Days>1</Days></DefaultRetention></Rule></ObjectLockConfiguration>")
    assert s3.request("PUT", "/locked", rule, query="object-lock=")[0] == 200
    assert node.clshim("wait").stderr == ""
    assert fleet.fresh("s3://locked/prefix", 1).compiles == 0


def test_https(fleet, s3):
    secure = fleet.use(Prefix(s3, "secure", tls=True))
    assert fleet.refuses(secure.url(), "certificate cannot be trusted", AWS_CA_BUNDLE=None)
    assert fleet.shares(secure.url(), 1)
