"""An xApp's pod fetches its own files, and no others."""

import base64

from e2proto.credentials import peer_token


def deploy(rig, name, content):
    files = {"table.txt": base64.b64encode(content).decode()}
    answer = rig.http.put(f"/api/xapps/{name}", json={"entry": "a:B", "files": files}).json()
    return f"{name}.{answer['revision']}", files


def fetch(rig, key, token):
    return rig.http.get(f"/files/{key}", headers={"Authorization": f"Bearer {token}"})


def test_each_version_gets_its_own_files_during_a_trial(rig):
    versions = [deploy(rig, "x", b"old"), deploy(rig, "x", b"new")]
    for key, files in versions:
        assert fetch(rig, key, peer_token("key", key)).json() == files


def test_no_other_token_opens_them_and_theirs_opens_nothing_else(rig):
    key, _ = deploy(rig, "x", b"secret")
    other, _ = deploy(rig, "y", b"")
    for token in (peer_token("key", other), peer_token("key", "x"), "t", ""):
        assert fetch(rig, key, token).status_code == 401
    assert fetch(rig, "x", peer_token("key", "x")).status_code == 404  # An attached xApp's credential.
    assert fetch(rig, "..%2Fapi%2Fxapps", peer_token("key", key)).status_code == 404
    assert rig.http.get("/api/xapps", headers={"Authorization": f"Bearer {peer_token('key', key)}"}).status_code == 401
