"""What a record says of where it was made."""

from support.contributions import git
from trialflow.records.provenance import commit_of


def test_a_git_hook_does_not_change_the_recorded_commit(tmp_path, monkeypatch):
    project, other = tmp_path / "project", tmp_path / "other"
    for folder in (project, other):
        git(tmp_path, "init", folder.name)
    git(project, "commit", "--allow-empty", "--message", "Start")
    head = git(project, "rev-parse", "HEAD")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert commit_of(project)["git_sha"] == head
