import subprocess

import pytest
import tensorpen as tp

pytest.register_assert_rewrite("support")

from support import guest  # noqa: E402


@pytest.fixture(scope="session")
def local():
    with tp.Context() as context:
        yield context


@pytest.fixture(scope="session")
def remote():
    with tp.local_cluster(2) as context:
        yield context


@pytest.fixture(scope="session", params=["local", "remote"])
def ctx(request):
    """A test that takes this runs in process, and on a worker."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def probe(ctx):
    module = ctx.register(guest("probe"))
    module["step"].prepare()
    return module


@pytest.fixture(scope="session")
def sdk(ctx):
    return ctx.register(guest("sdk"))


@pytest.fixture(scope="session")
def score(ctx):
    return ctx.register(guest("score"))["score"]


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The files of a certificate for the name `w`, which signs itself, and of its key."""
    cert, key = (tmp_path_factory.mktemp("tls") / name for name in ("cert.pem", "key.pem"))
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=w"
    request += " -addext subjectAltName=DNS:w -addext basicConstraints=CA:FALSE"
    subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True)
    return cert, key
